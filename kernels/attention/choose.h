#pragma once

#include "kernels/generate.h"

namespace wavesim::kernels::attention {

/// Takes the first of `kernel.backends` that can serve the problem. If none can, it warns with each one's
/// reason and takes `math`. The pinned kernel names the backend that runs.
Choice choose(const AttentionProblem& problem, const Json& kernel, const models::Device& device,
              int waves_per_simd);

}  // namespace wavesim::kernels::attention
