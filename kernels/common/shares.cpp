#include "kernels/common/shares.h"

namespace wavesim::kernels {

void Shares::bind(std::vector<Binding>& bindings, const Formula& total, const Formula& takers) {
  bindings.push_back({&each, "share", ValueType::u32, total / max(takers, 1)});
  bindings.push_back({&extra, "longer_shares", ValueType::u32, total % max(takers, 1)});
}

void Shares::start(Builder& b, Operand result, Operand index) const {
  const auto temporaries = b.scope();
  const Operand longer = b.scalar("s_min_u32", index, extra);
  b.emit("s_mul_i32", {result, index, each});
  b.emit("s_add_u32", {result, result, longer});
}

void spread_over_xcds(Builder& b, Operand id, Operand count, int xcds, int group) {
  if (xcds == 1) return;
  const auto temporaries = b.scope();
  const Operand xcd = b.sgpr(), turn = b.sgpr();
  Operand size = count, group_start = 0;
  if (group != 0) {
    group_start = b.sgpr();
    b.divide(group_start, id, id, Divisor::constant(group));
    b.emit("s_mul_i32", {group_start, group_start, group});
    size = b.scalar("s_sub_u32", count, group_start);
    b.emit("s_min_u32", {size, size, group});
  }
  const Shares shares{b.sgpr(), b.sgpr()};
  b.divide(shares.each, shares.extra, size, Divisor::constant(xcds));
  b.divide(turn, xcd, id, Divisor::constant(xcds));
  shares.start(b, id, xcd);
  b.emit("s_add_u32", {id, id, turn});
  if (group_start.is_reg()) b.emit("s_add_u32", {id, id, group_start});
}

}  // namespace wavesim::kernels
