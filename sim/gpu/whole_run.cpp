#include "sim/gpu/whole_run.h"

#include "sim/exec/timing/timed_wave.h"
#include "sim/gpu/chip_run.h"
#include "support/error.h"
#include "support/integers.h"

namespace wavesim::sim {

namespace {

/// Finds a deadlock: for a long while no wave has moved but to poll flags that it has seen before.
class DeadlockWatch {
 public:
  explicit DeadlockWatch(std::deque<XcdRun>& xcds) : xcds_(xcds) {}

  void operator()(Cycle now) {
    if (now < next_look_) return;
    next_look_ = now + kInterval;
    std::uint64_t state = 0;
    bool polls = false;
    for (XcdRun& xcd : xcds_) {
      xcd.for_each_resident([&](XcdRun::Place& place) {
        for (int index = 0; index < place.workgroup.waves(); ++index) {
          const TimedWave& wave = place.workgroup.timed_wave(index);
          const int loop = wave.executable.flow.loop_around(wave.position.pc);
          const bool spins = loop >= 0 && wave.executable.loops[loop].has_flag && wave.polls.repeats > 0;
          polls = polls || spins;
          state = mix_bits(state + place.id) + (spins ? wave.polls.news : wave.position.tally.instructions);
        }
      });
    }
    if (std::exchange(state_, state) != state || !polls) last_move_ = now;
    if (now - last_move_ > kPatience) {
      fail(
          "the kernel deadlocks: for {} cycles its waves have only polled flags in memory; run `check` on "
          "it, "
          "and see that every workgroup that is waited for fits on the chip at the same time",
          now - last_move_);
    }
  }

 private:
  static constexpr Cycle kInterval = 1 << 17, kPatience = 1 << 22;

  std::deque<XcdRun>& xcds_;
  Cycle next_look_ = kInterval, last_move_ = 0;
  std::uint64_t state_ = 0;
};

}  // namespace

LaunchTiming run_whole(const PreparedLaunch& launch, const TimedProgram& program,
                       const models::Device& device, double clock_mhz, Caches& caches,
                       const GpuOptions& options) {
  const models::Resources& resources = device.resources();
  const bool has_flags = reads_flags(*launch.executable);
  JobMemory data = launch.memory;
  JobMemory flags = flags_at_start(launch.memory);
  const Dispatch dispatch = launch.dispatch(
      data, {.flags = launch.reads_own_stores ? &data : &flags, .record_lds_accesses = options.record});
  if (launch.reads_own_stores) data.kept.set();
  const RunSetup setup{launch,
                       dispatch,
                       program,
                       device,
                       has_flags || launch.reads_own_stores,
                       options.record ? 0 : -1,
                       options.record && options.spans};
  MemorySystem memory(device.chip(), clock_mhz, caches);
  std::deque<XcdRun> xcds;
  for (int index = 0; index < resources.xcds; ++index) {
    Assignment assignment{
        .count = ceil_div<std::int64_t>(launch.workgroups - index, resources.xcds),
        .workgroup = [index, step = resources.xcds](std::int64_t turn) { return index + turn * step; }};
    for (int unit = index; unit < resources.compute_units; unit += resources.xcds)
      assignment.units.push_back(unit);
    xcds.emplace_back(setup, memory.xcd(index), std::move(assignment));
  }
  DeadlockWatch watch(xcds);
  run_to_end(setup, xcds, memory, [&](Cycle now) {
    if (has_flags) watch(now);
  });
  LaunchTiming timing = timing_of(setup, xcds, memory);
  timing.traffic.hottest_line_requests = memory.hottest_line_requests();
  timing.extent.whole = true;
  return timing;
}

}  // namespace wavesim::sim
