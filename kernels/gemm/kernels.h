#pragma once

#include "kernels/gemm/design.h"
#include "kernels/gemm/formulas.h"
#include "kernels/plan.h"

namespace wavesim::kernels::gemm {

/// Appends the kernels of one product to a plan, with their workspace and their limits on its sizes.
void add_gemm(Plan& plan, const Design& design, const Formulas& formulas);

}  // namespace wavesim::kernels::gemm
