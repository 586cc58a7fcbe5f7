#pragma once

#include "kernels/memset/problem.h"
#include "kernels/plan.h"

namespace wavesim::kernels {

Plan memset_plan(isa::Target target);

/// Shortens the problem to a few workgroups, and keeps its ragged ends.
MemsetProblem reduced_memset(MemsetProblem problem);

}  // namespace wavesim::kernels
