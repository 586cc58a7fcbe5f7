#pragma once

#include <bit>

#include "kernels/attention/problem.h"
#include "kernels/common/builder.h"

namespace wavesim::kernels::attention {

/// What generated code fixes. The sizes below are its parameters.
struct Variant {
  isa::Target target{};
  isa::DataType type = isa::DataType::bf16;
  int head_dim = 0;
  bool causal = false;

  /// Turns a dot product into a power of two: log2(e) / sqrt(head_dim).
  float exponent_scale() const;
};

struct Sizes {
  Formula batch = Formula::parameter("batch");
  Formula heads = Formula::parameter("heads"), kv_heads = Formula::parameter("kv_heads");
  Formula seq_q = Formula::parameter("seq_q"), seq_kv = Formula::parameter("seq_kv");
  Formula group = (heads / kv_heads).named("group");  ///< query heads that share a key head
};

/// The longest sequence. A head of that length stays within a buffer descriptor's range.
inline constexpr std::int64_t kMaxLength = std::int64_t{1} << 22;
inline constexpr int kMaxHeadDim = 4096;

/// The parameters, requirements and the tensors q, k, v and o, which every backend shares.
Plan plan_of_tensors(const Variant& variant);

Values values_of(const AttentionProblem& problem);

constexpr std::int64_t bits_of(float value) { return std::bit_cast<std::uint32_t>(value); }

/// Inverts a VGPR's sum of probabilities. A query that sees no key gets a finite factor, so its output is 0.
void emit_inverse_sum(Builder& b, Operand sum);

/// A new SGPR with the number of keys that a query sees. The causal mask ends at the last query and key.
Operand emit_visible_keys(Builder& b, const Variant& variant, Operand query, Operand seq_q, Operand seq_kv);

}  // namespace wavesim::kernels::attention
