#include "sim/gpu/unit_run.h"

#include <algorithm>
#include <cmath>
#include <deque>

#include "sim/cu/compute_unit.h"
#include "sim/gpu/launch_timing.h"
#include "support/integers.h"
#include "traces/activity.h"

namespace wavesim::sim {

namespace {

/// Rounds of workgroups are timed until they have issued this many instructions, within the bounds below.
constexpr double kRoundsBudget = 20'000;
constexpr std::int64_t kLeastRounds = 2, kMostRounds = 16;
/// Workgroups that share a unit start in step, and take one more round to fall into their lasting pattern.
constexpr std::int64_t kLeastSharedRounds = 3;
/// However light the other workgroups are, they take this share of the memory traffic of the timed ones.
constexpr double kLeastTrafficShare = 0.25;
constexpr int kCopyShift = 44;  // moves each replayed workgroup's sectors beyond every buffer

/// Feeds a kept wave to the core, at addresses of its own, and notes when each segment began.
class Replay final : public StreamSource {
 public:
  Replay(const WaveTrace& trace, std::int64_t copy)
      : trace_(&trace), shift_(static_cast<std::uint64_t>(copy) << kCopyShift) {
    starts_.reserve(trace.segments.size() + 1);
  }

  void refill(Stream& stream, Cycle now) override {
    const Segment& segment = trace_->segments[starts_.size()];
    stamp(now);
    const auto ops = std::span(trace_->ops).subspan(segment.first_op, segment.ops);
    const auto footprints =
        std::span(trace_->footprints).subspan(segment.first_footprint, segment.footprints);
    stream.ops.assign(ops.begin(), ops.end());
    stream.footprints.assign(footprints.begin(), footprints.end());
    for (Footprint& footprint : stream.footprints) footprint.base += shift_;
    stream.last = starts_.size() == trace_->segments.size();
    stream.skipped_iterations = segment.skipped_iterations;
    stream.iterations_before_skip = segment.iterations_before_skip;
    stream.skipped_header = static_cast<std::int32_t>(ops.front().instruction);
  }

  void stamp(Cycle now) { starts_.push_back(starts_.empty() ? now : std::max(now, starts_.back() + 1)); }
  const std::vector<Cycle>& starts() const { return starts_; }

 private:
  const WaveTrace* trace_;
  std::uint64_t shift_;
  std::vector<Cycle> starts_;
};

/// What the resident workgroups are doing, summed over their lead waves.
struct Mix {
  double resident = 0, in_loops = 0;
  double loop_rate = 0;  ///< instructions per cycle
  double loop_repeats = 0,
         repeats_elsewhere = 0;  ///< fast-forwarded executions that their segments stand for

  void add(const Mix& other, double sign) {
    resident += sign * other.resident;
    in_loops += sign * other.in_loops;
    loop_rate += sign * other.loop_rate;
    loop_repeats += sign * other.loop_repeats;
    repeats_elsewhere += sign * other.repeats_elsewhere;
  }
};

/// A weighted mean of the compute unit's cycles per instruction of lead waves.
struct Pace {
  double cycles = 0, instructions = 0;

  void add(double weight, double instructions_per_cycle) {
    cycles += weight;
    instructions += weight * instructions_per_cycle;
  }
  double or_else(double fallback) const { return instructions > 1e-9 ? cycles / instructions : fallback; }
};

/// The cost of the fast-forwarded iterations, as the streamed ones show it.
struct Stretch {
  Pace overall, when_full;
  double cycles_elsewhere =
      0;  ///< for fast-forwarded iterations of outer loops, apart from their inner loops
};

std::vector<std::pair<Cycle, Mix>> changes_of(const WaveTrace& trace, std::span<const Replay* const> leads) {
  std::vector<std::pair<Cycle, Mix>> changes;
  for (const Replay* lead : leads) {
    const std::vector<Cycle>& starts = lead->starts();
    Mix before;
    for (std::size_t at = 0; at < starts.size(); ++at) {
      Mix now;
      if (at < trace.segments.size()) {
        const Segment& segment = trace.segments[at];
        const double rate = segment.ops / static_cast<double>(starts[at + 1] - starts[at]);
        now = segment.loop >= 0
                  ? Mix{.resident = 1, .in_loops = 1, .loop_rate = rate, .loop_repeats = segment.weight - 1}
                  : Mix{.resident = 1, .repeats_elsewhere = segment.weight - 1};
      }
      changes.emplace_back(starts[at], now).second.add(before, -1);
      before = now;
    }
  }
  std::ranges::stable_sort(changes, {}, [](const auto& change) { return change.first; });
  return changes;
}

/// Fast-forwarded iterations would run while the other workgroups are in their loops too, so such times count
/// most.
Stretch measure_stretch(const WaveTrace& trace, std::span<const Replay* const> leads, std::int64_t room) {
  Stretch stretch;
  Mix mix;
  Cycle since = 0;
  for (const auto& [cycle, change] : changes_of(trace, leads)) {
    const auto cycles = static_cast<double>(cycle - since);
    if (mix.resident > 0) {
      const double looping = mix.in_loops / mix.resident;
      const double weight =
          cycles * looping * looping * looping * looping * std::max(mix.loop_repeats, 0.0) / mix.resident;
      stretch.overall.add(weight, mix.loop_rate);
      if (mix.resident >= static_cast<double>(room)) stretch.when_full.add(weight, mix.loop_rate);
      stretch.cycles_elsewhere += cycles * mix.repeats_elsewhere / mix.resident;
    }
    mix.add(change, 1);
    since = cycle;
  }
  return stretch;
}

/// Some count of a wave's segments, summed over the fast-forwarded iterations of its innermost loops.
double in_skipped_iterations(const WaveTrace& wave, std::uint32_t Segment::* count) {
  double sum = 0;
  for (const Segment& segment : wave.segments)
    sum += segment.loop >= 0 ? (segment.weight - 1) * (segment.*count) : 0;
  return sum;
}

/// How the launch loads the busiest compute unit, and how much of that to simulate.
struct Schedule {
  std::int64_t due = 0;        ///< the workgroups that it runs in all
  std::int64_t room = 0;       ///< how many of them it holds at once
  std::int64_t simulated = 0;  ///< how many are timed: all, or fewer by whole rounds
  double first_start = 0, interval = 0;
  MemoryShare::Sharers sharers;
};

Schedule schedule_of(const Survey& survey, const WorkgroupClass& group, const models::Device& device) {
  const models::Resources& resources = device.resources();
  const std::int64_t on_xcd = ceil_div<std::int64_t>(survey.workgroups, resources.xcds);
  const std::int64_t units = std::min<std::int64_t>(resources.compute_units / resources.xcds, on_xcd);
  Schedule schedule{.due = ceil_div(on_xcd, units)};
  schedule.room = std::min<std::int64_t>(survey.occupancy.workgroups, schedule.due);

  double instructions = 0;
  for (const WaveTrace& wave : group.waves)
    instructions += static_cast<double>(wave.ops.size() * schedule.room);
  const std::int64_t rounds = std::clamp(static_cast<std::int64_t>(kRoundsBudget / instructions),
                                         schedule.room > 1 ? kLeastSharedRounds : kLeastRounds, kMostRounds);
  schedule.simulated = std::min(schedule.due, rounds * schedule.room + schedule.due % schedule.room);

  const models::LaunchCosts& costs = device.chip().launch;
  const double interval = dispatch_interval(costs, survey.launch.waves());
  schedule.first_start = costs.start_cycles + interval * static_cast<double>((on_xcd - 1) % units);
  schedule.interval = interval * static_cast<double>(units);

  // Other compute units may have fewer workgroups, or lighter ones, so they count by their mean traffic.
  double bytes = 0;
  for (std::size_t sample = 0; sample < survey.samples.size(); ++sample)
    bytes += survey.members[sample] * survey.samples[sample].bytes;
  const double own = survey.samples[group.sample].bytes * static_cast<double>(survey.workgroups);
  const double share =
      (own > 0 ? std::clamp(bytes / own, kLeastTrafficShare, 1.0) : 1) / static_cast<double>(schedule.due);
  schedule.sharers = {std::max(static_cast<double>(on_xcd) * share, 1.0),
                      std::max(static_cast<double>(survey.workgroups) * share, 1.0),
                      static_cast<double>(schedule.due) / static_cast<double>(schedule.room) - 1};
  return schedule;
}

/// Runs the workgroups, and returns when each ended, in order. `replays` gains their waves.
std::vector<Cycle> run_workgroups(ComputeUnit& unit, const WorkgroupClass& group, const Schedule& schedule,
                                  double relaunch_cycles, std::deque<Replay>& replays) {
  std::int64_t started = 0;
  const auto start = [&](double room_at) {
    std::vector<WaveStart> waves;
    for (const WaveTrace& wave : group.waves) waves.push_back({&replays.emplace_back(wave, started)});
    const double dispatched = schedule.first_start + schedule.interval * static_cast<double>(started);
    unit.add_workgroup(started++, waves, static_cast<Cycle>(std::max(room_at, dispatched)));
  };
  while (started < schedule.room) start(0);
  std::vector<Cycle> ends;
  while (const std::optional<FinishedWorkgroup> finished = unit.run()) {
    ends.push_back(finished->end);
    for (std::size_t wave = 0; wave < group.waves.size(); ++wave) {
      replays[finished->id * group.waves.size() + wave].stamp(finished->end);
    }
    if (started < schedule.simulated) start(static_cast<double>(finished->end) + relaunch_cycles);
  }
  return ends;
}

}  // namespace

ClassTiming time_class(const Survey& survey, const WorkgroupClass& group, const TimedProgram& program,
                       const models::Device& device, double clock_mhz, bool record) {
  const models::Chip& chip = device.chip();
  const Schedule schedule = schedule_of(survey, group, device);
  MemoryShare memory(chip, device.resources().xcds, clock_mhz, survey.warm, schedule.sharers, group.reach);
  L1Port port(chip.l1, device.target(), memory, 0);
  ComputeUnit unit(program, port, {.record = record});
  std::deque<Replay> replays;
  const std::vector<Cycle> ends = run_workgroups(unit, group, schedule, chip.launch.relaunch_cycles, replays);

  std::vector<const Replay*> leads;
  for (std::size_t at = survey.lead_wave; at < replays.size(); at += group.waves.size())
    leads.push_back(&replays[at]);
  const WaveTrace& lead = group.waves[survey.lead_wave];
  const Stretch stretch = measure_stretch(lead, leads, schedule.room);
  const double skipped = in_skipped_iterations(lead, &Segment::ops);
  // A short sample of workgroups that starve each other can seem to outrun the matrix cores.
  double least_pace = 0;
  for (const WaveTrace& wave : group.waves) {
    least_pace += in_skipped_iterations(wave, &Segment::mfma_cycles) / isa::kSimds / std::max(skipped, 1.0);
  }

  const auto count = static_cast<double>(schedule.simulated);
  const double streamed = std::max(static_cast<double>(ends.back()), memory.drained());
  const double pace = std::max(stretch.overall.or_else((streamed - schedule.first_start) / count /
                                                       static_cast<double>(lead.ops.size())),
                               least_pace);
  const double cycles = streamed + stretch.cycles_elsewhere + count * skipped * pace;

  ClassTiming timing{.each = (cycles - schedule.first_start) / count,
                     .per_loop_instruction = pace,
                     .traffic = memory.traffic(group.executions),
                     .instructions = unit.instructions()};
  if (schedule.simulated < schedule.due) {
    // The unit is full until its last round begins to end. Of the rounds before, the later half has settled.
    const std::int64_t last = schedule.simulated - schedule.room;
    const std::int64_t settled = ceil_div<std::int64_t>(last / schedule.room, 2) * schedule.room;
    timing.per_loop_instruction = std::max(stretch.when_full.or_else(pace), least_pace);
    timing.each = static_cast<double>(ends[last] - ends[last - settled]) / static_cast<double>(settled) +
                  stretch.cycles_elsewhere / count + skipped * timing.per_loop_instruction;
  }
  timing.fixed = cycles - count * timing.each;
  if (record) {
    unit.take_record(timing.run);
    if (schedule.room > 1) {
      // A starved wave's own iterations say little of its fast-forwarded ones, which take all workgroups
      // about as long.
      for (traces::WaveRun& wave : timing.run.waves)
        scale_skips(wave, (cycles - streamed) / count * static_cast<double>(schedule.room));
      if (least_pace > 0) timing.run.skipped_mfma_utilization = least_pace / timing.per_loop_instruction;
    }
  }
  return timing;
}

}  // namespace wavesim::sim
