#include "sim/gpu/chip_run.h"

#include <algorithm>

#include "sim/cu/executed.h"
#include "sim/exec/executable.h"
#include "support/parallel.h"

namespace wavesim::sim {

namespace {

/// The cycles of one turn of a compute unit, and between two meetings of the XCDs.
constexpr Cycle kStep = 256;
constexpr Cycle kShortestPeriod = 2 * kStep, kLongestPeriod = 256 * kStep;
/// Fewer units are not worth a second thread.
constexpr std::size_t kUnitsForThreads = 16;

void add_traffic(const TrafficLog& log, const std::function<double(std::uint32_t)>& times,
                 LaunchTiming& timing) {
  for (const TrafficLog::Entry& entry : log.entries) {
    timing.traffic.add(entry.traffic, times(entry.instruction));
    if (entry.region - 1 < timing.by_buffer.size())
      timing.by_buffer[entry.region - 1].add(entry.traffic, times(entry.instruction));
  }
}

}  // namespace

XcdRun::Unit::Unit(const RunSetup& setup, XcdMemory& memory, int number)
    : number(number),
      port(setup.device.chip(), setup.device.target(), memory, number),
      core(setup.program, port, {.record = number == setup.recorded_unit, .overruns = !setup.in_step}) {}

XcdRun::XcdRun(const RunSetup& setup, XcdMemory& memory, Assignment assignment)
    : setup_(setup), memory_(memory), assignment_(std::move(assignment)) {
  const models::LaunchCosts& costs = setup.device.chip().launch;
  const models::Resources& resources = setup.device.resources();
  // The dispatcher also starts the workgroups of the units that do not run.
  interval_ = dispatch_interval(costs, setup.launch.launch) * resources.compute_units / resources.xcds /
              static_cast<double>(assignment_.units.size());
  if (assignment_.count < std::ssize(assignment_.units)) assignment_.units.resize(assignment_.count);
  for (const int number : assignment_.units) units.emplace_back(setup, memory, number);
  for (int round = 0; round < setup.launch.occupancy.workgroups; ++round) {
    for (Unit& unit : units) {
      if (started_ == assignment_.count) return;
      // An XCD runs on one thread at a time, so its workgroups can share what the executor memoises.
      const std::vector<Place>& first = units.front().places;
      Workgroup workgroup(setup.dispatch, assignment_.workgroup(started_),
                          first.empty() ? nullptr : &first[0].workgroup);
      unit.places.push_back({std::move(workgroup)});
      start(unit, unit.places.back(), costs.start_cycles, costs.start_cycles);
    }
  }
}

void XcdRun::run(Cycle begin, Cycle end) {
  for (Cycle now = begin; now < end && running_ > 0; now += kStep) {
    memory_.advance(static_cast<double>(now));
    due_.clear();
    for (Unit& unit : units) {
      if (unit.core.next_event() < now + kStep) due_.push_back(&unit);
    }
    // Compute units that come late in a step find longer queues, so the order alternates.
    if ((now / kStep & 1) != 0) std::ranges::reverse(due_);
    for (std::size_t turn = 0; turn < due_.size(); ++turn) {
      if (turn + 1 < due_.size() && units.size() >= kUnitsForThreads) due_[turn + 1]->core.prefetch();
      Unit& unit = *due_[turn];
      while (const std::optional<FinishedWorkgroup> finished = unit.core.run(now + kStep))
        retire(unit, *finished, now);
    }
  }
}

/// The dispatcher takes the next workgroup no earlier than `horizon`, and its place is free at `room_at`.
void XcdRun::start(Unit& unit, Place& place, double horizon, double room_at) {
  place.id = assignment_.workgroup(started_++);
  const double dispatched = dispatcher_.occupy(horizon, interval_) - interval_;
  unit.core.add_workgroup(place.id, wave_starts(place.workgroup),
                          static_cast<Cycle>(std::max(dispatched, room_at)));
  ++running_;
}

void XcdRun::retire(Unit& unit, const FinishedWorkgroup& finished, Cycle now) {
  --running_;
  unit.last_end = finished.end;
  if (setup_.spans && finished.id < static_cast<std::int64_t>(kMaxSpans))
    spans.push_back({finished.id, unit.number, finished.begin, finished.end});
  Place& place = *std::ranges::find(unit.places, finished.id, &Place::id);
  place.id = -1;
  if (on_finish) on_finish(finished);
  if (started_ == assignment_.count) return;
  place.workgroup.restart(assignment_.workgroup(started_));
  const double relaunch = setup_.device.chip().launch.relaunch_cycles;
  start(unit, place, static_cast<double>(now) + relaunch,
        static_cast<double>(finished.end) + std::max(relaunch + memory_.jitter(), 0.0));
}

/// While XCDs share nothing but hits they meet ever less often, and so stay in the host's cache.
void run_to_end(const RunSetup& setup, std::deque<XcdRun>& xcds, MemorySystem& memory,
                const std::function<void(Cycle)>& watch) {
  std::size_t units = 0;
  for (const XcdRun& xcd : xcds) units += xcd.units.size();
  const bool threads = !setup.in_step && xcds.size() > 1 && units >= kUnitsForThreads;
  Cycle period = kShortestPeriod;
  for (Cycle now = 0; !std::ranges::all_of(xcds, &XcdRun::done);) {
    const Cycle end = now + period;
    if (threads) {
      parallel_for(xcds.size(), [&](std::size_t index) { xcds[index].run(now, end); });
    } else {
      for (XcdRun& xcd : xcds) xcd.run(now, end);
    }
    const bool shared = memory.synchronize(static_cast<double>(now), static_cast<double>(end));
    period = shared || setup.in_step ? kShortestPeriod : std::min(2 * period, kLongestPeriod);
    now = end;
    watch(now);
  }
}

LaunchTiming timing_of(const RunSetup& setup, std::deque<XcdRun>& xcds, const MemorySystem& memory,
                       std::span<const double> visits) {
  const isa::ControlFlow& flow = setup.launch.executable->flow;
  LaunchTiming timing{.by_buffer = std::vector<Traffic>(setup.launch.memory.buffers().size())};
  std::vector<double> streamed(flow.blocks.size());
  double lds_cycles = 0;
  for (XcdRun& xcd : xcds) {
    if (xcd.units.empty()) continue;
    std::ranges::transform(streamed, xcd.units.front().places.front().workgroup.block_visits(),
                           streamed.begin(),
                           [](double sum, std::int64_t more) { return sum + static_cast<double>(more); });
    for (XcdRun::Unit& unit : xcd.units) {
      timing.cycles = std::max(timing.cycles, static_cast<double>(unit.last_end));
      timing.occupied += static_cast<double>(unit.last_end) / setup.device.resources().compute_units;
      timing.extent.instructions += unit.core.instructions();
      lds_cycles += static_cast<double>(unit.core.lds_cycles());
      for (const XcdRun::Place& place : unit.places) timing.notes.merge(place.workgroup.notes());
      if (unit.number == setup.recorded_unit) unit.core.take_record(timing.run);
    }
    timing.extent.compute_units += static_cast<int>(xcd.units.size());
    timing.extent.workgroups += xcd.started();
    timing.spans.insert(timing.spans.end(), xcd.spans.begin(), xcd.spans.end());
  }
  std::ranges::sort(timing.spans, {}, &traces::WorkgroupSpan::workgroup);
  timing.occupied /= timing.cycles;
  timing.cycles = std::max(timing.cycles, memory.drained());

  if (visits.empty()) visits = streamed;
  const double least_lds_cycles =
      activity_of(setup.launch, streamed).lds_cycles - activity_of(setup.launch, streamed, 0).lds_cycles;
  timing.activity =
      activity_of(setup.launch, visits, least_lds_cycles > 0 ? lds_cycles / least_lds_cycles : 1);
  const auto times = [&](std::uint32_t instruction) {
    return visits[flow.block_of[instruction]] / std::max(streamed[flow.block_of[instruction]], 1.0);
  };
  for (const XcdMemory& xcd : memory.xcds()) add_traffic(xcd.log(), times, timing);
  return timing;
}

}  // namespace wavesim::sim
