#include "kernels/attention/shape.h"

#include <cmath>
#include <numbers>

#include "kernels/common/buffer.h"

namespace wavesim::kernels::attention {

float Variant::exponent_scale() const {
  return static_cast<float>(std::numbers::log2e / std::sqrt(head_dim));
}

Plan plan_of_tensors(const Variant& variant) {
  constexpr std::int64_t kMaxHeads = 1 << 20, kMaxRows = INT32_MAX;
  const Sizes s;
  const Formula queries = s.batch * s.heads * s.seq_q, keys = s.batch * s.kv_heads * s.seq_kv;
  Plan plan{.parameters = {{"batch"}, {"heads"}, {"kv_heads"}, {"seq_q"}, {"seq_kv"}}};
  plan.requirements = {in_range("batch", 0, kMaxHeads),
                       in_range("heads", 1, kMaxHeads),
                       in_range("kv_heads", 1, kMaxHeads),
                       in_range("seq_q", 0, kMaxLength),
                       in_range("seq_kv", 1, kMaxLength),
                       {equal(s.heads % s.kv_heads, 0), "heads is a multiple of kv_heads"},
                       {at_most(queries, kMaxRows), "there are fewer than 2^31 queries", "split the batch"},
                       {at_most(keys, kMaxRows), "there are fewer than 2^31 keys", "split the batch"}};

  const int row_bytes = bytes_of(variant.head_dim, variant.type);
  plan.buffers = {{"q", queries * row_bytes, variant.type},
                  {"k", keys * row_bytes, variant.type},
                  {"v", keys * row_bytes, variant.type},
                  {"o", queries * row_bytes, variant.type, isa::Buffer::Role::output}};
  return plan;
}

Values values_of(const AttentionProblem& p) {
  return {{"batch", p.batch},
          {"heads", p.heads},
          {"kv_heads", p.kv_heads},
          {"seq_q", p.seq_q},
          {"seq_kv", p.seq_kv}};
}

void emit_inverse_sum(Builder& b, Operand sum) {
  b.emit("v_max_f32", {sum, bits_of(0x1p-64F), sum});
  b.emit("v_rcp_f32", {sum, sum});
}

Operand emit_visible_keys(Builder& b, const Variant& variant, Operand query, Operand seq_q, Operand seq_kv) {
  if (!variant.causal) return b.scalar("s_mov_b32", seq_kv);
  const Operand keys = b.scalar("s_sub_i32", query, seq_q);
  b.emit("s_add_i32", {keys, keys, 1});
  b.emit("s_min_i32", {keys, keys, 0});
  b.emit("s_add_i32", {keys, keys, seq_kv});
  b.emit("s_max_i32", {keys, keys, 0});
  return keys;
}

}  // namespace wavesim::kernels::attention
