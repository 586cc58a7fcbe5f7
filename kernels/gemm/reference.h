#pragma once

#include "kernels/reference.h"

namespace wavesim::kernels::gemm {

/// Fills with NaN whatever the product must not depend on: the gaps between lines, A and B if alpha is 0, and
/// C if beta is.
void poison(const GemmProblem& problem, Contents& contents, isa::Target target);

Reference reference(const GemmProblem& problem, const Contents& contents, isa::Target target,
                    std::int64_t budget);

}  // namespace wavesim::kernels::gemm
