#pragma once

#include "kernels/microbenchmark/problem.h"
#include "kernels/plan.h"

namespace wavesim::kernels {

/// Returns the number of waves in a workgroup.
int microbenchmark_waves(MicrobenchmarkProblem::Kind kind);

/// The plan's only output is the number of iterations that each wave ran.
Plan microbenchmark_plan(MicrobenchmarkProblem::Kind kind, isa::DataType type, isa::Target target);

/// Shortens the problem to a few workgroups and iterations.
MicrobenchmarkProblem reduced_microbenchmark(MicrobenchmarkProblem problem);

}  // namespace wavesim::kernels
