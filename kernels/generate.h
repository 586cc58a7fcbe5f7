#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "kernels/plan.h"
#include "kernels/problem.h"
#include "models/device.h"
#include "scheduler/options.h"
#include "support/json.h"

namespace wavesim::kernels {

/// A kernel with every option decided, for one problem on one device.
struct Choice {
  /// The config's `kernel` object with nothing left to a default, as JSON text.
  std::string pinned;
  /// Choices with equal keys generate equal plans, so a plan and its programs can serve many problems.
  std::string key;
  Values values;  ///< the plan's parameters, for this problem
  /// What a Tensile name says about its schedule. A config's own `schedule` overrides it.
  std::optional<scheduler::Options> named_schedule;
  std::vector<std::string> approximations;  ///< where the kernel differs from the one that was named
  std::vector<std::string> warnings;
  /// A problem small enough to run with numbers, with the same edges and tails; the problem itself if that
  /// is small. Chosen with `pinned`, it has the same key.
  Problem reduced;
  /// Generates the code, which is the costly part. May be called from any thread.
  std::function<Plan()> plan;
};

/// `kernel` is the config's value of that name: an object, a Tensile kernel name, or null for a good default.
/// A GEMM whose waves are left open gets `waves_per_simd` of them on each SIMD, as the schedule may need.
/// Throws InputError for a kernel that is malformed or does not fit the device.
Choice choose_kernel(const Problem& problem, const Json& kernel, const models::Device& device,
                     int waves_per_simd = 1);

}  // namespace wavesim::kernels
