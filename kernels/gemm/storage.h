#pragma once

#include <array>
#include <cstdint>

#include "kernels/gemm/problem.h"

namespace wavesim::kernels::gemm {

/// How a batch of matrices lies in its buffer: `lines` of `length` contiguous elements, `ld` apart.
struct Storage {
  std::int64_t length = 0, lines = 0, ld = 0, stride = 0;
  bool rows_contiguous = true;

  /// Of the element in this row and column of op(A), op(B) or C.
  std::int64_t index(std::int64_t batch, std::int64_t row, std::int64_t column) const {
    return batch * stride + (rows_contiguous ? column * ld + row : row * ld + column);
  }
};

/// These take a matrix to be packed where the problem states no strides.
Storage storage_of_a(const GemmProblem& problem);
Storage storage_of_b(const GemmProblem& problem);
Storage storage_of_c(const GemmProblem& problem);

/// A problem for a kernel with this tile, small enough to run with numbers, that has the same edges, tail,
/// alignments and broadcasts. It has at least `iterations` along K if the problem does.
GemmProblem reduce(const GemmProblem& problem, const std::array<int, 3>& tile, int iterations);

}  // namespace wavesim::kernels::gemm
