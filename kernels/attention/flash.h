#pragma once

#include "kernels/attention/shape.h"

namespace wavesim::kernels::attention {

/// The edge of every MFMA block, and the registers of its result.
inline constexpr int kBlock = 32;
inline constexpr int kBlockRegisters = 16;

/// The most bytes that padding adds to a row of K or V in LDS.
inline constexpr int kLargestPad = 64;

/// A workgroup owns `queries` rows of one head, and walks K and V in tiles of `keys`.
struct FlashTiling {
  int queries = 256, keys = 64;
  int waves = 8;
  int lds_buffers = 2;
  bool pads_lds = true;  ///< against bank conflicts; without the room for that, it swizzles
  int compute_units = 1, xcds = 1;

  int threads() const { return waves * isa::kLanes; }
  int query_blocks() const { return queries / waves / kBlock; }
};

/// Throws InputError if the tiling needs more registers than a wave has.
Plan flash_plan(const Variant& variant, const FlashTiling& tiling);

}  // namespace wavesim::kernels::attention
