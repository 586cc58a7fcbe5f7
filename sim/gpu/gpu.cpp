#include "sim/gpu/gpu.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "sim/exec/walks/steering.h"
#include "sim/gpu/job_run.h"
#include "sim/gpu/launch_result.h"
#include "traces/activity.h"

namespace wavesim::sim {

namespace {

std::vector<std::string> assumptions_of(const JobRun& job, std::span<const TimedLaunch> timed) {
  ExecutionNotes notes;
  for (std::size_t index = 0; index < timed.size(); ++index) {
    const PreparedLaunch* launch = job.launch(index);
    if (launch == nullptr) continue;
    notes.merge({timed[index].timing.notes.assumptions});
    if (launch->seeded.none()) continue;
    notes.merge({{fmt::format("Branches follow {} in {}, for want of `data`.",
                              job.conditions().zero_data ? "zeros" : "random values",
                              buffer_names(launch->memory.buffers(), launch->seeded))}});
  }
  return std::move(notes.assumptions);
}

/// Adds what passes between the kernels, and what the timer reads beyond that.
void add_launch_costs(GpuResult& result, int launches, models::Conditions::Timer timer,
                      const models::LaunchCosts& costs) {
  result.launch_us = launches * costs.gap_us;
  if (timer == models::Conditions::Timer::events) {
    result.timer_us = costs.events_us + costs.events_gap_us * std::max(launches - 1, 0);
  } else if (timer == models::Conditions::Timer::kernel && launches > 0) {
    result.launch_us -= costs.gap_us;
    result.timer_us = costs.profiler_us;
  }
  result.time_us += result.launch_us + result.timer_us;
}

/// The record is of a nearby clock, so its skipped iterations give way where a
/// wave would outlive the launch.
void fit_skips(traces::Run& run, double launch_cycles) {
  for (traces::WaveRun& wave : run.waves) {
    const double room = std::max(launch_cycles - static_cast<double>(wave.end - wave.begin), 0.0);
    if (skipped_cycles(wave) > room) scale_skips(wave, room);
  }
}

/// The result of a whole job, without the records of its launches.
GpuResult result_of(const JobRun& job, std::span<const TimedLaunch> timed, const models::Device& device) {
  const models::Conditions& conditions = job.conditions();
  const std::vector<LaunchClock> clocks = settle_clocks(timed, device, conditions);
  GpuResult result{.assumptions = assumptions_of(job, timed)};
  int launched = 0;
  for (std::size_t index = 0; index < timed.size(); ++index) {
    if (job.launch(index) == nullptr) {
      result.launches.push_back(
          {.clock_mhz = clocks[index].mhz, .bound = Bound::launch, .extent = {.whole = true}});
      continue;
    }
    ++launched;
    const LaunchResult& launch = result.launches.emplace_back(
        result_of(*job.launch(index), timed[index], clocks[index], device, conditions));
    result.time_us += launch.time_us;
    result.cycles += launch.cycles;
    result.instructions += launch.instructions;
    result.simulated_instructions += launch.extent.instructions;
  }
  result.clock_mhz =
      launched > 0 ? result.cycles / result.time_us : conditions.clock_mhz.value_or(device.chip().peak_mhz);
  add_launch_costs(result, launched, conditions.timer, device.chip().launch);
  return result;
}

}  // namespace

std::size_t GpuResult::main_launch() const {
  return std::ranges::max_element(launches, {}, &LaunchResult::time_us) - launches.begin();
}

bool changes_cycles(const models::Parameter& parameter) {
  return !parameter.path.starts_with("power.") && parameter.unit != "us";
}

struct SurveyedJob::Data {
  JobRun job;
};

struct TimedJob::Data {
  std::shared_ptr<const SurveyedJob::Data> surveyed;
  std::vector<TimedLaunch> launches;
};

SurveyedJob::SurveyedJob(const isa::Job& job, const models::Device& device,
                         const models::Conditions& conditions)
    : data_(std::make_shared<const Data>(Data{JobRun(job, device, conditions, kTrustingSamples)})) {}

TimedJob SurveyedJob::time(const models::Device& device, const TimedJob* near) const {
  std::span<const TimedLaunch> near_launches;
  if (near != nullptr) near_launches = near->data_->launches;
  TimedJob timed;
  timed.data_ =
      std::make_shared<const TimedJob::Data>(TimedJob::Data{data_, data_->job.time(device, near_launches)});
  return timed;
}

GpuResult TimedJob::result(const models::Device& device) const {
  return result_of(data_->surveyed->job, data_->launches, device);
}

GpuResult simulate_job(const isa::Job& job, const models::Device& device,
                       const models::Conditions& conditions, const GpuOptions& options) {
  const JobRun run(job, device, conditions, options);
  std::vector<TimedLaunch> timed = run.time(device);
  GpuResult result = result_of(run, timed, device);
  for (std::size_t index = 0; index < timed.size(); ++index) {
    if (run.launch(index) == nullptr) continue;
    LaunchTiming& timing = timed[index].timing;
    LaunchResult& launch = result.launches[index];
    launch.run = std::move(timing.run);
    fit_skips(launch.run, launch.cycles);
    launch.run.program = job.launches[index].program;
    launch.run.lds_accesses = std::move(timing.notes.lds_accesses);
    launch.spans = std::move(timing.spans);
  }
  return result;
}

}  // namespace wavesim::sim
