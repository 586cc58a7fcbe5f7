#include "sim/gpu/job_run.h"

#include <algorithm>
#include <cmath>

#include "sim/gpu/whole_run.h"

namespace wavesim::sim {

namespace {

/// A run stands for another clock if the cycles in which its matrix cores idle could change by less than this
/// share of all. A sample gets twice as much.
constexpr double kClockTolerance = 0.015;
/// Two runs stand for other clocks, as long as the line through them changes the cycles by less than this.
constexpr double kCycleTolerance = 0.005;
constexpr int kMostRuns = 5;

}  // namespace

JobRun::JobRun(const isa::Job& job, const models::Device& device, const models::Conditions& conditions,
               const GpuOptions& options)
    : conditions_(conditions),
      options_(options),
      launches_(prepare_job(job, device, conditions)),
      surveys_(survey_job(launches_, device, conditions, options.exact)) {}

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
  for (const LaunchClock& clock : settle_clocks(guess(device), device, conditions_))
    clocks.push_back(clock.mhz);
  for (std::size_t index = 0; index < near.size(); ++index) {
    timed[index].line.slope = near[index].line.slope;
    if (launches_[index]) clocks[index] = near[index].line.clock_mhz;
  }

  std::optional<Caches> caches;
  std::vector<char> settled(launches_.size());
  for (int run = 0; run < kMostRuns && std::ranges::count(settled, false) > 0; ++run) {
    // Hot buffers are where the job's previous run left them, so the first run only warms the caches.
    const bool warms = whole && hot && run == 0;
    if (whole && (!hot || run == 0))
      caches.emplace(device.chip(), device.resources().xcds, footprint_bytes());
    for (std::size_t index = 0; index < launches_.size(); ++index) {
      if (!launches_[index] || (settled[index] && !whole)) continue;
      const PreparedLaunch& launch = *launches_[index];
      if (!programs[index]) programs[index].emplace(*launch.launch.program, device.core());
      const double mhz = clocks[index];
      LaunchTiming timing =
          whole ? run_whole(launch, *programs[index], device, mhz, *caches, warms ? GpuOptions() : options_)
                : run_sample(launch, *surveys_[index], *programs[index], device, mhz, options_);
      if (whole) {
        for (L2Tags& l2 : caches->l2) l2.end_launch(writes_back_at_end(device, hot));
      }
      // Every launch starts with empty instruction caches, which all its first workgroups fill side by side.
      timing.cycles += timing.activity.code_lines * device.chip().launch.code_line_cycles;
      timing.extent.instructions += timed[index].timing.extent.instructions;
      const CycleLine before = timed[index].line;
      const bool has_slope =
          run > (whole && hot ? 1 : 0) && std::abs(mhz / before.clock_mhz - 1) > kClockTolerance / 4;
      timed[index].line =
          line_through(timing, device, mhz,
                       has_slope ? (timing.cycles - before.cycles) / (mhz - before.clock_mhz) : before.slope);
      timed[index].timing = std::move(timing);
    }

    const std::vector<LaunchClock> next = settle_clocks(timed, device, conditions_);
    for (std::size_t index = 0; index < launches_.size(); ++index) {
      const CycleLine& line = timed[index].line;
      const double mhz = next[index].mhz;
      const bool close = std::abs(mhz / line.clock_mhz - 1) * (1 - line.least / line.cycles) <=
                         (whole ? 1 : 2) * kClockTolerance;
      const bool on_line =
          run > (whole && hot ? 1 : 0) && std::abs(line.at(mhz) / line.cycles - 1) <= kCycleTolerance;
      settled[index] = !launches_[index] || (!warms && (!near.empty() || close || on_line));
      if (near.empty()) clocks[index] = mhz;
    }
  }
  return timed;
}

}  // namespace wavesim::sim
