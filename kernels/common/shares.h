#pragma once

#include "kernels/common/builder.h"

namespace wavesim::kernels {

/// `total` things dealt out in order to `takers`, of which the first few get one more.
struct Shares {
  Operand each, extra;

  void bind(std::vector<Binding>& bindings, const Formula& total, const Formula& takers);
  /// result = where the share of taker `index` starts.
  void start(Builder& b, Operand result, Operand index) const;
};

/// The hardware deals workgroups to the XCDs in turn. This renumbers `id`, one of `count`, so that those of
/// one XCD are neighbours: within each `group` of workgroups, or if that is 0 within all.
void spread_over_xcds(Builder& b, Operand id, Operand count, int xcds, int group = 0);

}  // namespace wavesim::kernels
