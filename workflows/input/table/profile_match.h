#pragma once

#include "workflows/input/table/table.h"
#include "workflows/input/timings/timing.h"

namespace wavesim::workflows {

/// A profile names kernels but not their problems. This gives each GEMM row its problem from the request's
/// log, splitting a row whose dispatches had several, marks the other kernels as skipped, and sorts by total
/// time. An ambiguous match becomes the row's fault. `config_has_problem` says that the request's config
/// supplies one, for the kernel that it stands for.
void match_problems(timings::TimingFile& profile, const TableRequest& request, bool config_has_problem);

}  // namespace wavesim::workflows
