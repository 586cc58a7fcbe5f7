#include "workflows/advice.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <variant>

#include "sim/memory/traffic.h"
#include "support/error.h"
#include "support/integers.h"
#include "support/parallel.h"

namespace wavesim::workflows {

namespace {

using kernels::Remedy;
using sim::Bound;
using traces::Cause;

constexpr double kLeastGain = 0.01;  ///< a change that saves a smaller share of the time is no advice
/// If this share of the CUs' time is left empty, evening out the work is worth a try.
constexpr double kLongTail = 0.1;
constexpr double kBusyLoop = 0.97;  ///< MFMA use beyond which a loop has little left to gain
constexpr double kManyRereads = 1.5;

struct Cure {
  Cause cause;
  const char* change;
  std::optional<Remedy> remedy;  ///< the same change for a generated kernel, where an option makes it
};

constexpr std::array<Cure, traces::kCauseCount> kCures = {{
    {Cause::none, "spread the other instructions more evenly between the MFMAs"},
    {Cause::fetch, "unroll the loop, or align it to 32 bytes"},
    {Cause::interlock, "put other work between a VALU instruction and the memory or scalar one after it"},
    {Cause::nop, "fill the wait states with independent instructions"},
    {Cause::lds_wait, "issue the LDS reads earlier, or loosen the wait", Remedy::read_lds_earlier},
    {Cause::scalar_wait, "load scalars before the loop"},
    {Cause::memory_wait, "prefetch further ahead, or loosen the wait", Remedy::prefetch_further},
    {Cause::barrier, "use one barrier fewer, or balance the work before it", Remedy::drop_a_barrier},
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

/// The share of the compute units' time that the longest launch leaves empty, if its workgroups take equally
/// long. Nothing has been timed yet, so that is taken to be the launch with the most code.
double expected_tail(const Input& input) {
  const auto longest = std::ranges::max_element(
      input.job.launches, {}, [](const isa::Launch& launch) { return launch.program->instructions.size(); });
  const std::int64_t workgroups = isa::volume(longest->grid);
  const std::int64_t places = round_up(workgroups, input.device.resources().compute_units);
  return 1 - static_cast<double>(workgroups) / static_cast<double>(places);
}

/// What is known about where the time goes. Before the simulation, only the tail can be estimated.
struct Symptoms {
  double tail_share = 0;
  bool lacks_parallelism = false;
  std::optional<Remedy> loop_remedy;
};

Symptoms symptoms_of(const Simulation& simulation) {
  const sim::LaunchResult& launch = *simulation.main_launch();
  return {launch.tail_share, launch.bound == Bound::parallelism,
          cure_for(losses_of(simulation.profile).worst()).remedy};
}

/// These changes serve any generated kernel, where a Remedy is left to its family.
enum class Reset : std::uint8_t { kernel, policy };
using Adjustment = std::variant<Remedy, Reset>;

/// Lists the changes that might help, with the likeliest first.
std::vector<Adjustment> candidates(const Recipe& recipe, const Symptoms& symptoms) {
  std::vector<Adjustment> changes;
  if (symptoms.tail_share > kLongTail) changes.emplace_back(Remedy::even_out_work);
  if (symptoms.lacks_parallelism) changes.emplace_back(Reset::kernel);
  if (!recipe.policy_is_open) changes.emplace_back(Reset::policy);
  if (symptoms.loop_remedy) changes.emplace_back(*symptoms.loop_remedy);
  if (!symptoms.lacks_parallelism) changes.emplace_back(Reset::kernel);
  return changes;
}

/// Changes the config, and returns the setting that does the same. Returns nothing if it does not apply.
std::optional<std::string> make_change(const Adjustment& change, const Recipe& own, Config& config) {
  if (const auto* remedy = std::get_if<Remedy>(&change)) {
    const std::optional<kernels::Amendment> amended = own.choice.kernel->amend(config.kernel, *remedy);
    if (!amended) return std::nullopt;
    config.kernel = amended->request;
    return amended->setting;
  }
  if (change == Adjustment(Reset::kernel)) {
    if (!config.kernel) return std::nullopt;
    config.kernel = {};
    return "kernel=null, for the default kernel";
  }
  config.schedule = own.schedule.order.empty() ? own.schedule : scheduler::Options{};
  config.schedule->policy = scheduler::Policy::list;
  return "schedule.policy=list";
}

/// A generated kernel with one change.
struct Variation {
  Adjustment change;
  std::string setting;
  Config config;
  Recipe recipe;
};

/// Takes the first of the changes that fits and gives another kernel.
std::optional<Variation> first_variation(const Input& input, const std::vector<Adjustment>& changes) {
  const Recipe& own = input.generated()->built.recipe;
  for (const Adjustment& change : changes) {
    Config config = input.generated()->config;
    config.schedule = own.schedule;  // With the policy stated, a variation takes one simulation.
    const std::optional<std::string> setting = make_change(change, own, config);
    if (!setting) continue;
    try {
      Recipe recipe = recipe_of(config);
      if (recipe.choice.key != own.choice.key || recipe.schedule != own.schedule)
        return Variation{change, *setting, std::move(config), std::move(recipe)};
    } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): an option that does not fit is no advice
    }
  }
  return std::nullopt;
}

/// The time is infinite if there is no variation, or if the schedule cannot serve its kernel.
double time_us_of(const std::optional<Variation>& variation) try {
  if (!variation) return INFINITY;
  return time_build(build(variation->config, variation->recipe), variation->config).time_us;
} catch (const InputError&) {
  return INFINITY;
}

/// A variation of a searched kernel would need a search of its own.
bool allows_variations(const Input& input) {
  return input.generated() != nullptr && !input.job.launches.empty() &&
         input.generated()->built.recipe.schedule.policy != scheduler::Policy::search;
}

/// One variation needs no diagnosis, and so runs beside the simulation. The other follows it.
AdvisedSimulation simulate_with_variations(const Input& input, const SimulateOptions& options) {
  const Recipe& own = input.generated()->built.recipe;
  std::array<std::optional<Variation>, 2> variations = {
      first_variation(input, candidates(own, {.tail_share = expected_tail(input)}))};
  std::array<double, 2> times_us{};
  std::optional<Simulation> simulation;
  parallel_for(2, [&](std::size_t part) {
    if (part == 1) {
      times_us[0] = time_us_of(variations[0]);
      return;
    }
    simulation = simulate(input, options);
    std::vector<Adjustment> changes = candidates(own, symptoms_of(*simulation));
    if (variations[0]) std::erase(changes, variations[0]->change);
    variations[1] = first_variation(input, changes);
    times_us[1] = time_us_of(variations[1]);
  });

  const std::size_t best = times_us[1] < times_us[0] ? 1 : 0;
  const double gain = 1 - times_us[best] / simulation->gpu()->time_us;
  if (gain < kLeastGain) return {*std::move(simulation)};
  return {*std::move(simulation),
          Advice{"--set " + variations[best]->setting,
                 fmt::format("simulated, it saves {:.1f}% of the time", 100 * gain), gain}};
}

/// A generated kernel may have too many options for one remedy, and `tune` knows them all.
std::string tune_or(const Input& input, const char* change) {
  const bool tunable =
      input.generated() != nullptr && !kernels::shortlists(*input.problem(), input.device).empty();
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
    case Bound::atomics:
      return Advice{
          "combine values in registers or the LDS first, and spread the remaining atomics over more lines",
          reason};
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
  const sim::LaunchResult* launch = simulation.main_launch();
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
  const GeneratedKernel* kernel = simulation.input.generated();
  const bool order_matters = has_mfmas && cause != Cause::lds_conflict && cause != Cause::memory_wait;
  if (kernel != nullptr && order_matters &&
      kernel->built.recipe.schedule.policy != scheduler::Policy::search) {
    return Advice{"--set schedule.policy=search", reason + ", and a better order can hide that"};
  }
  return Advice{cure_for(cause).change, reason};
}

/// Scratch traffic distorts every other figure, and the usual cure for a memory bound, a larger tile, adds to
/// it.
std::optional<Advice> spill_advice(const Simulation& simulation) {
  const Resources resources = simulation.resources().value_or(Resources{});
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
  if (const sim::LaunchResult* launch = simulation.main_launch()) {
    if (auto advice = chip_advice(simulation.input, *launch)) return advice;
  }
  return loop_advice(simulation);
}

AdvisedSimulation simulate_and_try(const InputRequest& request, const SimulateOptions& options) {
  // Variations run in the default mode, so only a time from that mode can be set beside them.
  if (options.exact || kind_of(request.path) != InputKind::config) return {simulate(request, options)};
  Input input = load_input(request);
  if (allows_variations(input)) return simulate_with_variations(input, options);
  return {simulate(std::move(input), options)};
}

}  // namespace

AdvisedSimulation simulate_with_advice(const InputRequest& request, const SimulateOptions& options) {
  AdvisedSimulation result = simulate_and_try(request, options);
  if (!result.advice) result.advice = diagnosis(result.simulation);
  return result;
}

}  // namespace wavesim::workflows
