#include "sim/gpu/job_run.h"

#include <algorithm>
#include <cmath>

#include "sim/gpu/whole_run.h"

namespace wavesim::sim {

namespace {

/// A run stands for another clock if its cycles could change by less than this
/// share. A sample gets twice as much.
constexpr double kClockTolerance = 0.015;
/// Two runs stand for other clocks, as long as the line through them changes the cycles by less than this.
constexpr double kCycleTolerance = 0.005;
constexpr int kMostRuns = 4;

/// A run that `repeats` an earlier one at another clock shows how the cycles grow with the clock.
void add_run(TimedLaunch& timed, LaunchTiming timing, const models::Device& device, double mhz,
             bool repeats) {
  const CycleLine& before = timed.line;
  const bool has_slope = repeats && std::abs(mhz / before.clock_mhz - 1) > kClockTolerance / 4;
  timed.line =
      line_through(timing, device, mhz,
                   has_slope ? (timing.cycles - before.cycles) / (mhz - before.clock_mhz) : before.slope);
  timing.extent.instructions += timed.timing.extent.instructions;
  timed.timing = std::move(timing);
}

/// Only the cycles in which the matrix cores idle can change with the clock, but behind a busy link they all
/// may.
bool stands_for(const CycleLine& line, double mhz, bool whole, bool has_slope) {
  constexpr double kBusyLink = 0.7;
  const double idle = 1 - line.least / line.cycles, step = std::abs(mhz / line.clock_mhz - 1);
  const bool link_bound = line.least_us * line.clock_mhz > kBusyLink * line.cycles;
  const double possible = link_bound ? std::min(step, idle) : step * idle;
  const double expected = std::abs(line.at(mhz) / line.cycles - 1);
  return std::max(possible, expected) <= (whole ? 1 : 2) * kClockTolerance ||
         (has_slope && expected <= kCycleTolerance);
}

}  // namespace

JobRun::JobRun(const isa::Job& job, const models::Device& device, const models::Conditions& conditions,
               const GpuOptions& options)
    : conditions_(conditions),
      options_(options),
      launches_(prepare_job(job, device, conditions)),
      surveys_(survey_job(launches_, device, conditions, options)) {}

/// A good guess of the clocks saves runs. A job that runs whole starts from the peak clock.
std::vector<TimedLaunch> JobRun::guess(const models::Device& device) const {
  std::vector<TimedLaunch> guessed(launches_.size());
  for (std::size_t index = 0; index < surveys_.size(); ++index) {
    if (!surveys_[index]) continue;
    guessed[index].timing = guess_timing(*launches_[index], *surveys_[index], device);
    guessed[index].line = {device.chip().peak_mhz, guessed[index].timing.cycles};
  }
  return guessed;
}

/// The launches share the job's buffers, and its scratch memory.
double JobRun::footprint_bytes() const {
  double most = 0;
  for (const auto& launch : launches_) {
    if (launch) most = std::max(most, launch->memory.bytes() + scratch_bytes(*launch));
  }
  return most;
}

LaunchTiming JobRun::run_launch(std::size_t index, const TimedProgram& program, const models::Device& device,
                                double clock_mhz, Caches* caches, const GpuOptions& options) const {
  const PreparedLaunch& launch = *launches_[index];
  LaunchTiming timing;
  if (caches == nullptr) {
    timing = run_sample(launch, *surveys_[index], program, device, clock_mhz, options);
  } else {
    timing = run_whole(launch, program, device, clock_mhz, *caches, options);
    for (L2Tags& l2 : caches->l2) l2.end_launch(l2_keeps(device, !conditions_.rotating));
  }
  // Every launch starts with empty instruction caches, which all its first workgroups fill side by side.
  timing.cycles += timing.activity.code_lines * device.chip().launch.code_line_cycles;
  return timing;
}

std::vector<TimedLaunch> JobRun::time(const models::Device& device, std::span<const TimedLaunch> near) const {
  const bool whole = surveys_.empty(), hot = !conditions_.rotating;
  std::vector<std::optional<TimedProgram>> programs(launches_.size());
  std::vector<TimedLaunch> timed(launches_.size());
  std::vector<LaunchClock> clocks = settle_clocks(guess(device), device, conditions_);
  for (std::size_t index = 0; index < launches_.size(); ++index) {
    if (!launches_[index]) continue;
    programs[index].emplace(*launches_[index]->launch.program, device.core());
    if (near.empty()) continue;
    timed[index].line.slope = near[index].line.slope;
    clocks[index].mhz = near[index].line.clock_mhz;
  }

  // Hot buffers are where the job's previous run left them, so a first run only warms the caches.
  const int first_run = whole && hot ? -1 : 0;
  std::optional<Caches> caches;
  std::vector<char> settled(launches_.size());
  for (int run = first_run; run < kMostRuns && std::ranges::count(settled, false) > 0; ++run) {
    if (whole && (!hot || run < 0)) caches.emplace(device.chip(), device.resources().xcds, footprint_bytes());
    for (std::size_t index = 0; index < launches_.size(); ++index) {
      if (!launches_[index] || (settled[index] && !whole)) continue;
      const double mhz = clocks[index].mhz;
      add_run(timed[index],
              run_launch(index, *programs[index], device, mhz, whole ? &*caches : nullptr,
                         run < 0 ? GpuOptions() : options_),
              device, mhz, run > 0);
    }
    if (near.empty()) clocks = settle_clocks(timed, device, conditions_);
    for (std::size_t index = 0; index < launches_.size() && run >= 0; ++index)
      settled[index] = !launches_[index] || stands_for(timed[index].line, clocks[index].mhz, whole, run > 0);
  }
  return timed;
}

}  // namespace wavesim::sim
