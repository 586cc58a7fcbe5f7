#pragma once

#include <cstdint>

#include "isa/tables/data_type.h"

namespace wavesim::kernels {

template <typename ProblemType>
class Family;

/// Forward attention on packed [batch, heads, sequence, head_dim] tensors.
struct AttentionProblem {
  std::int64_t batch = 1, heads = 1, kv_heads = 1, seq_q = 0, seq_kv = 0, head_dim = 0;
  bool causal = false;
  isa::DataType type = isa::DataType::bf16;

  static const Family<AttentionProblem>& family();
  bool operator==(const AttentionProblem&) const = default;
};

}  // namespace wavesim::kernels
