#include "kernels/gemm/storage.h"

#include <algorithm>

#include "support/error.h"

namespace wavesim::kernels::gemm {
namespace {

using std::int64_t;

Storage storage(char matrix, int64_t rows, int64_t columns, bool rows_contiguous, std::optional<int64_t> ld,
                std::optional<int64_t> stride) {
  Storage result{rows_contiguous ? rows : columns, rows_contiguous ? columns : rows, 0, 0, rows_contiguous};
  result.ld = ld.value_or(result.length);
  // The stride could overflow before the kernel's own requirement refuses this.
  if (result.ld > INT32_MAX) fail("problem.ld{}: is {}, and must be below 2^31", matrix, result.ld);
  result.stride = stride.value_or(result.ld * result.lines);
  return result;
}

struct Matrix {
  Storage (*storage)(const GemmProblem&);
  std::optional<int64_t> GemmProblem::* ld;
  std::optional<int64_t> GemmProblem::* stride;
};

constexpr std::array<Matrix, 3> kMatrices = {{{storage_of_a, &GemmProblem::lda, &GemmProblem::stride_a},
                                              {storage_of_b, &GemmProblem::ldb, &GemmProblem::stride_b},
                                              {storage_of_c, &GemmProblem::ldc, &GemmProblem::stride_c}}};

bool is_small(const GemmProblem& problem, const std::array<int, 3>& tile) {
  constexpr double kMostProducts = 1 << 27, kMostElements = 1 << 23;
  const auto padded = [](int64_t size, int unit) {
    return static_cast<double>(std::max<int64_t>(size, unit));
  };
  const double products =
      padded(problem.m, tile[0]) * padded(problem.n, tile[1]) * padded(problem.k, tile[2]) * problem.batch;
  return products <= kMostProducts && std::ranges::all_of(kMatrices, [&](const Matrix& matrix) {
           const Storage stored = matrix.storage(problem);
           return 1.0 * stored.ld * stored.lines + 1.0 * stored.stride * (problem.batch - 1) <= kMostElements;
         });
}

/// Returns a size of at most `tiles` whole tiles, with the same remainder as `size`.
int64_t shorten(int64_t size, int64_t tile, int64_t tiles) {
  return std::min(size, tiles * tile + size % tile);
}

}  // namespace

Storage storage_of_a(const GemmProblem& problem) {
  return storage('a', problem.m, problem.k, problem.trans_a == problem.row_major, problem.lda,
                 problem.stride_a);
}

Storage storage_of_b(const GemmProblem& problem) {
  return storage('b', problem.k, problem.n, problem.trans_b == problem.row_major, problem.ldb,
                 problem.stride_b);
}

Storage storage_of_c(const GemmProblem& problem) {
  return storage('c', problem.m, problem.n, !problem.row_major, problem.ldc, problem.stride_c);
}

GemmProblem reduce(const GemmProblem& problem, const std::array<int, 3>& tile, int iterations) {
  constexpr int kAlignment = 64;
  if (is_small(problem, tile)) return problem;
  GemmProblem reduced = problem;
  reduced.m = shorten(problem.m, tile[0], problem.m % tile[0] == 0 ? 2 : 1);
  reduced.n = shorten(problem.n, tile[1], problem.n % tile[1] == 0 ? 2 : 1);
  reduced.k = shorten(problem.k, tile[2], iterations);
  reduced.batch = std::min<int64_t>(problem.batch, 2);
  for (const Matrix& matrix : kMatrices) {
    const Storage large = matrix.storage(problem);
    if (problem.*matrix.ld)
      reduced.*matrix.ld = matrix.storage(reduced).length + shorten(large.ld - large.length, kAlignment, 1);
    if ((problem.*matrix.stride).value_or(0) == 0) continue;
    const Storage small = matrix.storage(reduced);
    reduced.*matrix.stride =
        small.ld * small.lines + std::abs(large.stride - large.ld * large.lines) % kAlignment;
  }
  return reduced;
}

}  // namespace wavesim::kernels::gemm
