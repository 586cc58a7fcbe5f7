#pragma once

// The kernels that `tune` tries, as config `kernel` objects. What they leave out, the generator chooses, and
// it refuses those that do not fit.

#include <cstddef>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "kernels/problem.h"
#include "models/device.h"
#include "support/json.h"

namespace wavesim::workflows {

/// Ways to build one kernel, of which the first that fits is tried.
using Proposal = std::vector<Json>;

/// Kernels that share out the problem in one way, in order of promise.
struct Shortlist {
  std::vector<Proposal> proposals;
  std::size_t batch = 0;  ///< how many to try at a time
};

/// Where to start: tiles that cover the problem well, with and without splitting K.
std::vector<Shortlist> shortlists(const kernels::Problem& problem, const models::Device& device);

/// Kernels that differ from `kernel` in one respect. `pinned` is that kernel with its defaults filled in.
/// For one problem, the n-th always makes the same change, and is empty where that would change nothing.
std::vector<Proposal> neighbours(const Json& kernel, const std::string& pinned,
                                 const kernels::Problem& problem, const models::Device& device);

/// A kernel's tile, waves and way of splitting K in a few words, and its other main options in a few more.
struct KernelLabel {
  std::string family, details;
};

KernelLabel label_of(const std::string& pinned);

}  // namespace wavesim::workflows
