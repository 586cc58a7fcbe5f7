#include "sim/cu/replay.h"

#include <algorithm>
#include <map>
#include <vector>

#include "models/chip.h"
#include "sim/cu/executed.h"
#include "sim/cu/traced_groups.h"
#include "sim/memory/unit_memory.h"
#include "support/error.h"

namespace wavesim::sim {
namespace {

using Place = std::pair<int, int>;  // SIMD and slot

/// Replays the workgroups of one compute unit, in their order of launch.
class UnitReplay {
 public:
  UnitReplay(const traces::Run& trace, const WaveList& waves, const Dispatch& dispatch,
             const TimedProgram& timed, const models::Device& device)
      : trace_(trace),
        waves_(waves),
        dispatch_(dispatch),
        relaunch_cycles_(static_cast<Cycle>(device.chip().launch.relaunch_cycles)),
        memory_(UnitMemory::busy(device)),
        unit_(timed, memory_, {.record = true, .record_limit = kForever}) {
    for (const int wave : waves) {
      std::vector<std::int32_t>& path = paths_.emplace_back();
      for (const traces::Issue& issue : trace.waves[wave].issues) path.push_back(issue.instruction);
    }
  }

  /// Puts the simulated waves in their places in `result`, and the executor's workgroups in `workgroups`.
  void run(traces::Run& result, std::vector<Workgroup>& workgroups) {
    const std::size_t size = dispatch_.launch().waves();
    for (std::size_t first = 0, count = 0; first < waves_.size(); first += count) {
      count = waves_of_one_group(trace_, std::span(waves_).subspan(first), size);
      const auto id = static_cast<std::int64_t>(workgroups.size());
      start(workgroups.emplace_back(dispatch_, 0), id, first, count);
    }
    while (unit_.run()) {
    }

    const traces::WaveRun& any = trace_.waves[waves_.front()];
    traces::Run record;
    unit_.take_record(record, any.engine, any.cu);
    for (std::size_t i = 0; i < waves_.size(); ++i) result.waves[waves_[i]] = std::move(record.waves[i]);
  }

 private:
  /// A workgroup in fresh slots starts as recorded; any other, once those before it have left its slots.
  void start(Workgroup& workgroup, std::int64_t id, std::size_t first, std::size_t count) {
    const Cycle recorded = trace_.waves[waves_[first]].begin;
    std::optional<Cycle> slots_free;
    std::vector<WaveStart> starts;
    for (std::size_t i = 0; i < count; ++i) {
      const traces::WaveRun& wave = trace_.waves[waves_[first + i]];
      const auto [occupant, fresh] = occupants_.try_emplace({wave.simd, wave.slot}, id);
      if (!fresh) slots_free = std::max(slots_free.value_or(0), end_of(std::exchange(occupant->second, id)));
      workgroup.follow(static_cast<int>(i), paths_[first + i]);
      starts.push_back({&workgroup.wave(static_cast<int>(i)), wave.simd, wave.slot, wave.begin - recorded});
    }
    unit_.add_workgroup(id, starts, slots_free ? *slots_free + relaunch_cycles_ : recorded);
  }

  /// Runs until the workgroup has ended.
  Cycle end_of(std::int64_t id) {
    while (!ends_.contains(id)) {
      const FinishedWorkgroup finished = unit_.run().value();
      ends_[finished.id] = finished.end;
    }
    return ends_[id];
  }

  const traces::Run& trace_;
  const WaveList& waves_;
  const Dispatch& dispatch_;
  Cycle relaunch_cycles_;
  UnitMemory memory_;
  ComputeUnit unit_;
  std::vector<std::vector<std::int32_t>> paths_;
  std::map<Place, std::int64_t> occupants_;
  std::map<std::int64_t, Cycle> ends_;
};

void check_waves(const traces::Run& trace) {
  for (const traces::WaveRun& wave : trace.waves) {
    if (wave.issues.empty()) fail("a wave of the trace has no instructions");
    if (wave.simd < 0 || wave.simd >= isa::kSimds || wave.slot < 0 || wave.slot >= kSlotsPerSimd) {
      fail("a wave of the trace is in slot {} of SIMD {}, which no compute unit has", wave.slot, wave.simd);
    }
  }
}

}  // namespace

traces::Run replay(const traces::Run& trace, const models::Device& device,
                   std::optional<isa::Dim3> workgroup) {
  check_waves(trace);
  traces::Run result = {.program = trace.program, .waves = std::vector<traces::WaveRun>(trace.waves.size())};
  const std::vector<WaveList> units = launch_order(trace);
  if (!workgroup) {
    workgroup = {infer_waves_per_group(trace, units) * isa::kLanes, 1, 1};
    result.assumptions.push_back(
        fmt::format("Workgroups have {} work-items, inferred from starts and barriers.", (*workgroup)[0]));
  }

  const Dispatch dispatch(
      {.program = trace.program, .workgroup = *workgroup, .lds_bytes = device.resources().lds_bytes}, {},
      {.record_lds_accesses = true});
  const TimedProgram timed(*trace.program, device.core());
  std::vector<Workgroup> workgroups;
  for (const WaveList& waves : units)
    UnitReplay(trace, waves, dispatch, timed, device).run(result, workgroups);

  if (workgroups.size() * dispatch.launch().waves() != trace.waves.size()) {
    result.assumptions.push_back(
        fmt::format("Some workgroups have fewer than {} waves in the trace; check --workgroup-size.",
                    dispatch.launch().waves()));
  }
  add_notes(workgroups, result);
  result.assumptions.emplace_back(
      "A trace has no global addresses, so its loads meet a typical busy memory.");
  return result;
}

}  // namespace wavesim::sim
