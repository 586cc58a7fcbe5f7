#pragma once

#include "kernels/generate.h"

namespace wavesim::kernels::gemm {

/// `choose_kernel` for a GEMM.
Choice choose(const GemmProblem& problem, const Json& kernel, const models::Device& device,
              int waves_per_simd);

}  // namespace wavesim::kernels::gemm
