// The kernels that `tune` tries. What they leave open, `fit` chooses, and it refuses those that do not fit.
#pragma once

#include <vector>

#include "kernels/gemm/design.h"
#include "kernels/generate.h"

namespace wavesim::kernels::gemm {

/// Lists tiles that cover the problem well, for each way of splitting K.
std::vector<Shortlist> shortlists(const GemmProblem& problem, const models::Device& device);

/// Implements ResolvedKernel::neighbours. Both sets of options have M and N as the user has them.
std::vector<Proposal> neighbours(const Kind& kind, RequestedOptions asked, const ResolvedOptions& resolved);

}  // namespace wavesim::kernels::gemm
