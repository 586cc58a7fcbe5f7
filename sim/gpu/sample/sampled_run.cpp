#include "sim/gpu/sample/sampled_run.h"

#include <algorithm>
#include <cmath>

#include "sim/gpu/chip_run.h"
#include "sim/gpu/sample/loop_skipper.h"
#include "sim/gpu/sample/rough_dispatch.h"

namespace wavesim::sim {

namespace {

/// A sample that does not settle grows by this factor.
constexpr double kGrowth = 4;
/// Whole runs show compute units in step for the first rounds, and a workgroup's length apart some rounds
/// later.
constexpr double kRoundsInStep = 4, kRoundsToDrift = 32;
/// The halves of the middle may differ by so much that the launch's cycles would by this share.
constexpr double kSettledRounds = 0.03;

/// The flags of workgroups that do not run cannot be seen. So a flag keeps its first value while a workgroup
/// of the sample has yet to raise one, and is unknown after that, which ends a wait.
class SampledFlags final : public Memory {
 public:
  explicit SampledFlags(const JobMemory& memory) : first_(flags_at_start(memory)) {}

  void read(std::uint64_t address, int bytes, Datum& datum) override {
    datum = {};
    if (held_) first_.read(address, bytes, datum);
  }
  void write(std::uint64_t /*address*/, int /*bytes*/, const Datum& /*datum*/) override {}

  void watch(XcdRun& run, const Census& census) {
    held_ = false;
    run.for_each_resident([&](XcdRun::Place& place) {
      bool pending = census.of(place.id).raised >= 0;
      for (int index = 0; index < place.workgroup.waves() && pending; ++index) {
        const Signals& signals = place.workgroup.timed_wave(index).signals;
        pending = signals.raised < 0 && signals.awaited < 0;
      }
      held_ = held_ || pending;
    });
  }

 private:
  JobMemory first_;
  bool held_ = true;
};

/// The time and the work done when a member was dispatched.
struct Milestone {
  double cycle = 0, busy = 0;

  double pace_since(const Milestone& earlier) const {
    return (cycle - earlier.cycle) / (busy - earlier.busy);
  }
};

/// The Infinity Cache was fed by all XCDs, so what passes it needs no weight.
void weigh(Traffic& traffic, double xcd_weight) {
  for (const Level level : {Level::l1, Level::l2, Level::fabric})
    traffic[level] = {traffic[level].read * xcd_weight, traffic[level].written * xcd_weight};
  const Traffic::Bytes& most = traffic[Level::fabric];
  traffic[Level::hbm] = {std::min(traffic[Level::hbm].read, most.read),
                         std::min(traffic[Level::hbm].written, most.written)};
}

struct SampleResult {
  LaunchTiming timing;
  bool settled = true;
};

SampleResult time_members(const PreparedLaunch& launch, const Survey& survey, const Sample& sample,
                          double budget, const TimedProgram& program, const models::Device& device,
                          double clock_mhz, bool record) {
  const Census& census = survey.census;
  JobMemory data = launch.memory;
  SampledFlags flags(launch.memory);
  SkippedTime skipped;
  const Dispatch dispatch =
      launch.dispatch(data, {.flags = &flags, .skipped = &skipped, .record_lds_accesses = record});
  const RunSetup setup{launch, dispatch, program, device, true, record ? sample.last_unit : -1};
  const models::Chip& chip = device.chip();
  std::optional<L2Tags> tags;
  if (survey.whole_xcd) tags.emplace(chip.l2.bytes / chip.l1.line_bytes, chip);
  MemorySystem memory(device.chip(), device.resources().xcds, clock_mhz, survey.reach.by_instruction,
                      tags ? &*tags : nullptr);
  std::deque<XcdRun> xcds;
  XcdRun& run = xcds.emplace_back(
      setup, memory.xcd(0), Assignment{sample.units, std::ssize(sample.members), [&](std::int64_t turn) {
                                         return sample.members[turn].workgroup;
                                       }});

  std::vector<Milestone> milestones(sample.members.size() + 1);  // by member
  std::size_t ended = 0;
  double busy = 0;
  memory.xcd(0).crowd = sample.members.front().crowd;
  run.on_finish = [&](const FinishedWorkgroup& finished) {
    busy += census.busy_of(finished.id);
    milestones[run.started()] = {static_cast<double>(finished.end) + skipped.cycles, busy};
    if (++ended == sample.members.size()) return;
    const auto& [workgroup, crowd] = sample.members[ended];
    memory.xcd(0).crowd = crowd;
    const double round =
        static_cast<double>(workgroup) / device.resources().compute_units / launch.occupancy.workgroups;
    const double drift =
        std::clamp((round - kRoundsInStep) / kRoundsToDrift, 0.0, 1.0) * (1 - 1 / crowd.on_xcd);
    memory.spread_crowd(drift * static_cast<double>(finished.end - finished.begin));
  };
  LoopSkipper skipper(run, *launch.executable, skipped, budget);
  run_to_end(setup, xcds, memory, [&](Cycle now) {
    if (census.waits) flags.watch(run, census);
    if (!tags) skipper.watch(now);
  });

  SampleResult result{timing_of(setup, xcds, memory, census.visits)};
  LaunchTiming& timing = result.timing;
  timing.cycles += skipped.cycles;
  const auto xcds_in_use =
      static_cast<double>(std::min<std::int64_t>(device.resources().xcds, launch.workgroups));
  timing.occupied = tags && census.even ? timing.occupied * xcds_in_use / census.xcd_load : sample.occupied;
  timing.traffic.hottest_line_requests = timing.traffic.atomic_requests * survey.hottest_line_share;
  weigh(timing.traffic, survey.xcd_weight);
  for (Traffic& traffic : timing.by_buffer) weigh(traffic, survey.xcd_weight);
  if (skipped.mfma_cycles > 0) {
    timing.run.skipped_mfma_utilization =
        skipped.mfma_cycles / skipped.cycles / static_cast<double>(isa::kSimds * sample.units.size());
  }
  if (sample.middle_end > 0) {
    const Milestone &first = milestones[sample.middle_begin], &last = milestones[sample.middle_end];
    const Milestone& half = milestones[(sample.middle_begin + sample.middle_end) / 2];
    timing.cycles += sample.left_out * last.pace_since(first);
    result.settled = std::abs(last.pace_since(half) - half.pace_since(first)) * sample.left_out <
                     kSettledRounds * timing.cycles;
  }
  // A short sample can hide in the caches' write buffers what the whole launch cannot, and a measured pace
  // can be a little too fast.
  const double matrix = timing.activity.mfma_cycles() / (device.resources().compute_units * isa::kSimds);
  const auto [l1, l2, fabric, hbm] = busy_cycles(timing.traffic, device, clock_mhz);
  const double floor =
      device.chip().launch.start_cycles + std::max({matrix, l1, l2, fabric, hbm - memory.write_slack(),
                                                    atomic_cycles(timing.traffic, chip, clock_mhz)});
  timing.cycles = std::max(timing.cycles, floor);
  return result;
}

}  // namespace

LaunchTiming run_sample(const PreparedLaunch& launch, const Survey& survey, const TimedProgram& program,
                        const models::Device& device, double clock_mhz, const GpuOptions& options) {
  SampleResult result =
      time_members(launch, survey, survey.sample, survey.budget, program, device, clock_mhz, options.record);
  for (double budget = survey.budget; !result.settled;) {
    const std::int64_t spent = result.timing.extent.instructions;
    budget = kGrowth * std::max(budget, static_cast<double>(spent));
    if (budget > kMostBudget) break;
    result = time_members(launch, survey, choose_sample(launch, survey.census, device.resources(), budget),
                          budget, program, device, clock_mhz, options.record);
    result.timing.extent.instructions += spent;
  }
  if (options.record && options.spans)
    result.timing.spans = rough_spans(launch, survey.census, device.resources(), result.timing.cycles);
  return std::move(result.timing);
}

}  // namespace wavesim::sim
