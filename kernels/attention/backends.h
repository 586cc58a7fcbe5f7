#pragma once

// What `choose` asks of each backend: why it cannot serve a problem, or else its choice of kernel.

#include <optional>
#include <string>

#include "kernels/attention/shape.h"
#include "kernels/generate.h"

namespace wavesim::kernels::attention {

/// The config's `kernel` object. Each backend takes its own options, and ignores the other's.
struct Options {
  std::vector<std::string> backends;  ///< empty if the order is left open
  // flash
  std::optional<int> queries, keys, waves, lds_buffers;
  // math
  const Json* scores_gemm = nullptr;
  const Json* output_gemm = nullptr;
};

struct Request {
  const AttentionProblem& problem;
  const models::Device& device;
  Options options;
  int waves_per_simd = 1;  ///< that the schedule needs

  Variant variant() const {
    return {device.target(), problem.type, static_cast<int>(problem.head_dim), problem.causal};
  }
};

/// The reasons are empty if the backend can serve. The choices hold their own options in `pinned`, and throw
/// InputError for options that do not fit.
std::string flash_refusal(const Request& request);
Choice choose_flash(const Request& request);

std::string math_refusal(const Request& request);
Choice choose_math(const Request& request);

/// Whether there are so few queries, each with so many keys, that a backend which splits the keys is faster.
bool flash_leaves_chip_idle(const Request& request);

/// A few heads, and sequences of at most two `unit`s that end as the problem's do. Single queries keep their
/// group, which takes the place of their sequence.
AttentionProblem reduced_problem(AttentionProblem problem, std::int64_t unit);

}  // namespace wavesim::kernels::attention
