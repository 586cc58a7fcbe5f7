#pragma once

// Decides how much of a job the default mode must run.

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "sim/gpu/launch_timing.h"
#include "sim/gpu/sample/reach.h"
#include "sim/gpu/sample/sample.h"

namespace wavesim::sim {

/// Wave instructions to time, at least and at most. A sample exceeds the second only to show a launch's
/// course.
inline constexpr double kLeastBudget = 60'000, kMostBudget = 3'000'000;

/// What is known of a launch before it is timed. It hardly depends on the device's speeds.
struct Survey {
  Census census;
  double budget = kLeastBudget;
  Sample sample;
  LaunchReach reach;
  double xcd_weight = 1;
  double hottest_line_share = 0;  ///< of its atomic requests
  bool whole_xcd = false;         ///< The sample is all that its XCD does, so it runs on real L2 tags.
};

/// By launch, with nothing for an empty grid. There are no surveys at all if the job must run whole, as it
/// does for --exact. Throws InputError if it is too long for that, or if a wave does not end.
std::vector<std::optional<Survey>> survey_job(std::span<const std::unique_ptr<const PreparedLaunch>> launches,
                                              const models::Device& device,
                                              const models::Conditions& conditions,
                                              const GpuOptions& options);

/// What a launch would do if it kept its busiest unit nearly full.
LaunchTiming guess_timing(const PreparedLaunch& launch, const Survey& survey, const models::Device& device);

}  // namespace wavesim::sim
