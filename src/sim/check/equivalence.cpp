#include "sim/check/equivalence.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <map>

#include "sim/exec/group_run.h"
#include "support/error.h"

namespace wavesim::sim {
namespace {

using Addresses = std::vector<std::uint64_t>;

struct Store {
  int instruction = 0, wave = 0, lane = 0;
};

/// Seeded addresses mean nothing to a reader, so a value is named by the store that left it.
class StoreLog final : public Observer {
 public:
  explicit StoreLog(std::map<std::uint64_t, Store>& stores) : stores_(stores) {}

  void access(const Wave& wave, const Step& step, const Accesses& accesses) override {
    const Access& access = accesses.part[0];
    if (accesses.count == 0 || access.space != Space::global || !access.writes) return;
    for_each_lane(access.lanes,
                  [&](int lane) { stores_[access.address[lane]] = {step.index, wave.index, lane}; });
  }
  void wait(const Wave&, isa::WaitCounts) override {}
  void barrier() override {}

 private:
  std::map<std::uint64_t, Store>& stores_;
};

/// What a job left behind.
struct Outcome {
  SparseMemory global{3};
  std::vector<std::int64_t> workgroups;  ///< that ran, by launch
  bool complete = true;
  std::optional<std::string> deadlock;
  std::vector<std::string> assumptions;
  // Of the last workgroup of a launch without arguments.
  std::map<std::uint64_t, Store> stores;  ///< by first byte
  SparseMemory lds;
  std::map<std::pair<int, unsigned>, Lanes> registers;  ///< by wave and register
};

void seed_buffers(const isa::Job& job, SparseMemory& memory) {
  memory.fill_zeroed(job.buffers);
  for (const isa::Buffer& buffer : job.buffers) {
    if (buffer.type != isa::DataType::e8m0) continue;
    std::vector<std::uint8_t> scales(buffer.bytes);
    for (std::size_t i = 0; i < scales.size(); ++i) scales[i] = 126 + seeded_value(buffer.address + i) % 3;
    memory.fill(buffer.address, scales);
  }
}

void keep_state(const GroupRun& run, Outcome& outcome) {
  const Setting& setting = run.group().setting;
  outcome.lds = static_cast<const SparseMemory&>(*run.group().lds);
  outcome.assumptions = run.group().assumptions.describe(*setting.launch.program, setting.path.iterations());
  for (const Wave& wave : run.waves()) {
    for (unsigned reg = isa::kFirstVgpr; reg < isa::kRegCount; ++reg) {
      if (wave.executable.slots.slot[reg - isa::kFirstVgpr] != 0)
        outcome.registers[{wave.index, reg}] = wave.registers.vector(reg);
    }
  }
}

/// `like` is an earlier outcome whose sample of workgroups is to be repeated.
Outcome run_seeded(const isa::Job& job, const EquivalenceOptions& options, const Outcome* like) {
  Outcome outcome;
  seed_buffers(job, outcome.global);
  for (const isa::Launch& launch : job.launches) {
    const bool launched = !launch.arguments.empty();
    const Setting setting(
        launch,
        std::make_shared<const Executable>(launch.program, launched ? Purpose::numbers : Purpose::seeded),
        options.path);
    const std::int64_t count = launched ? isa::volume(launch.grid) : 1;
    const bool repeats = like != nullptr && outcome.workgroups.size() < like->workgroups.size();
    const std::int64_t wanted =
        repeats && !like->complete ? std::min(count, like->workgroups[outcome.workgroups.size()]) : count;
    std::int64_t turn = 0;
    std::int64_t executed = 0;
    const auto next = [&]() -> std::unique_ptr<GroupRun> {
      if (turn == wanted || (!repeats && executed > options.budget)) return nullptr;
      // Workgroups that signal to each other are neighbours.
      const std::int64_t index = setting.executable->reads_flags ? turn : sampled_workgroup(turn, count);
      ++turn;
      return std::make_unique<GroupRun>(setting, index, outcome.global, NumericOptions{.late_loads = true},
                                        launched ? nullptr : std::make_unique<StoreLog>(outcome.stores));
    };
    const std::optional<Spin> spin = run_workgroups(next, [&](const GroupRun& run) {
      executed += run.executed();
      if (!launched) keep_state(run, outcome);
    });
    outcome.workgroups.push_back(turn);
    if (turn < count) {
      outcome.complete = false;
      outcome.assumptions.push_back(
          fmt::format("Only {} of the {} workgroups of {} ran.", turn, count, launch.program->name));
    } else if (spin) {
      outcome.deadlock = describe(*spin, job.buffers);
    }
  }
  return outcome;
}

std::uint32_t dword_at(const SparseMemory& memory, std::uint64_t address) {
  Datum datum{};
  memory.peek(address, 4, datum);
  return datum.dwords[0];
}

Addresses results_of(const isa::Job& job, const SparseMemory& memory) {
  Addresses addresses = memory.written();
  std::erase_if(addresses, [&](std::uint64_t address) {
    const isa::Buffer* buffer = nearest_buffer(job.buffers, address);
    return buffer != nullptr &&
           (buffer->role == isa::Buffer::Role::workspace || buffer->role == isa::Buffer::Role::zeroed ||
            buffer->type == isa::DataType::e8m0);
  });
  return addresses;
}

class Comparison {
 public:
  Comparison(const isa::Job& old_job, const isa::Job& new_job, Equivalence& result)
      : job_(old_job), new_job_(new_job), result_(result) {}

  void global(const Outcome& before, const Outcome& after) {
    const std::optional<Mismatch> mismatch =
        compare(before.global, results_of(job_, before.global), after.global, results_of(job_, after.global),
                before.complete && after.complete);
    if (!mismatch) return;
    if (job_.buffers.empty()) {
      report(mismatch->in_new ? stored_by(new_job_, after, mismatch->address)
                              : stored_by(job_, before, mismatch->address),
             *mismatch);
    } else if (mismatch->in_old && mismatch->in_new) {
      result_.difference = differing_element(before.global, after.global, mismatch->address);
    } else {
      report(describe_address(job_.buffers, mismatch->address), *mismatch);
    }
  }

  void lds(const SparseMemory& before, const SparseMemory& after) {
    const std::optional<Mismatch> mismatch = compare(before, before.written(), after, after.written(), true);
    if (mismatch) report(fmt::format("LDS byte {}", mismatch->address), *mismatch);
  }

  void registers(const Outcome& before, const Outcome& after) {
    for (const auto& [key, was] : before.registers) {
      const auto is = after.registers.find(key);
      if (is == after.registers.end()) continue;
      result_.values += kLanes;
      const auto lane = std::ranges::mismatch(was, is->second).in1 - was.begin();
      if (result_.difference || lane == kLanes) continue;
      const auto [wave, reg] = key;
      result_.difference = differing_bits(
          fmt::format("{}{} in lane {} of wave {}", reg < isa::kFirstAgpr ? 'v' : 'a', reg % 256, lane, wave),
          was[lane], is->second[lane]);
    }
  }

 private:
  struct Mismatch {
    std::uint64_t address = 0;
    bool in_old = false, in_new = false;
    std::uint32_t was = 0, is = 0;
  };

  /// With `all`, an address that only one side wrote is a difference.
  std::optional<Mismatch> compare(const SparseMemory& before, const Addresses& old_written,
                                  const SparseMemory& after, const Addresses& new_written, bool all) {
    Addresses either;
    std::ranges::set_union(old_written, new_written, std::back_inserter(either));
    std::optional<Mismatch> first;
    for (const std::uint64_t address : either) {
      const Mismatch pair = {address, std::ranges::binary_search(old_written, address),
                             std::ranges::binary_search(new_written, address), dword_at(before, address),
                             dword_at(after, address)};
      if (!all && pair.in_old != pair.in_new) continue;
      ++result_.values;
      if (!first && !result_.difference && (pair.was != pair.is || pair.in_old != pair.in_new)) first = pair;
    }
    return first;
  }

  void report(const std::string& place, const Mismatch& mismatch) {
    result_.difference =
        mismatch.in_old == mismatch.in_new
            ? differing_bits(place, mismatch.was, mismatch.is)
            : fmt::format("{} is written only by the {} kernel", place, mismatch.in_old ? "old" : "new");
  }

  static std::string stored_by(const isa::Job& job, const Outcome& outcome, std::uint64_t address) {
    const auto after = outcome.stores.upper_bound(address + 3);
    if (after == outcome.stores.begin()) return describe_address({}, address);
    const Store& store = std::prev(after)->second;
    return fmt::format("the dword that {} stores from lane {} of wave {}",
                       place_of(*job.launches.back().program, store.instruction), store.lane, store.wave);
  }

  static std::string differing_bits(const std::string& place, std::uint32_t was, std::uint32_t is) {
    return fmt::format("{} was {:#010x} and is now {:#010x}", place, was, is);
  }

  std::string differing_element(const SparseMemory& before, const SparseMemory& after,
                                std::uint64_t address) const {
    const isa::Buffer& buffer = *nearest_buffer(job_.buffers, address);
    const int bytes = std::max(isa::bits(buffer.type) / 8, 1);
    const auto element = [&](const SparseMemory& memory, std::uint64_t at) {
      Datum datum{};
      memory.peek(at, bytes, datum);
      return std::uint64_t{datum.dwords[1]} << 32 | datum.dwords[0];
    };
    std::uint64_t at = address / bytes * bytes;
    while (element(before, at) == element(after, at)) at += bytes;
    const isa::Target target = job_.launches[0].program->target;
    return fmt::format("{}[{}] was {} and is now {}", buffer.name,
                       static_cast<std::int64_t>(at - buffer.address) / bytes,
                       isa::decode(buffer.type, element(before, at), target),
                       isa::decode(buffer.type, element(after, at), target));
  }

  const isa::Job& job_;
  const isa::Job& new_job_;
  Equivalence& result_;
};

}  // namespace

Equivalence check_equivalence(const isa::Job& old_job, const isa::Job& new_job,
                              const EquivalenceOptions& options) {
  const Outcome before = run_seeded(old_job, options, nullptr);
  if (before.deadlock) fail("the old kernel deadlocks: {}", *before.deadlock);
  const Outcome after = run_seeded(new_job, options, &before);
  Equivalence result = {after.deadlock, 0, before.assumptions};
  Comparison comparison(old_job, new_job, result);
  comparison.global(before, after);
  if (options.whole_state || result.values == 0) {
    comparison.registers(before, after);
    comparison.lds(before.lds, after.lds);
  }
  return result;
}

}  // namespace wavesim::sim
