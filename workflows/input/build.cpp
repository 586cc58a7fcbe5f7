#include "workflows/input/build.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "scheduler/schedule.h"
#include "support/error.h"
#include "support/parallel.h"
#include "workflows/commands/schedule/search.h"
#include "workflows/config/problem_json.h"

namespace wavesim::workflows {

namespace {

using scheduler::Policy;

/// A job that was scheduled by one policy, and timed.
struct Contender {
  Policy policy;
  kernels::ScheduledPlan scheduled;
  sim::GpuResult run;
};

std::optional<Contender> try_policy(Policy policy, const Config& config, const Recipe& recipe,
                                    const kernels::Plan& plan) try {
  kernels::ScheduledPlan scheduled = kernels::schedule_plan(plan, config.device, {.policy = policy});
  const isa::Job job = kernels::bind(plan, scheduled.programs, recipe.choice.values);
  return Contender{policy, std::move(scheduled), sim::simulate_job(job, config.device, config.conditions)};
} catch (const InputError&) {
  return std::nullopt;
}

/// `list` is usually the fastest, and keeps its place unless clearly beaten. Returns nothing if no policy
/// serves, or if there is not just one loop to choose for.
std::optional<Contender> fastest_policy(const Config& config, const Recipe& recipe,
                                        const kernels::Plan& plan) {
  constexpr double kClearGain = 0.01;
  const std::vector<std::size_t> loops = kernels::mfma_kernels(plan);
  if (loops.size() != 1) return std::nullopt;
  std::vector<Policy> policies = {Policy::list, Policy::sia3};
  if (scheduler::can_stagger(plan.kernels[loops.front()].source)) policies.push_back(Policy::pingpong);
  std::vector<std::optional<Contender>> contenders(policies.size());
  parallel_for(policies.size(),
               [&](std::size_t i) { contenders[i] = try_policy(policies[i], config, recipe, plan); });
  const auto score = [](const std::optional<Contender>& contender) -> double {
    if (!contender) return INFINITY;
    return contender->run.time_us * (contender->policy == Policy::list ? 1 - kClearGain : 1);
  };
  return std::move(*std::ranges::min_element(contenders, {}, score));
}

/// Starts from the default policy, and searches one loop at a time.
Kernels searched(const Config& config, const Recipe& recipe, kernels::Plan plan, const Progress& progress) {
  Kernels code{kernels::schedule_plan(plan, config.device, {}), std::move(plan)};
  const std::vector<std::size_t> loops = kernels::mfma_kernels(code.plan);
  if (loops.size() != 1) code.pinned = recipe.schedule;
  for (const std::size_t kernel : loops) {
    auto found = search_schedule(config, recipe, code, kernel, progress);
    if (!found) continue;
    code.programs[kernel] = std::move(found->program);
    if (kernel == code.main) code.gain = std::move(found->gain);
    if (loops.size() == 1) code.pinned = std::move(found->pinned);
  }
  return code;
}

Build bound(std::shared_ptr<const Kernels> code, Recipe recipe) {
  isa::Job job = kernels::bind(code->plan, code->programs, recipe.choice.values);
  return {std::move(recipe), std::move(code), std::move(job)};
}

}  // namespace

Recipe recipe_of(const Config& config) {
  if (!config.launches.empty())
    fail("this needs a kernel that Wavesim generates; replace 'launch' with 'kernel'");
  const bool in_pairs = config.schedule && config.schedule->policy == Policy::pingpong;
  Recipe recipe{kernels::choose_kernel(*config.problem, config.kernel, config.device, in_pairs ? 2 : 1)};
  const auto& stated = config.schedule ? config.schedule : recipe.choice.named_schedule;
  recipe.schedule = stated.value_or(scheduler::Options{});
  recipe.policy_is_open = !stated;
  recipe.key = config.device.name() + recipe.choice.key + scheduler::to_json(recipe.schedule).dump();
  // These are scored on the problem itself, so the winner serves no other.
  if (recipe.schedule.policy == Policy::search || recipe.policy_is_open) {
    recipe.key += to_json(*config.problem).dump() + to_json(config.conditions).dump();
  }
  return recipe;
}

Build build(const Config& config, const Progress& progress) {
  return build(config, recipe_of(config), progress);
}

Build build(const Config& config, Recipe recipe, const Progress& progress) {
  kernels::Plan plan = recipe.choice.plan();
  if (recipe.schedule.policy == Policy::search) {
    auto code = std::make_shared<const Kernels>(searched(config, recipe, std::move(plan), progress));
    return bound(std::move(code), std::move(recipe));
  }
  std::optional<Contender> winner =
      recipe.policy_is_open ? fastest_policy(config, recipe, plan) : std::nullopt;
  if (winner) recipe.schedule.policy = winner->policy;
  Kernels code{
      winner ? std::move(winner->scheduled) : kernels::schedule_plan(plan, config.device, recipe.schedule),
      std::move(plan)};
  Build built = bound(std::make_shared<const Kernels>(std::move(code)), std::move(recipe));
  if (winner) built.winning_run = std::move(winner->run);
  return built;
}

Build reuse(const Build& built, Recipe recipe) {
  recipe.schedule = built.recipe.schedule;
  return bound(built.kernels, std::move(recipe));
}

sim::GpuResult time_build(const Build& built, const Config& config, const sim::GpuOptions& options) {
  if (built.winning_run && !options.exact) return *built.winning_run;
  return sim::simulate_job(built.job, config.device, config.conditions, options);
}

Config pinned(Config config, const Build& built) {
  config.kernel = built.recipe.choice.pinned();
  config.schedule = built.kernels->pinned;
  return config;
}

}  // namespace wavesim::workflows
