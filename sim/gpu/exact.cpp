// Runs every wave on every compute unit. The units of an XCD take turns in steps of about the L2's latency,
// and XCDs run on threads of their own between synchronisations of what they share.

#include <algorithm>
#include <deque>

#include "sim/cu/executed.h"
#include "sim/gpu/launch_timing.h"
#include "sim/memory/shared_memory.h"
#include "support/error.h"
#include "support/parallel.h"

namespace wavesim::sim {

namespace {

/// The cycles of one turn of a compute unit, and between two meetings of the XCDs.
constexpr Cycle kStep = 256;
constexpr Cycle kShortestPeriod = 2 * kStep, kLongestPeriod = 256 * kStep;
constexpr double kMaxInstructions = 2e10;
/// Waiting on flags for this many times as long as the whole launch should take is a deadlock.
constexpr double kPatience = 10;

/// What all XCDs read and none changes.
struct Setup {
  const Survey& survey;
  const Dispatch& dispatch;
  const TimedProgram& program;
  const models::Device& device;
  const GpuOptions& options;
  bool has_flags;
};

/// Room for one workgroup on a compute unit.
struct Place {
  Workgroup workgroup;
  std::int64_t id = 0;  ///< the workgroup that it holds now
};

struct Unit {
  Unit(const Setup& setup, XcdMemory& memory, int number)
      : number(number),
        port(setup.device.chip().l1, setup.device.target(), memory, number),
        core(setup.program, port,
             {.record = setup.options.record && number == 0, .overruns = !setup.has_flags}) {}

  int number;
  L1Port port;
  ComputeUnit core;
  std::vector<Place> places;
  Cycle last_end = 0;
};

class Xcd {
 public:
  Xcd(const Setup& setup, XcdMemory& memory, int index)
      : setup_(setup),
        memory_(memory),
        next_workgroup_(index),
        interval_(dispatch_interval(setup.device.chip().launch, setup.survey.launch.waves())) {
    const models::Resources& resources = setup.device.resources();
    for (int unit = index; unit < resources.compute_units; unit += resources.xcds)
      units.emplace_back(setup, memory, unit);
    const double first_start = setup.device.chip().launch.start_cycles;
    for (int round = 0; round < setup.survey.occupancy.workgroups; ++round) {
      for (Unit& unit : units) {
        if (next_workgroup_ >= setup.survey.workgroups) return;
        // An XCD runs on one thread at a time, so its workgroups can share what the executor memoises.
        const std::vector<Place>& first = units.front().places;
        Workgroup workgroup(setup.dispatch, next_workgroup_, first.empty() ? nullptr : &first[0].workgroup);
        unit.places.push_back({std::move(workgroup)});
        start(unit, unit.places.back(), first_start, first_start);
      }
    }
  }

  void run(Cycle begin, Cycle end) {
    for (Cycle now = begin; now < end && running_ > 0; now += kStep) {
      memory_.advance(static_cast<double>(now));
      due_.clear();
      for (Unit& unit : units) {
        if (unit.core.next_event() < now + kStep) due_.push_back(&unit);
      }
      // Compute units that come late in a step find longer queues, so the order alternates.
      if ((now / kStep & 1) != 0) std::ranges::reverse(due_);
      for (std::size_t turn = 0; turn < due_.size(); ++turn) {
        if (turn + 1 < due_.size()) due_[turn + 1]->core.prefetch();
        Unit& unit = *due_[turn];
        while (const std::optional<FinishedWorkgroup> finished = unit.core.run(now + kStep))
          retire(unit, *finished, now);
      }
    }
  }

  bool done() const { return running_ == 0; }
  Cycle last_end() const { return last_end_; }

  std::deque<Unit> units;
  std::vector<traces::WorkgroupSpan> spans;

 private:
  /// The dispatcher takes the next workgroup no earlier than `horizon`, and its place is free at `room_at`.
  void start(Unit& unit, Place& place, double horizon, double room_at) {
    place.id = next_workgroup_;
    next_workgroup_ += setup_.device.resources().xcds;
    const double dispatched = dispatcher_.occupy(horizon, interval_) - interval_;
    unit.core.add_workgroup(place.id, wave_starts(place.workgroup),
                            static_cast<Cycle>(std::max(dispatched, room_at)));
    ++running_;
  }

  void retire(Unit& unit, const FinishedWorkgroup& finished, Cycle now) {
    --running_;
    last_end_ = unit.last_end = finished.end;
    if (setup_.options.record && setup_.options.spans && finished.id < static_cast<std::int64_t>(kMaxSpans)) {
      spans.push_back({finished.id, unit.number, finished.begin, finished.end});
    }
    if (next_workgroup_ >= setup_.survey.workgroups) return;
    Place& place = *std::ranges::find(unit.places, finished.id, &Place::id);
    place.workgroup.restart(next_workgroup_);
    const double relaunch = setup_.device.chip().launch.relaunch_cycles;
    start(unit, place, static_cast<double>(now) + relaunch, static_cast<double>(finished.end) + relaunch);
  }

  const Setup& setup_;
  XcdMemory& memory_;
  std::int64_t next_workgroup_;
  double interval_;
  Link dispatcher_{1};
  int running_ = 0;
  Cycle last_end_ = 0;
  std::vector<Unit*> due_;
};

/// While XCDs share neither flags nor traffic they meet ever less often, and so stay in the host's cache.
void run_to_end(std::deque<Xcd>& xcds, SharedMemory& memory, bool has_flags, double patience) {
  Cycle period = kShortestPeriod;
  for (Cycle now = 0; !std::ranges::all_of(xcds, &Xcd::done);) {
    const Cycle end = now + period;
    // Which workgroup sees a flag first must not depend on the host's threads.
    if (has_flags || xcds.size() == 1) {
      for (Xcd& xcd : xcds) xcd.run(now, end);
    } else {
      parallel_for(xcds.size(), [&](std::size_t index) { xcds[index].run(now, end); });
    }
    const bool shared = memory.synchronize(static_cast<double>(now), static_cast<double>(end));
    period = shared || has_flags ? kShortestPeriod : std::min(2 * period, kLongestPeriod);
    now = end;
    const Cycle quiet = now - std::ranges::max_element(xcds, {}, &Xcd::last_end)->last_end();
    if (has_flags && static_cast<double>(quiet) > patience) {
      fail(
          "the kernel deadlocks: no workgroup has ended for {} cycles, while waves poll flags in memory; "
          "run `check` on it, and see that every workgroup that is waited for fits on the chip at the same "
          "time",
          quiet);
    }
  }
}

}  // namespace

LaunchTiming time_exactly(const Survey& survey, const std::vector<isa::Buffer>& buffers,
                          const TimedProgram& program, const models::Device& device, double clock_mhz,
                          double expected_cycles, const GpuOptions& options) {
  if (survey.activity.instructions > kMaxInstructions) {
    fail(
        "the launch runs about {:.2g} instructions, and --exact stops at {:.2g}; "
        "leave it out, or shrink the problem",
        survey.activity.instructions, kMaxInstructions);
  }
  const models::Resources& resources = device.resources();
  const std::shared_ptr<const Executable> executable = prepare(survey.launch.program);
  const bool has_flags = reads_flags(*executable);
  FlagMemory flags;
  const Dispatch dispatch(survey.launch, buffers, {.flags = has_flags ? &flags : nullptr}, executable);
  const Setup setup{survey, dispatch, program, device, options, has_flags};
  SharedMemory memory(device.chip(), resources.xcds, clock_mhz, survey.warm, survey.footprint_bytes);
  std::deque<Xcd> xcds;
  for (int index = 0; index < resources.xcds; ++index) xcds.emplace_back(setup, memory.xcd(index), index);
  run_to_end(xcds, memory, has_flags, kPatience * (expected_cycles + kLongestPeriod));

  LaunchTiming result{.traffic = memory.traffic()};
  for (Xcd& xcd : xcds) {
    for (const Unit& unit : xcd.units) {
      result.cycles = std::max(result.cycles, static_cast<double>(unit.last_end));
      result.occupied += static_cast<double>(unit.last_end) / resources.compute_units;
      result.instructions += unit.core.instructions();
    }
    result.spans.insert(result.spans.end(), xcd.spans.begin(), xcd.spans.end());
  }
  result.occupied /= result.cycles;
  result.cycles = std::max(result.cycles, memory.drained());
  if (options.record) {
    xcds.front().units.front().core.take_record(result.run);
    std::ranges::sort(result.spans, {}, &traces::WorkgroupSpan::workgroup);
  }
  return result;
}

}  // namespace wavesim::sim
