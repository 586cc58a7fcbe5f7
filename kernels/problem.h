#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "isa/tables/data_type.h"

namespace wavesim::kernels {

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
  /// In elements. Absent means packed.
  std::optional<std::int64_t> lda, ldb, ldc, stride_a, stride_b, stride_c;
  std::vector<std::string> uncached;  ///< of "a", "b", "c", "d"

  bool operator==(const GemmProblem&) const = default;
};

/// As BLAS spells the transposes of A and B.
inline const std::vector<std::string> kTransposeNames = {"NN", "NT", "TN", "TT"};

/// The problem's entry in kTransposeNames.
const std::string& transpose_name(const GemmProblem& problem);
/// Gives the problem the transposes at `index` of kTransposeNames.
void set_transposes(GemmProblem& problem, std::size_t index);

/// Forward attention on packed [batch, heads, sequence, head_dim] tensors.
struct AttentionProblem {
  std::int64_t batch = 1, heads = 1, kv_heads = 1, seq_q = 0, seq_kv = 0, head_dim = 0;
  bool causal = false;
  isa::DataType type = isa::DataType::bf16;

  bool operator==(const AttentionProblem&) const = default;
};

struct MemsetProblem {
  std::int64_t bytes = 0;
  int value = 0;
  int offset = 0;  ///< of the first byte, from an aligned address

  bool operator==(const MemsetProblem&) const = default;
};

/// A small kernel that stresses one part of the chip, so that its time pins that part's parameters.
struct ProbeProblem {
  enum class Kind : std::uint8_t { launch, mfma, lds, bandwidth, latency };
  static constexpr std::array kKindNames = {"launch", "mfma", "lds", "bandwidth", "latency"};

  Kind kind = Kind::launch;
  std::int64_t workgroups = 1, trip_count = 0;
  std::int64_t bytes = 0;                    ///< the memory that it reads, over and over
  isa::DataType type = isa::DataType::bf16;  ///< of MFMA operands

  bool operator==(const ProbeProblem&) const = default;
};

using Problem = std::variant<GemmProblem, AttentionProblem, MemsetProblem, ProbeProblem>;

/// The result type that BLAS libraries pair with an input type.
isa::DataType default_out_type(isa::DataType type);

/// Useful floating-point or integer operations.
double operations(const Problem& problem);
/// One line, such as "bf16 TN 8192x8192x8192".
std::string describe(const Problem& problem);

}  // namespace wavesim::kernels
