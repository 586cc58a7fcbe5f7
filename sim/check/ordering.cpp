#include "sim/check/ordering.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "sim/exec/semantics/bit_functions.h"

namespace wavesim::sim {
namespace {

using Kind = Finding::Kind;

constexpr auto kForget = [](const auto&) {};

// These two are indexed by Use.
constexpr std::array kVerbs = {"reads", "writes", "updates"};
constexpr std::array kNouns = {"read", "write", "update"};

/// Whether a lane stores what the LDS is known to hold already, as when every wave clears one counter.
bool changes_nothing(const Wave& wave, const Step& step, int part, int lane, std::uint32_t address) {
  const MemoryFunction& function = step.semantics->memory;
  if (!step.moves_data || step.roles.data < 0 || function.half != MemoryFunction::Half::whole) return false;
  Datum held{};
  wave.group.lds->read(address, function.bytes, held);
  for (int dword = 0; 4 * dword < function.bytes; ++dword) {
    const unsigned reg = step.operand(step.roles.data + part).value + dword;
    const u32 stored = bit_field(wave.registers.vector(reg)[lane], 0, 8 * function.bytes);
    if (!has_lane(held.known, dword) || !has_lane(wave.registers.known(reg), lane) ||
        stored != held.dwords[dword])
      return false;
  }
  return true;
}

/// Whether all lanes store unknown data. If they share an address, that data may be one value, as when every
/// work-item stores the same argument.
bool all_store_unknown(const Wave& wave, const Step& step) {
  return step.moves_data && step.roles.data >= 0 && wave.registers.active() == kAllLanes &&
         wave.registers.known(step.operand(step.roles.data).value) == 0;
}

}  // namespace

bool OrderingCheck::Touch::covers(std::uint32_t byte) const {
  bool found = false;
  if (extent.overlaps({byte, byte + 1})) {
    for_each_lane(
        lanes, [&](int lane) { found = found || byte - address[lane] < static_cast<std::uint32_t>(bytes); });
  }
  return found;
}

std::optional<std::uint32_t> OrderingCheck::Touch::shared_with(const Touch& load) const {
  if (!extent.overlaps(load.extent)) return std::nullopt;
  for (LaneMask rest = lanes; rest != 0; rest &= rest - 1) {
    const std::uint32_t first = address[std::countr_zero(rest)];
    // A load writes whole dwords, so one byte of each tells.
    for (std::uint32_t byte = first; byte < first + bytes; byte = byte / 4 * 4 + 4) {
      if (load.covers(byte)) return byte;
    }
  }
  return std::nullopt;
}

OrderingCheck::Touch OrderingCheck::touch_of(const Wave& wave, const Step& step, const Access& access) const {
  Touch touch = {wave.index,
                 step.index,
                 epoch_,
                 !access.writes ? kRead
                 : access.reads ? kAtomic
                                : kWrite,
                 step.instruction->loads_to_lds(),
                 access.bytes};
  touch.guessed = !wave.registers.exec_known();
  for_each_lane(access.lanes, [&](int lane) {
    if (access.address[lane] >= kMaxLdsBytes) return;
    touch.lanes |= lane_bit(lane);
    touch.address[lane] = static_cast<std::uint32_t>(access.address[lane]);
    touch.extent.include({touch.address[lane], touch.address[lane] + touch.bytes});
  });
  return touch;
}

void OrderingCheck::access(const Wave& wave, const Step& step, const Accesses& accesses, bool usable,
                           bool partial_result) {
  Operation operation = {step.index, epoch_, partial_result};
  for (int part = 0; part < accesses.count; ++part) {
    const Access& access = accesses.part[part];
    if (!usable || access.space != Space::lds) continue;
    const Touch& touch = operation.touches.emplace_back(touch_of(wave, step, access));
    if (touch.from_memory) {
      find_early_load(touch);
    } else {
      find_early_use(touch);
    }
    if (in_flight_.size() == 1) continue;
    if (users_[0].size() < touch.extent.end) {
      for (auto& users : users_) users.resize(touch.extent.end);
    }
    find_race(wave, step, touch, part);
    if (touch.use == kWrite) note_changes(wave, step, touch, part);
    mark(touch);
  }
  in_flight_[wave.index].issue(counted_as(step, accesses), operation, kForget);
}

void OrderingCheck::find_early_use(const Touch& touch) {
  const std::deque<Operation>& pending = in_flight_[touch.wave].memory();
  for (int later = 0; later < std::ssize(pending); ++later) {
    for (const Touch& load : pending[pending.size() - 1 - later].touches) {
      const auto shared = load.from_memory ? touch.shared_with(load) : std::nullopt;
      if (!shared) continue;
      log_.add(Kind::wait, {load.instruction, touch.instruction},
               fmt::format("LDS byte {} is {} before the load into it has landed; wait for vmcnt({}) first",
                           *shared, touch.use == kRead ? "read" : "written", later));
      // Going on as if it were mended keeps one fault from showing as many.
      return in_flight_[touch.wave].wait({.vm = later}, kForget);
    }
  }
}

/// A load to LDS goes through the vector memory path, so it can overtake the wave's own LDS instructions.
void OrderingCheck::find_early_load(const Touch& load) {
  const std::deque<Operation>& pending = in_flight_[load.wave].lds();
  for (int later = 0; later < std::ssize(pending); ++later) {
    for (const Touch& touch : pending[pending.size() - 1 - later].touches) {
      const auto shared = touch.shared_with(load);
      if (!shared) continue;
      log_.add(Kind::wait, {touch.instruction, load.instruction},
               fmt::format("LDS byte {} is loaded into while the wave's own {} of it may still be pending; "
                           "wait for lgkmcnt({}) first",
                           *shared, kNouns[touch.use], later));
      return in_flight_[load.wave].wait({.lgkm = later}, kForget);
    }
  }
}

void OrderingCheck::find_race(const Wave& wave, const Step& step, const Touch& touch, int part) {
  const auto others = static_cast<std::uint16_t>(~(1U << touch.wave));
  // Reads go together, and so do atomics.
  const unsigned rivals = touch.use == kWrite ? 0b111 : 0b111 & ~(1U << touch.use);
  const auto is_near = [&](Use use) { return has_lane(rivals, use) && extents_[use].overlaps(touch.extent); };
  if (std::ranges::none_of(std::array{kRead, kWrite, kAtomic}, is_near)) return;
  for_each_lane(touch.lanes, [&](int lane) {
    for (std::uint32_t byte = touch.address[lane]; byte < touch.address[lane] + touch.bytes; ++byte) {
      if ((users_of(byte) & others) == 0) continue;
      unsigned uses = 0;
      for (const Use use : {kRead, kWrite, kAtomic})
        uses |= ((users_[use][byte] & others) != 0 ? 1U : 0U) << use;
      if ((uses & rivals) == 0) continue;
      if (log_.has(Kind::race, touch.instruction)) return;
      const std::uint32_t address = touch.address[lane];
      if (touch.use == kWrite && !unsettled_.contains(address) &&
          changes_nothing(wave, step, part, lane, address))
        return;
      return report_race(touch, byte, uses & rivals,
                         touch.has_one_address() && all_store_unknown(wave, step));
    }
  });
}

/// Two writes also meet if a guessed size lets one array run into the next, or if guessed data lets several
/// work-items through where real data singles one out. Neither explains two stores to one variable.
bool OrderingCheck::may_be_the_guess(const Touch& first, const Touch& second) {
  if (first.use != kWrite || second.use != kWrite || !(first.guessed || second.guessed)) return false;
  return first.instruction == second.instruction || !first.has_one_address() || !second.has_one_address();
}

void OrderingCheck::report_race(const Touch& touch, std::uint32_t byte, unsigned uses, bool maybe_equal) {
  const auto witness = std::ranges::find_if(witnesses_, [&](const Touch& other) {
    return other.wave != touch.wave && has_lane(uses, other.use) && !may_be_the_guess(other, touch) &&
           other.covers(byte);
  });
  if (witness == witnesses_.end()) return;
  const Touch& first = *witness;
  if (maybe_equal && first.instruction == touch.instruction) {
    return log_.leave_unchecked(
        fmt::format("Whether the waves that all write LDS byte {} write the same value.", byte));
  }
  const std::string_view counter = first.from_memory ? "vmcnt" : "lgkmcnt";
  const std::string earlier =
      fmt::format("wave {}'s {} it", first.wave,
                  first.from_memory ? "load into" : std::string(kNouns[first.use]) + " of");
  const std::string fault =
      first.epoch < epoch_
          ? fmt::format("while {} may still be pending; wait for {} before the barrier between them", earlier,
                        counter)
          : fmt::format(
                "with no barrier between that and {}; put a wait for {} and then a barrier between them",
                earlier, counter);
  log_.add(Kind::race, {first.instruction, touch.instruction},
           fmt::format("wave {} {} LDS byte {} {}", touch.wave, kVerbs[touch.use], byte, fault));
}

void OrderingCheck::note_changes(const Wave& wave, const Step& step, const Touch& touch, int part) {
  if (!step.moves_data || step.roles.data < 0) return;
  // After a write of unknown data, no later one is known to change nothing.
  for_each_lane(touch.lanes & wave.registers.known(step.operand(step.roles.data + part).value),
                [&](int lane) {
                  const std::uint32_t address = touch.address[lane];
                  if (users_of(address) != 0 && !changes_nothing(wave, step, part, lane, address))
                    unsettled_.insert(address);
                });
}

void OrderingCheck::mark(const Touch& touch) {
  const auto bit = static_cast<std::uint16_t>(1U << touch.wave);
  std::uint16_t before = bit;
  for_each_lane(touch.lanes, [&](int lane) {
    for (std::uint16_t& users : std::span(users_[touch.use]).subspan(touch.address[lane], touch.bytes)) {
      before &= users;
      users |= bit;
    }
  });
  extents_[touch.use].include(touch.extent);
  if (before == 0) witnesses_.push_back(touch);
}

void OrderingCheck::raise_flag(const Wave& wave, const Step& step) {
  for (int other = 0; other < std::ssize(in_flight_); ++other) {
    for (const Operation& store : in_flight_[other].memory()) {
      if (!store.partial_result || (other != wave.index && store.epoch == epoch_)) continue;
      log_.add(other == wave.index ? Kind::wait : Kind::race, {store.instruction, step.index},
               fmt::format("the flag is raised while wave {}'s store to the workspace may still be pending; "
                           "wait for vmcnt(0) {}",
                           other, other == wave.index ? "first" : "before the barrier"));
      return;
    }
  }
}

void OrderingCheck::wait(const Wave& wave, isa::WaitCounts counts) {
  in_flight_[wave.index].wait(counts, kForget);
}

void OrderingCheck::barrier() {
  ++epoch_;
  if (in_flight_.size() == 1) return;
  for (const Use use : {kRead, kWrite, kAtomic}) {
    const auto [begin, end] = std::exchange(extents_[use], {});
    if (begin < end) std::fill(users_[use].begin() + begin, users_[use].begin() + end, 0);
  }
  witnesses_.clear();
  unsettled_.clear();
  for (const InFlight<Operation>& wave : in_flight_) {
    for (const auto* queue : {&wave.lds(), &wave.memory(), &wave.scalar()}) {
      for (const Operation& operation : *queue) {
        for (const Touch& touch : operation.touches) mark(touch);
      }
    }
  }
}

}  // namespace wavesim::sim
