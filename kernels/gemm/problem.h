#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "isa/tables/data_type.h"

namespace wavesim::kernels {

template <typename ProblemType>
class Family;

/// D = alpha op(A) op(B) + beta C + bias, in BLAS terms. D has C's type and layout.
struct GemmProblem {
  std::int64_t m = 0, n = 0, k = 0, batch = 1;
  isa::DataType type = isa::DataType::bf16;
  isa::DataType out_type = isa::DataType::bf16;
  bool trans_a = false, trans_b = false;
  bool row_major = false;
  bool block_scaled = false;  ///< each run of 32 along K has an e8m0 scale
  bool bias = false;          ///< a vector of M elements
  double alpha = 1, beta = 0;
  /// Leading dimensions and batch strides count elements. Where one is absent, the matrices are packed.
  std::optional<std::int64_t> lda, ldb, ldc, stride_a, stride_b, stride_c;
  std::vector<std::string> uncached;  ///< the matrices that bypass the caches: "a", "b", "c" or "d"

  static const Family<GemmProblem>& family();
  bool operator==(const GemmProblem&) const = default;
};

/// The transposes of A and B, as BLAS spells them.
inline const std::vector<std::string> kTransposeNames = {"NN", "NT", "TN", "TT"};

/// The problem's entry in kTransposeNames.
const std::string& transpose_name(const GemmProblem& problem);
/// Gives the problem the transposes at `index` of kTransposeNames.
void set_transposes(GemmProblem& problem, std::size_t index);

/// The result type that BLAS libraries pair with an input type.
isa::DataType default_out_type(isa::DataType type);

}  // namespace wavesim::kernels
