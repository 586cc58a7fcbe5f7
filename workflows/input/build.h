#pragma once

#include <memory>
#include <optional>
#include <string>

#include "isa/launch.h"
#include "kernels/generate.h"
#include "kernels/schedule_plan.h"
#include "sim/gpu/gpu.h"
#include "workflows/commands/schedule/gain.h"
#include "workflows/config/config.h"
#include "workflows/progress.h"

namespace wavesim::workflows {

/// A config's kernel and schedule with everything decided, but no code yet. It is cheap to make.
struct Recipe {
  kernels::Choice choice;
  scheduler::Options schedule;
  /// Neither the config nor the kernel's name gives a policy, so building takes the fastest.
  bool policy_is_open = false;

  /// Recipes with equal keys give equal Kernels.
  std::string key;
};

/// Generated and scheduled code, which serves every problem whose recipe has the same key.
struct Kernels : kernels::ScheduledPlan {
  kernels::Plan plan;
  std::optional<SearchGain> gain;  ///< what a search gained on the main kernel, if there was one
};

struct Build {
  Recipe recipe;
  std::shared_ptr<const Kernels> kernels;
  isa::Job job;
  std::optional<sim::GpuResult> winning_run;  ///< is set if an open policy was chosen by timing the job
};

/// These take a config without a `launch`, and throw InputError.
Recipe recipe_of(const Config& config);
Build build(const Config& config, const Progress& progress = {});
Build build(const Config& config, Recipe recipe, const Progress& progress = {});

/// The job for another problem, on code that is already built. The recipes' keys must be equal.
Build reuse(const Build& built, Recipe recipe);

/// Times the job under the config that it was built for, unless building has done so already.
sim::GpuResult time_build(const Build& built, const Config& config, const sim::GpuOptions& options = {});

/// The config with every kernel option and the loop's order stated, so that it always gives this build.
Config pinned(Config config, const Build& built);

}  // namespace wavesim::workflows
