#pragma once

// What `choose` asks of each backend: why it cannot serve a problem, or else its choice of kernel.

#include <string>

#include "kernels/attention/options.h"
#include "kernels/attention/shape.h"
#include "kernels/generate.h"

namespace wavesim::kernels::attention {

/// Everything that a backend decides by.
struct Request {
  const AttentionProblem& problem;
  const models::Device& device;
  RequestedOptions options;
  int waves_per_simd = 1;  ///< how many waves the schedule needs on each SIMD

  Variant variant() const {
    return {device.target(), problem.type, static_cast<int>(problem.head_dim), problem.causal};
  }
};

/// A refusal is empty if the backend can serve the problem. Choosing throws InputError for options that do
/// not fit.
std::string flash_refusal(const Request& request);
Choice choose_flash(const Request& request);
/// Lists every tiling, for `tune`.
Shortlist flash_shortlist();

std::string math_refusal(const Request& request);
Choice choose_math(const Request& request);

/// Whether there are so few queries, each with so many keys, that a backend which splits the keys is faster.
bool flash_leaves_chip_idle(const Request& request);

/// Keeps a few heads, and sequences of at most two `unit`s that end as the problem's do. Single queries keep
/// their group, which takes the place of their sequence.
AttentionProblem reduced_problem(AttentionProblem problem, std::int64_t unit);

}  // namespace wavesim::kernels::attention
