#include "workflows/advice.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

#include "sim/memory/traffic.h"
#include "support/error.h"
#include "support/integers.h"
#include "support/parallel.h"

namespace wavesim::workflows {

namespace {

using sim::Bound;
using traces::Cause;

constexpr double kLeastGain = 0.01;  ///< a trial that saves a smaller share of the time is no advice
/// The share of the CUs' time, left empty, that makes stream-K worth a trial.
constexpr double kLongTail = 0.1;
constexpr double kBusyLoop = 0.97;  ///< MFMA use beyond which a loop has little left to gain
constexpr double kManyRereads = 1.5;

constexpr const char* kStreamK = "kernel.stream_k=true";
constexpr const char* kListPolicy = "schedule.policy=list";
constexpr const char* kDefaultKernel = "kernel=null";

struct Cure {
  Cause cause;
  const char* change;
  const char* setting = nullptr;  ///< the same for a generated kernel, where an option does it
};

constexpr std::array<Cure, traces::kCauseCount> kCures = {{
    {Cause::none, "spread the other instructions more evenly between the MFMAs"},
    {Cause::fetch, "unroll the loop, or align it to 32 bytes"},
    {Cause::interlock, "put other work between a VALU instruction and the memory or scalar one after it"},
    {Cause::nop, "fill the wait states with independent instructions"},
    {Cause::lds_wait, "issue the LDS reads earlier, or loosen the wait", "kernel.prefetch_local=1"},
    {Cause::scalar_wait, "load scalars before the loop"},
    {Cause::memory_wait, "prefetch further ahead, or loosen the wait", "kernel.prefetch_global=2"},
    {Cause::barrier, "use one barrier fewer, or balance the work before it", "kernel.lds_buffers=2"},
    {Cause::mfma_busy, "keep packed and f64 arithmetic away from the MFMAs"},
    {Cause::valu_busy, "spread the slow vector instructions under the MFMAs"},
    {Cause::lds_busy, "space the LDS instructions out, or read less with a larger tile for each wave"},
    {Cause::lds_conflict, "pad or swizzle the LDS layout; --instructions shows the lanes that collide"},
    {Cause::memory_busy, "space the global accesses out between the other instructions"},
    {Cause::arbitration, "raise the priority of the wave that computes, with s_setprio"},
}};

const Cure& cure_for(Cause cause) { return *std::ranges::find(kCures, cause, &Cure::cause); }

const traces::Breakdown& losses_of(const traces::Profile& profile) {
  if (!profile.loop) return profile.stalls;
  return profile.loop->mfmas > 0 ? profile.loop->mfma_idle : profile.loop->stalls;
}

const sim::LaunchResult* main_launch(const Simulation& simulation) {
  const auto& gpu = simulation.gpu;
  return gpu && !gpu->launches.empty() ? &gpu->launches[gpu->main_launch()] : nullptr;
}

/// The share of the compute units' time that the first launch leaves empty, if its workgroups take equally
/// long.
double expected_tail(const Input& input) {
  const std::int64_t workgroups = isa::volume(input.job.launches.front().grid);
  const std::int64_t places = round_up(workgroups, input.device.resources().compute_units);
  return 1 - static_cast<double>(workgroups) / static_cast<double>(places);
}

/// Settings that might help, likeliest first, as far as can be told before the kernel has been simulated.
std::vector<std::string> early_candidates(const Input& input) {
  std::vector<std::string> settings;
  if (expected_tail(input) > kLongTail) settings.emplace_back(kStreamK);
  if (!input.built->recipe.policy_is_open) settings.emplace_back(kListPolicy);
  settings.emplace_back(kDefaultKernel);
  return settings;
}

/// The same, once the simulation has shown where the time goes.
std::vector<std::string> candidates(const Simulation& simulation) {
  const sim::LaunchResult& launch = *main_launch(simulation);
  std::vector<std::string> settings;
  if (launch.tail_share > kLongTail) settings.emplace_back(kStreamK);
  if (launch.bound == Bound::parallelism) settings.emplace_back(kDefaultKernel);
  if (!simulation.input.built->recipe.policy_is_open) settings.emplace_back(kListPolicy);
  if (const char* setting = cure_for(losses_of(simulation.profile).worst()).setting)
    settings.emplace_back(setting);
  if (launch.bound != Bound::parallelism) settings.emplace_back(kDefaultKernel);
  return settings;
}

/// A generated kernel with one setting changed.
struct Variation {
  std::string setting;
  Config config;
  Recipe recipe;
};

/// The first of the settings that fits and gives another kernel.
std::optional<Variation> first_trial(const Input& input, const std::vector<std::string>& settings) {
  const Recipe& own = input.built->recipe;
  Config stated = *input.config;
  stated.schedule = own.schedule;  // With the policy stated, a trial is one simulation.
  const Json document = to_json(stated);
  for (const std::string& setting : settings) {
    if (setting == kDefaultKernel && !stated.kernel) continue;
    try {
      Config config = read_config(document, {.settings = {setting}});
      Recipe recipe = recipe_of(config);
      if (recipe.choice.key != own.choice.key || recipe.schedule != own.schedule)
        return Variation{setting, std::move(config), std::move(recipe)};
    } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): an option that does not fit is no advice
    }
  }
  return std::nullopt;
}

/// Infinite without a trial, or if the schedule cannot serve its kernel.
double time_us_of(const std::optional<Variation>& trial) try {
  return trial ? time_build(build(trial->config, trial->recipe), trial->config).time_us : INFINITY;
} catch (const InputError&) {
  return INFINITY;
}

/// A trial of a searched kernel would need a search of its own.
bool allows_trials(const Input& input) {
  return input.built && !input.job.launches.empty() &&
         input.built->recipe.schedule.policy != scheduler::Policy::search;
}

/// One trial needs no diagnosis, and so runs beside the simulation. The other follows it.
AdvisedSimulation simulate_with_trials(const Input& input, const SimulateOptions& options) {
  std::array<std::optional<Variation>, 2> trials = {first_trial(input, early_candidates(input))};
  std::array<double, 2> times_us{};
  std::optional<Simulation> simulation;
  parallel_for(2, [&](std::size_t part) {
    if (part == 1) {
      times_us[0] = time_us_of(trials[0]);
      return;
    }
    simulation = simulate(input, options);
    std::vector<std::string> settings = candidates(*simulation);
    if (trials[0]) std::erase(settings, trials[0]->setting);
    trials[1] = first_trial(input, settings);
    times_us[1] = time_us_of(trials[1]);
  });

  const std::size_t best = times_us[1] < times_us[0] ? 1 : 0;
  const double gain = 1 - times_us[best] / simulation->gpu->time_us;
  if (gain < kLeastGain) return {*std::move(simulation)};
  const std::string& setting = trials[best]->setting;
  return {
      *std::move(simulation),
      Advice{fmt::format("--set {}{}", setting, setting == kDefaultKernel ? ", for the default kernel" : ""),
             fmt::format("simulated, it saves {:.1f}% of the time", 100 * gain), gain}};
}

/// The options of a generated GEMM or attention differ too much for one remedy, and `tune` knows them all.
std::string tune_or(const Input& input, const char* change) {
  const bool tunable =
      input.built && (std::holds_alternative<kernels::GemmProblem>(*input.config->problem) ||
                      std::holds_alternative<kernels::AttentionProblem>(*input.config->problem));
  return tunable ? "wavesim tune, which ranks other tiles and splits of the work" : change;
}

/// Whether the compute units fetch much more than the buffers hold.
bool rereads_data(const Input& input, const sim::LaunchResult& launch) {
  double bytes = 0;
  for (const isa::Buffer& buffer : input.job.buffers) bytes += static_cast<double>(buffer.bytes);
  return launch.levels[static_cast<int>(sim::Level::l2)].read_bytes > kManyRereads * bytes;
}

std::optional<Advice> chip_advice(const Input& input, const sim::LaunchResult& launch) {
  constexpr const char* kFewerBytes = "move fewer bytes, with a narrower type or by fusing kernels";
  const std::string reason = fmt::format("the launch is bound by {}", name(launch.bound));
  switch (launch.bound) {
    case Bound::launch:
      return Advice{"batch or fuse this kernel with others", reason};
    case Bound::parallelism:
      return Advice{tune_or(input, "make more workgroups, each with less to do"), reason};
    case Bound::l1:
    case Bound::l2:
    case Bound::fabric:
    case Bound::hbm:
      if (!rereads_data(input, launch)) return Advice{kFewerBytes, reason};
      return Advice{tune_or(input, "reuse more data, with a larger tile or another workgroup mapping"),
                    reason};
    default:
      return std::nullopt;
  }
}

std::optional<Advice> loop_advice(const Simulation& simulation) {
  const traces::Profile& profile = simulation.profile;
  const bool has_mfmas = profile.loop && profile.loop->mfmas > 0;
  const sim::LaunchResult* launch = main_launch(simulation);
  if (has_mfmas && profile.loop_cycles < profile.wave_cycles / 2 && launch != nullptr) {
    const char* change = launch->rounds > 1 ? "fit more workgroups on a CU, with a smaller tile, so that "
                                              "one's loop covers another's start and end"
                                            : "shorten the code before and after the loop";
    return Advice{tune_or(simulation.input, change),
                  fmt::format("the main loop is only {:.0f}% of a wave's time",
                              100 * profile.loop_cycles / profile.wave_cycles)};
  }
  if (has_mfmas && profile.loop->mfma_utilization >= kBusyLoop) {
    return Advice{"look outside the main loop", "its matrix cores are already busy"};
  }
  const traces::Breakdown& losses = losses_of(profile);
  const Cause cause =
      has_mfmas && losses[Cause::none] > losses[losses.worst()] ? Cause::none : losses.worst();
  if (!has_mfmas && cause == Cause::none) return std::nullopt;
  const std::string reason =
      fmt::format("{} costs {:.0f} cycles{}", cause == Cause::none ? "issuing other work" : name(cause),
                  losses[cause], profile.loop ? " an iteration" : " a wave");
  const auto& built = simulation.input.built;
  const bool order_matters = has_mfmas && cause != Cause::lds_conflict && cause != Cause::memory_wait;
  if (built && order_matters && built->recipe.schedule.policy != scheduler::Policy::search) {
    return Advice{"--set schedule.policy=search", reason + ", and a better order can hide that"};
  }
  return Advice{cure_for(cause).change, reason};
}

/// Scratch traffic distorts every other figure, and the usual cure for a memory bound, a larger tile, adds to
/// it.
std::optional<Advice> spill_advice(const Simulation& simulation) {
  if (!simulation.resources) return std::nullopt;
  const Resources& resources = *simulation.resources;
  const int spills = resources.spills ? resources.spills->vgprs : 0;
  const std::string scratch = fmt::format("{} bytes of scratch memory a lane", resources.scratch_bytes);
  if (spills > 0) {
    return Advice{
        "end the spills, with a smaller tile, less unrolling, or a launch bound that allows more registers",
        fmt::format("the compiler spilled {} vector register{} to {}", spills, spills == 1 ? "" : "s",
                    resources.scratch_bytes > 0 ? scratch : "AGPRs")};
  }
  if (resources.scratch_bytes == 0) return std::nullopt;
  return Advice{
      "keep in registers what is now in scratch: spills, arrays with a variable index, or calls' frames",
      "the kernel uses " + scratch};
}

std::optional<Advice> diagnosis(const Simulation& simulation) {
  if (!simulation.run.program) return std::nullopt;
  if (auto advice = spill_advice(simulation)) return advice;
  if (const sim::LaunchResult* launch = main_launch(simulation)) {
    if (auto advice = chip_advice(simulation.input, *launch)) return advice;
  }
  return loop_advice(simulation);
}

AdvisedSimulation simulate_and_try(const InputRequest& request, const SimulateOptions& options) {
  // Trials run in the default mode, so only a time from that mode can be set beside them.
  if (options.exact || kind_of(request.path) != InputKind::config) return {simulate(request, options)};
  Input input = load_input(request);
  if (allows_trials(input)) return simulate_with_trials(input, options);
  return {simulate(std::move(input), options)};
}

}  // namespace

AdvisedSimulation simulate_with_advice(const InputRequest& request, const SimulateOptions& options) {
  AdvisedSimulation result = simulate_and_try(request, options);
  if (!result.advice) result.advice = diagnosis(result.simulation);
  return result;
}

}  // namespace wavesim::workflows
