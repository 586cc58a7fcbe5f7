#pragma once

#include "kernels/gemm/design.h"
#include "kernels/plan.h"

namespace wavesim::kernels::gemm {

/// The plan of a lone product, whose parameters are those of BLAS.
Plan gemm_plan(const Design& design, const std::vector<std::string>& uncached);
Values gemm_values(const GemmProblem& problem, const Design& design);

}  // namespace wavesim::kernels::gemm
