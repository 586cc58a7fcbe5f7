#include "sim/check/comparison.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>

#include "isa/text/text.h"
#include "sim/exec/place.h"

namespace wavesim::sim {
namespace {

using Role = isa::Buffer::Role;

std::string differing_bits(const std::string& place, std::uint32_t was, std::uint32_t is) {
  return fmt::format("{} was {:#010x} and is now {:#010x}", place, was, is);
}

std::string written_by_one(const std::string& place, bool old) {
  return fmt::format("{} is written only by the {} kernel", place, old ? "old" : "new");
}

Addresses union_of(const Addresses& some, const Addresses& others) {
  Addresses either;
  std::ranges::set_union(some, others, std::back_inserter(either));
  return either;
}

Addresses intersection_of(const Addresses& some, const Addresses& others) {
  Addresses both;
  std::ranges::set_intersection(some, others, std::back_inserter(both));
  return both;
}

Addresses never_read(const Written& written) {
  Addresses addresses;
  for (const auto& [address, store] : written.last_stores) {
    if (!written.read_back.contains(store.instruction)) addresses.push_back(address);
  }
  return addresses;
}

/// The register's last value, or null if the kernel leaves the register as it found it.
const Lanes* changed_value(const Outcome& outcome, WaveRegister key) {
  const auto first = outcome.first_registers.find(key), last = outcome.last_registers.find(key);
  if (first == outcome.first_registers.end() || last == outcome.last_registers.end()) return nullptr;
  return first->second == last->second ? nullptr : &last->second;
}

}  // namespace

bool Comparison::has_same_grids() const {
  return std::ranges::equal(before_.job.launches, after_.job.launches, {}, &isa::Launch::grid,
                            &isa::Launch::grid);
}

void Comparison::global(bool with_zeroed) {
  // Samples of two different grids add different shares to a sum.
  const bool same_work = has_same_grids() || (before_.outcome.complete && after_.outcome.complete);
  if (with_zeroed && same_work) {
    global_except({Role::workspace});
  } else {
    global_except({Role::workspace, Role::zeroed});
  }
}

void Comparison::workspace() { global_except({}); }

void Comparison::global_except(std::initializer_list<Role> roles) {
  const auto writes_of = [&](const Side& side) {
    Addresses addresses = side.outcome.global_writes();
    std::erase_if(addresses, [&](std::uint64_t address) {
      const isa::Buffer* buffer = nearest_buffer(side.job.buffers, address);
      return buffer != nullptr && std::ranges::count(roles, buffer->role) > 0;
    });
    return addresses;
  };
  const Outcome& before = before_.outcome;
  const Outcome& after = after_.outcome;
  Addresses old_written = writes_of(before_), new_written = writes_of(after_);

  // What one sample of workgroups wrote, the other kernel may write from a workgroup that did not run. That
  // is no excuse if the same workgroups ran, and only write less.
  const Addresses both = intersection_of(old_written, new_written);
  if (!has_same_grids() || (both != old_written && both != new_written)) {
    const std::size_t all = union_of(old_written, new_written).size();
    if (!after.complete) old_written = both;
    if (!before.complete) new_written = both;
    if (const std::size_t left_out = all - union_of(old_written, new_written).size(); left_out > 0) {
      result_.unchecked.push_back(fmt::format(
          "{} dwords that only one kernel wrote in its sample of workgroups; a smaller launch runs whole.",
          left_out));
    }
  }

  const std::optional<Mismatch> mismatch =
      compare(before.global.memory, old_written, after.global.memory, new_written);
  if (!mismatch) return;
  if (before_.job.buffers.empty()) {
    report(stored_by(before.global, after.global, *mismatch),
           as_stored(before.global, after.global, *mismatch));
  } else if (mismatch->in_old && mismatch->in_new) {
    result_.difference = differing_element(mismatch->address);
  } else {
    report(describe_address((mismatch->in_old ? before_ : after_).job.buffers, mismatch->address), *mismatch);
  }
}

void Comparison::local_memory(bool unread) {
  local_memory(before_.outcome.lds, after_.outcome.lds, unread);
  for (const auto& [wave, before] : before_.outcome.scratch) {
    const auto after = after_.outcome.scratch.find(wave);
    if (after != after_.outcome.scratch.end()) local_memory(before, after->second, unread);
  }
}

void Comparison::local_memory(const Written& before, const Written& after, bool unread) {
  Addresses old_written = before.memory.written(), new_written = after.memory.written();
  if (unread) {
    const Addresses wanted = union_of(never_read(before), never_read(after));
    old_written = intersection_of(old_written, wanted);
    new_written = intersection_of(new_written, wanted);
  }
  const std::optional<Mismatch> mismatch = compare(before.memory, old_written, after.memory, new_written);
  if (!mismatch) return;
  const bool lds = &before == &before_.outcome.lds;
  report(stored_by(before, after, *mismatch) + (lds ? fmt::format(" to LDS byte {}", mismatch->address) : ""),
         *mismatch);
}

void Comparison::registers() {
  std::set<WaveRegister> all;
  for (const Side& side : {before_, after_}) {
    for (const auto& [key, value] : side.outcome.last_registers) all.insert(key);
  }
  registers(all);
}

void Comparison::registers(const std::set<WaveRegister>& chosen) {
  // Vector registers come first, as they hold the results.
  for (const bool vector : {true, false}) {
    for (const WaveRegister& key : chosen) {
      if ((key.second >= isa::kFirstVgpr) == vector) compare(key);
    }
  }
}

void Comparison::compare(WaveRegister key) {
  const auto [wave, reg] = key;
  const bool vector = reg >= isa::kFirstVgpr;
  if (!vector &&
      !(before_.outcome.last_registers.contains(key) && after_.outcome.last_registers.contains(key)))
    return;
  const Lanes* was = changed_value(before_.outcome, key);
  const Lanes* is = changed_value(after_.outcome, key);
  if (was == nullptr && is == nullptr) return;
  result_.values += vector ? kLanes : 1;
  if (result_.difference) return;
  const std::string name = isa::to_text(isa::RegRange{reg, 1});
  if (was == nullptr || is == nullptr) {
    result_.difference = fmt::format("{} of wave {} is changed only by the {} kernel", name, wave,
                                     is == nullptr ? "old" : "new");
    return;
  }
  const auto lane = std::ranges::mismatch(*was, *is).in1 - was->begin();
  if (lane == kLanes) return;
  result_.difference = differing_bits(
      fmt::format("{}{} of wave {}", name, vector ? fmt::format(" in lane {}", lane) : "", wave),
      (*was)[lane], (*is)[lane]);
}

/// An address that only one side wrote is a difference.
std::optional<Comparison::Mismatch> Comparison::compare(const SparseMemory& before,
                                                        const Addresses& old_written,
                                                        const SparseMemory& after,
                                                        const Addresses& new_written) {
  const Addresses either = union_of(old_written, new_written);
  result_.values += std::ssize(either);
  if (result_.difference) return std::nullopt;
  for (const std::uint64_t address : either) {
    const Mismatch pair = {address, std::ranges::binary_search(old_written, address),
                           std::ranges::binary_search(new_written, address), dword_at(before, address),
                           dword_at(after, address)};
    if (pair.was != pair.is || pair.in_old != pair.in_new) return pair;
  }
  return std::nullopt;
}

void Comparison::report(const std::string& place, const Mismatch& mismatch) {
  result_.difference = mismatch.in_old == mismatch.in_new ? differing_bits(place, mismatch.was, mismatch.is)
                                                          : written_by_one(place, mismatch.in_old);
}

/// Gives the values as the store wrote them, where its address straddles two dwords.
Comparison::Mismatch Comparison::as_stored(const Written& before, const Written& after, Mismatch mismatch) {
  const auto store = after.last_stores.find(mismatch.address);
  if (store == after.last_stores.end()) return mismatch;
  const std::uint32_t was = dword_at(before.memory, store->second.address);
  const std::uint32_t is = dword_at(after.memory, store->second.address);
  if (was != is) {
    mismatch.was = was;
    mismatch.is = is;
  }
  return mismatch;
}

std::string Comparison::stored_by(const Written& before, const Written& after,
                                  const Mismatch& mismatch) const {
  const std::map<std::uint64_t, Store>& stores = (mismatch.in_new ? after : before).last_stores;
  const auto next = stores.upper_bound(mismatch.address);
  if (next == stores.begin()) return describe_address({}, mismatch.address);
  const Store& store = std::prev(next)->second;
  const isa::Program& program = *(mismatch.in_new ? after_ : before_).job.launches.back().program;
  return fmt::format("the dword that {} stores from lane {} of wave {}", place_of(program, store.instruction),
                     store.lane, store.wave);
}

std::string Comparison::differing_element(std::uint64_t address) const {
  const isa::Buffer& buffer = *nearest_buffer(before_.job.buffers, address);
  const int bytes = std::max(isa::bits(buffer.type) / 8, 1);
  const auto element = [&](const Side& side, std::uint64_t at) {
    Datum datum{};
    side.outcome.global.memory.peek(at, bytes, datum);
    return std::uint64_t{datum.dwords[1]} << 32 | datum.dwords[0];
  };
  std::uint64_t at = address / bytes * bytes;
  while (element(before_, at) == element(after_, at)) at += bytes;
  const isa::Target target = before_.job.launches[0].program->target;
  return fmt::format("{}[{}] was {} and is now {}", buffer.name,
                     static_cast<std::int64_t>(at - buffer.address) / bytes,
                     isa::decode(buffer.type, element(before_, at), target),
                     isa::decode(buffer.type, element(after_, at), target));
}

}  // namespace wavesim::sim
