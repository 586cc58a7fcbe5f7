#pragma once

#include "kernels/generate.h"

namespace wavesim::kernels::gemm {

/// Resolves a request, which holds RequestedOptions or a TensileName.
Choice choose(const GemmProblem& problem, const KernelRequest& request, const models::Device& device,
              int waves_per_simd);

}  // namespace wavesim::kernels::gemm
