#include "sim/gpu/job_run.h"

#include <algorithm>
#include <cmath>

#include "sim/exec/executable.h"
#include "sim/gpu/sample/reach.h"
#include "sim/gpu/whole_run.h"
#include "support/error.h"
#include "traces/activity.h"

namespace wavesim::sim {

namespace {

/// A job of up to this many wave instructions runs whole in either mode, and none above the second does.
constexpr double kSmallJob = 150'000, kLargestWholeJob = 2e10;
/// A run stands for another clock if the cycles in which its matrix cores idle could change by less than this
/// share of all.
constexpr double kClockTolerance = 0.015;
/// Two runs stand for other clocks, as long as the line through them changes the cycles by less than this.
constexpr double kCycleTolerance = 0.005;
constexpr int kMostRuns = 5;
/// The share of cycles in which the busiest unit is first taken to work.
constexpr double kGuessedUtilization = 0.8;

/// What a launch would do if it kept its busiest unit nearly full.
LaunchTiming guessed_timing(const PreparedLaunch& launch, const Survey& survey, const models::Device& device) {
  LaunchTiming guess{.occupied = survey.sample.occupied, .activity = activity_of(launch, survey.census.visits)};
  const isa::Program& program = *launch.launch.program;
  for (std::size_t at = 0; at < survey.reach.size(); ++at) {
    if (program.instructions[at].unit() != isa::Unit::vmem) continue;
    const double executions = survey.census.visits[launch.executable->flow.block_of[at]];
    const auto& [fabric, hbm, hot_spot] = survey.reach[at];
    const double bytes = program.instructions[at].opcode->lane_bytes * isa::kLanes;
    guess.traffic.add({{{{}, {bytes / 2, 0}, {fabric.read_bytes, fabric.written_bytes}, {hbm.read_bytes, hbm.written_bytes}}}},
                      executions);
  }
  const double simds = device.resources().compute_units * isa::kSimds * guess.occupied;
  guess.cycles = std::max({guess.activity.mfma_cycles() / simds,
                           guess.activity.instructions * traces::kSlot / simds / launch.occupancy.waves_per_simd,
                           std::ranges::max(busy_cycles(guess.traffic, device, device.chip().peak_mhz))}) /
                 kGuessedUtilization;
  return guess;
}

}  // namespace

JobRun::JobRun(const isa::Job& job, const models::Device& device, const models::Conditions& conditions,
               const GpuOptions& options)
    : conditions_(conditions), options_(options), launches_(prepare_job(job, device, conditions)) {
  survey(device);
}

/// For --exact the census only tells whether the job is too long to run.
void JobRun::survey(const models::Device& device) {
  std::vector<FedLaunch> fed;
  double instructions = 0;
  bool depends_on_order = false;
  surveys_.resize(launches_.size());
  for (std::size_t index = 0; index < launches_.size(); ++index) {
    if (!launches_[index]) continue;
    const Survey& survey = surveys_[index].emplace(*launches_[index], device.resources());
    fed.push_back({launch(index), &survey.census, survey.sample.xcd});
    instructions += survey.census.instructions;
    depends_on_order |= survey.census.chained || launches_[index]->reads_own_stores;
  }
  if (options_.exact || depends_on_order || instructions <= kSmallJob) {
    if (instructions > kLargestWholeJob) {
      fail("the job runs about {:.2g} instructions, and {} stops at {:.2g}; {}shrink the problem", instructions,
           options_.exact ? "--exact" : "one whose workgroups depend on each other runs whole, which",
           kLargestWholeJob, options_.exact ? "leave it out, or " : "");
    }
    surveys_.clear();
    return;
  }
  std::vector<std::vector<Reach>> reach = find_reach(fed, device, conditions_);
  auto next = reach.begin();
  for (std::optional<Survey>& survey : surveys_) {
    if (survey) survey->reach = std::move(*next++);
  }
}

/// A good guess of the clocks saves runs. A job that runs whole starts from the peak clock.
std::vector<TimedLaunch> JobRun::guess(const models::Device& device) const {
  std::vector<TimedLaunch> guessed(launches_.size());
  for (std::size_t index = 0; index < surveys_.size(); ++index) {
    if (!surveys_[index]) continue;
    guessed[index].timing = guessed_timing(*launches_[index], *surveys_[index], device);
    guessed[index].line = {device.chip().peak_mhz, guessed[index].timing.cycles};
  }
  return guessed;
}

/// Accesses at unknown addresses go to lines beyond the buffers, and may need any room.
double JobRun::footprint_bytes() const {
  double buffers = 0, scratch = 0;
  for (const auto& launch : launches_) {
    if (!launch) continue;
    scratch = std::max(scratch, scratch_bytes(*launch));
    buffers = 0;
    for (const isa::Buffer& buffer : launch->memory.buffers()) buffers += static_cast<double>(buffer.bytes);
  }
  return buffers + scratch;
}

std::vector<TimedLaunch> JobRun::time(const models::Device& device, std::span<const TimedLaunch> near) const {
  const bool whole = surveys_.empty(), hot = !conditions_.rotating;
  std::vector<std::optional<TimedProgram>> programs(launches_.size());
  std::vector<TimedLaunch> timed(launches_.size());
  std::vector<double> clocks;
  for (const LaunchClock& clock : settle_clocks(guess(device), device, conditions_)) clocks.push_back(clock.mhz);
  for (std::size_t index = 0; index < near.size(); ++index) {
    timed[index].line.slope = near[index].line.slope;
    if (launches_[index]) clocks[index] = near[index].line.clock_mhz;
  }

  std::optional<Caches> caches;
  std::vector<char> settled(launches_.size());
  for (int run = 0; run < kMostRuns && std::ranges::count(settled, false) > 0; ++run) {
    // Hot buffers are where the job's previous run left them, so the first run only warms the caches.
    const bool warms = whole && hot && run == 0;
    if (whole && (!hot || run == 0)) caches.emplace(device.chip(), device.resources().xcds, footprint_bytes());
    for (std::size_t index = 0; index < launches_.size(); ++index) {
      if (!launches_[index] || (settled[index] && !whole)) continue;
      const PreparedLaunch& launch = *launches_[index];
      if (!programs[index]) programs[index].emplace(*launch.launch.program, device.core());
      const double mhz = clocks[index];
      LaunchTiming timing = whole ? run_whole(launch, *programs[index], device, mhz, *caches, warms ? GpuOptions() : options_)
                                  : run_sample(launch, *surveys_[index], *programs[index], device, mhz, options_);
      if (whole) {
        for (L2Tags& l2 : caches->l2) l2.end_launch(writes_back_at_end(device, hot));
      }
      // Every launch starts with empty instruction caches, which all its first workgroups fill side by side.
      timing.cycles += timing.activity.code_lines * device.chip().launch.code_line_cycles;
      timing.extent.instructions += timed[index].timing.extent.instructions;
      const CycleLine before = timed[index].line;
      const bool has_slope = run > (whole && hot ? 1 : 0) && std::abs(mhz / before.clock_mhz - 1) > kClockTolerance / 4;
      timed[index].line = line_through(timing, device, mhz,
                                       has_slope ? (timing.cycles - before.cycles) / (mhz - before.clock_mhz) : before.slope);
      timed[index].timing = std::move(timing);
    }

    const std::vector<LaunchClock> next = settle_clocks(timed, device, conditions_);
    for (std::size_t index = 0; index < launches_.size(); ++index) {
      const CycleLine& line = timed[index].line;
      const double mhz = next[index].mhz;
      const bool close = std::abs(mhz / line.clock_mhz - 1) * (1 - line.least / line.cycles) <= kClockTolerance;
      const bool on_line = run > (whole && hot ? 1 : 0) && std::abs(line.at(mhz) / line.cycles - 1) <= kCycleTolerance;
      settled[index] = !launches_[index] || (!warms && (!near.empty() || close || on_line));
      if (near.empty()) clocks[index] = mhz;
    }
  }
  return timed;
}

}  // namespace wavesim::sim
