#include "sim/gpu/gpu.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "models/chip.h"
#include "models/clock.h"
#include "sim/gpu/launch_timing.h"
#include "support/error.h"
#include "traces/activity.h"

namespace wavesim::sim {

namespace {

/// A run at one clock stands for clocks this close to it.
constexpr double kClockTolerance = 0.02;
/// Two runs stand for other clocks, as long as the line through them changes the cycles by less than this.
constexpr double kCycleTolerance = 0.005;
constexpr int kMostRuns = 5;
/// The share of cycles in which the busiest unit is first taken to work.
constexpr double kGuessedUtilization = 0.8;
/// A unit busier than this bounds the launch.
constexpr double kSaturated = 0.7;
/// The clock and the cycles depend on each other, and this many fixed-point steps settle both.
constexpr int kClockSteps = 8;
constexpr double kPicojoule = 1e-12;

/// One launch under one set of conditions.
struct Case {
  const Survey& survey;
  const models::Device& device;
  const models::Conditions& conditions;

  double simds() const { return device.resources().compute_units * isa::kSimds; }
};

models::Load load_of(const Case& run, const LaunchTiming& timing, double cycles) {
  const models::Chip& chip = run.device.chip();
  const models::Power& power = chip.power;
  const Activity& activity = run.survey.activity;
  const auto bytes = [&](Level level) { return timing.traffic[level].read + timing.traffic[level].written; };
  double core = activity.valu_instructions * power.valu_pj + activity.lds_cycles * power.lds_pj +
                bytes(Level::l2) * power.l2_pj;
  for (const auto& [mfma, count] : activity.mfmas) core += count * models::mfma_picojoules(power, *mfma);
  const double base = cycles * timing.occupied * run.device.resources().compute_units * power.cycle_pj;
  const double outer = bytes(Level::fabric) * power.fabric_pj + bytes(Level::hbm) * power.hbm_pj;
  const bool events = run.conditions.timer == models::Conditions::Timer::events;
  return {{base * kPicojoule, core * kPicojoule, outer * kPicojoule},
          cycles,
          chip.launch.gap_us + (events ? chip.launch.events_us : 0),
          run.conditions.zero_data};
}

/// Every launch starts with empty instruction caches, which all its first workgroups fill side by side.
LaunchTiming with_cold_code(const Case& run, LaunchTiming timing) {
  timing.cycles += run.survey.code_lines * run.device.chip().launch.code_line_cycles;
  return timing;
}

/// Cycles grow with the clock, as far as the launch waits for memory outside the shaders' clock domain.
struct CycleLine {
  double clock_mhz = 0, cycles = 0, slope = 0;
  double least = 0;     ///< the cycles that the matrix cores need at any clock
  double least_us = 0;  ///< the time that the fabric and the HBM need at any clock

  double at(double other_mhz) const {
    return std::max({cycles + slope * (other_mhz - clock_mhz), least, least_us * other_mhz});
  }
};

CycleLine line_through(const Case& run, const LaunchTiming& timing, double clock_mhz, double slope) {
  const auto [l1, l2, fabric, hbm] = busy_cycles(timing.traffic, run.device, clock_mhz);
  return {clock_mhz, timing.cycles, std::clamp(slope, 0.0, timing.cycles / clock_mhz),
          std::min(run.survey.activity.mfma_cycles() / run.simds() / timing.occupied, timing.cycles),
          std::max(fabric, hbm) / clock_mhz};
}

double sustainable_clock(const Case& run, const LaunchTiming& timing, const CycleLine& line) {
  double clock_mhz = line.clock_mhz;
  for (int step = 0; step < (line.slope > 0 ? kClockSteps : 1); ++step) {
    clock_mhz = models::sustained_clock_mhz(run.device.chip(), load_of(run, timing, line.at(clock_mhz)));
  }
  return clock_mhz;
}

double settled_clock(const Case& run, const LaunchTiming& timing, const CycleLine& line) {
  return run.conditions.clock_mhz ? *run.conditions.clock_mhz : sustainable_clock(run, timing, line);
}

/// The clock if the launch kept its busiest unit nearly full. A good guess saves runs of the sample.
double guess_clock(const Case& run) {
  const Survey& survey = run.survey;
  LaunchTiming guess{.occupied = 1};
  for (const WorkgroupClass& group : survey.classes) {
    for (std::size_t at = 0; at < group.reach.size(); ++at) {
      const double executions = group.executions[at] * group.data_share;
      guess.traffic[Level::l2].read += executions * group.reach[at].new_bytes;
      guess.traffic[Level::fabric].read += executions * group.reach[at].fabric_bytes;
      guess.traffic[Level::hbm].read += executions * group.reach[at].hbm_bytes;
    }
  }
  const double peak_mhz = run.device.chip().peak_mhz;
  const double busiest =
      std::max({survey.activity.mfma_cycles() / run.simds(),
                survey.activity.instructions * traces::kSlot / run.simds() / survey.occupancy.waves_per_simd,
                std::ranges::max(busy_cycles(guess.traffic, run.device, peak_mhz))});
  return settled_clock(run, guess, {peak_mhz, busiest / kGuessedUtilization});
}

/// A launch's last run, and how its cycles would differ at other clocks.
struct TimedLaunch {
  LaunchTiming timing;
  CycleLine line;
};

/// The clock follows from the launch's power, and its cycles from the clock.
TimedLaunch settle(const Case& run, const std::vector<isa::Buffer>& buffers, const GpuOptions& options,
                   const CycleLine* near) {
  const TimedProgram program(*run.survey.launch.program, run.device.core());
  const GpuOptions sample_options = options.exact ? GpuOptions{} : options;
  CycleLine line = near != nullptr ? *near : CycleLine{guess_clock(run)};
  const auto sample_at = [&](double clock_mhz) {
    return with_cold_code(run, time_sample(run.survey, program, run.device, clock_mhz, sample_options));
  };
  LaunchTiming timing = sample_at(line.clock_mhz);
  line = line_through(run, timing, line.clock_mhz, line.slope);
  double clock_mhz = settled_clock(run, timing, line);

  bool settled = near != nullptr || std::abs(clock_mhz / line.clock_mhz - 1) <= kClockTolerance;
  for (int runs = 1; !settled && runs < kMostRuns; ++runs) {
    const std::int64_t instructions = timing.instructions;
    timing = sample_at(clock_mhz);
    timing.instructions += instructions;
    line = line_through(run, timing, clock_mhz, (timing.cycles - line.cycles) / (clock_mhz - line.clock_mhz));
    clock_mhz = settled_clock(run, timing, line);
    settled = std::abs(line.at(clock_mhz) / line.cycles - 1) <= kCycleTolerance;
  }
  if (options.exact) {
    timing = with_cold_code(
        run, time_exactly(run.survey, buffers, program, run.device, clock_mhz, line.cycles, options));
    line = line_through(run, timing, clock_mhz, line.slope);
  }
  return {std::move(timing), line};
}

std::vector<LevelTraffic> levels_of(const Case& run, const Traffic& traffic, const LaunchResult& result) {
  constexpr std::array<std::string_view, kLevels> kNames = {"L1", "L2", "Infinity Cache", "HBM"};
  const std::array<double, kLevels> busy = busy_cycles(traffic, run.device, result.clock_mhz);
  std::vector<LevelTraffic> levels;
  for (int level = 0; level < kLevels; ++level) {
    if (static_cast<Level>(level) == Level::fabric && run.device.chip().mall_mib == 0) continue;
    const auto [read, written] = traffic.levels[level];
    LevelTraffic& row =
        levels.emplace_back(LevelTraffic{.name = kNames[level],
                                         .read_bytes = read,
                                         .written_bytes = written,
                                         .gb_per_s = (read + written) / result.time_us / 1000,
                                         .utilization = std::min(busy[level] / result.cycles, 1.0)});
    if (level + 1 < kLevels && read > 0)
      row.hit_rate = std::max(1 - traffic.levels[level + 1].read / read, 0.0);
  }
  return levels;
}

Bound bound_of(const Case& run, const Traffic& traffic, const LaunchResult& result) {
  const models::Chip& chip = run.device.chip();
  if (result.time_us < chip.launch.gap_us + chip.launch.start_cycles / result.clock_mhz * 2)
    return Bound::launch;
  const Activity& activity = run.survey.activity;
  const auto [l1, l2, fabric, hbm] = busy_cycles(traffic, run.device, result.clock_mhz);
  const double in_use = 1 - result.tail_share;
  const double waves =
      std::min(result.occupancy.waves_per_simd,
               static_cast<double>(result.workgroups) * run.survey.launch.waves() / run.simds() / in_use);
  const std::pair<double, Bound> units[] = {
      {activity.mfma_cycles() / run.simds(), Bound::matrix_cores},
      {activity.lds_cycles / run.device.resources().compute_units, Bound::lds},
      {std::max(activity.instructions / waves, activity.valu_instructions) * traces::kSlot / run.simds() *
           kSaturated,
       Bound::issue}};
  const std::pair<double, Bound> levels[] = {{l1, Bound::l1},
                                             {l2, Bound::l2},
                                             {fabric, chip.mall_mib > 0 ? Bound::fabric : Bound::hbm},
                                             {hbm, Bound::hbm}};
  const std::pair<double, Bound> unit = std::ranges::max(units);
  const auto [cycles, bound] = std::max(unit, std::ranges::max(levels));
  // A lowered clock is the bound only of matrix cores that are busy in most of its cycles.
  const Bound saturated = bound == Bound::matrix_cores && result.power_limited ? Bound::power : bound;
  if (cycles > kSaturated * result.cycles) return saturated;
  if (in_use < kSaturated) return Bound::parallelism;
  if (cycles > kSaturated * in_use * result.cycles) return saturated;
  // A memory level with room to spare would carry more, if more loads were in flight.
  return unit.first > kSaturated * kSaturated * result.cycles ? unit.second : Bound::latency;
}

LaunchResult result_of(const Case& run, const TimedLaunch& timed) {
  const Survey& survey = run.survey;
  const models::Chip& chip = run.device.chip();
  const LaunchTiming& timing = timed.timing;
  const double sustainable_mhz = sustainable_clock(run, timing, timed.line);
  const double clock_mhz = run.conditions.clock_mhz.value_or(sustainable_mhz);
  const double cycles = timed.line.at(clock_mhz);
  LaunchResult result{.cycles = cycles,
                      .clock_mhz = clock_mhz,
                      .sustainable_mhz = sustainable_mhz,
                      .watts = models::watts_at(chip, load_of(run, timing, cycles), clock_mhz),
                      .power_limited = !run.conditions.clock_mhz && clock_mhz < chip.peak_mhz,
                      .time_us = cycles / clock_mhz,
                      .mfma_utilization = survey.activity.mfma_cycles() / run.simds() / cycles,
                      .occupancy = survey.occupancy,
                      .workgroups = survey.workgroups,
                      .rounds = static_cast<double>(survey.workgroups) /
                                (survey.occupancy.workgroups * run.device.resources().compute_units),
                      .tail_share = std::max(1 - timing.occupied, 0.0)};
  result.levels = levels_of(run, timing.traffic, result);
  result.bound = bound_of(run, timing.traffic, result);
  return result;
}

/// A job with a survey of each launch.
struct Surveys {
  std::vector<isa::Buffer> buffers;
  models::Conditions conditions;
  GpuOptions options;
  std::vector<std::unique_ptr<const Survey>> launches;  ///< null for an empty grid
};

Surveys survey_job(const isa::Job& job, const models::Device& device, const models::Conditions& conditions,
                   const GpuOptions& options) {
  Surveys surveys{job.buffers, conditions, options};
  for (const isa::Launch& launch : job.launches) {
    if (launch.program->target != device.target()) {
      fail("{} is code for {}, but {} is {}; choose a device of that target", launch.program->name,
           isa::name(launch.program->target), device.name(), isa::name(device.target()));
    }
    // What one launch leaves in the caches is there for the next, even in fresh buffers.
    const bool cold = conditions.rotating && surveys.launches.empty();
    surveys.launches.push_back(
        isa::volume(launch.grid) > 0
            ? std::make_unique<const Survey>(launch, job.buffers, device, cold, options.record)
            : nullptr);
  }
  return surveys;
}

/// `near` is empty, or has the same launches on a similar device.
std::vector<TimedLaunch> time_launches(const Surveys& job, const models::Device& device,
                                       std::span<const TimedLaunch> near = {}) {
  std::vector<TimedLaunch> timed(job.launches.size());
  for (std::size_t index = 0; index < timed.size(); ++index) {
    if (!job.launches[index]) continue;
    timed[index] = settle({*job.launches[index], device, job.conditions}, job.buffers, job.options,
                          near.empty() ? nullptr : &near[index].line);
  }
  return timed;
}

std::vector<std::string> assumptions_of(const Surveys& job) {
  const auto waits = [](const WorkgroupSample& sample) { return sample.awaits_flag.has_value(); };
  ExecutionNotes notes;
  for (const auto& survey : job.launches) {
    if (!survey) continue;
    notes.merge({survey->notes.assumptions});
    if (job.options.exact || std::ranges::none_of(survey->samples, waits)) continue;
    notes.merge(
        {{"Every flag that a workgroup waits for is taken to rise; `check` and --exact find deadlock."}});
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

/// The record is of a nearby clock and of one class of workgroup, so its skipped iterations give way where a
/// wave would outlive the launch.
void fit_skips(traces::Run& run, double launch_cycles) {
  for (traces::WaveRun& wave : run.waves) {
    const double room = std::max(launch_cycles - static_cast<double>(wave.end - wave.begin), 0.0);
    if (skipped_cycles(wave) > room) scale_skips(wave, room);
  }
}

/// The result of a whole job, without the records of its launches.
GpuResult result_of(const Surveys& job, std::span<const TimedLaunch> timed, const models::Device& device) {
  const double idle_mhz = job.conditions.clock_mhz.value_or(device.chip().peak_mhz);
  GpuResult result{.assumptions = assumptions_of(job)};
  int launched = 0;
  for (std::size_t index = 0; index < timed.size(); ++index) {
    if (!job.launches[index]) {
      result.launches.push_back({.clock_mhz = idle_mhz, .bound = Bound::launch});
      continue;
    }
    ++launched;
    const LaunchResult& launch =
        result.launches.emplace_back(result_of({*job.launches[index], device, job.conditions}, timed[index]));
    result.time_us += launch.time_us;
    result.cycles += launch.cycles;
    result.simulated_instructions += timed[index].timing.instructions;
  }
  result.clock_mhz = launched > 0 ? result.cycles / result.time_us : idle_mhz;
  add_launch_costs(result, launched, job.conditions.timer, device.chip().launch);
  return result;
}

}  // namespace

std::string_view name(Bound bound) {
  constexpr std::array<std::string_view, 11> kNames = {"matrix cores",       "power",         "LDS bandwidth",
                                                       "instruction issue",  "L1 bandwidth",  "L2 bandwidth",
                                                       "fabric bandwidth",   "HBM bandwidth", "latency",
                                                       "too few workgroups", "launch cost"};
  return kNames[static_cast<int>(bound)];
}

std::size_t GpuResult::main_launch() const {
  return std::ranges::max_element(launches, {}, &LaunchResult::time_us) - launches.begin();
}

bool changes_cycles(const models::Parameter& parameter) {
  return !parameter.path.starts_with("power.") && parameter.unit != "us";
}

struct SurveyedJob::Data {
  Surveys surveys;
};

struct TimedJob::Data {
  std::shared_ptr<const SurveyedJob::Data> job;
  std::vector<TimedLaunch> launches;
};

SurveyedJob::SurveyedJob(const isa::Job& job, const models::Device& device,
                         const models::Conditions& conditions)
    : data_(std::make_shared<const Data>(Data{survey_job(job, device, conditions, {})})) {}

TimedJob SurveyedJob::time(const models::Device& device, const TimedJob* near) const {
  std::span<const TimedLaunch> near_launches;
  if (near != nullptr) near_launches = near->data_->launches;
  TimedJob timed;
  timed.data_ = std::make_shared<const TimedJob::Data>(
      TimedJob::Data{data_, time_launches(data_->surveys, device, near_launches)});
  return timed;
}

GpuResult TimedJob::result(const models::Device& device) const {
  return result_of(data_->job->surveys, data_->launches, device);
}

GpuResult simulate_job(const isa::Job& job, const models::Device& device,
                       const models::Conditions& conditions, const GpuOptions& options) {
  const Surveys surveys = survey_job(job, device, conditions, options);
  std::vector<TimedLaunch> timed = time_launches(surveys, device);
  GpuResult result = result_of(surveys, timed, device);
  for (std::size_t index = 0; index < timed.size(); ++index) {
    if (!surveys.launches[index]) continue;
    LaunchResult& launch = result.launches[index];
    launch.run = std::move(timed[index].timing.run);
    fit_skips(launch.run, launch.cycles);
    launch.run.program = job.launches[index].program;
    if (options.record) launch.run.lds_accesses = surveys.launches[index]->notes.lds_accesses;
    launch.spans = std::move(timed[index].timing.spans);
  }
  return result;
}

}  // namespace wavesim::sim
