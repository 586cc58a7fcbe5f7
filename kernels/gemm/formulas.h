#pragma once

#include <array>
#include <string>

#include "kernels/formula.h"

namespace wavesim::kernels::gemm {

/// A batch of matrices in memory. `ld` and `stride` count elements.
struct MatrixFormulas {
  Formula address, ld, stride;
};

/// A column-major product in terms of a plan's parameters.
struct Formulas {
  /// For the names of its kernels, workspace and constants, if a plan has several products.
  std::string prefix;
  Formula m, n, k, batch = 1;
  std::array<MatrixFormulas, 4> inputs;  ///< A and B, then their scales if any
  MatrixFormulas d;
  Formula c, bias;      ///< addresses; C is laid out like D
  Formula alpha, beta;  ///< bit patterns, of the type in which sums are kept
};

}  // namespace wavesim::kernels::gemm
