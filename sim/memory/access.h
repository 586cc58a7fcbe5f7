#pragma once

#include <cstdint>
#include <span>
#include <utility>

#include "isa/instruction.h"
#include "isa/tables/features.h"
#include "sim/exec/stream.h"
#include "sim/memory/tags.h"

namespace wavesim::sim {

/// What an instruction's scope bits and hints ask of the caches.
struct CachePolicy {
  bool skips_l1 = false;
  bool skips_l2 = false;
  bool streams = false;  ///< passes through the L2 and the Infinity Cache without displacing much

  bool skips_mall() const { return skips_l2 && streams; }
};

inline CachePolicy cache_policy(const isa::Instruction& instruction, isa::Target target, bool uncached) {
  using isa::Flag;
  if (uncached) return {true, true, true};
  const bool atomic = instruction.has(isa::Trait::atomic), streams = instruction.has(Flag::nt);
  if (!isa::feature::kScopeBits.on(target)) return {atomic || instruction.has(Flag::sc0), false, streams};
  // An L2 is coherent only within its XCD, so a wider scope must go past it.
  const bool shared = instruction.has(Flag::sc1) || (atomic && isa::feature::kAtomicsBeyondL2.on(target));
  return {atomic || shared || streams, shared, streams};
}

/// A line is one sector or two.
constexpr int line_shift(int line_bytes) { return line_bytes > kSectorBytes ? 1 : 0; }

/// Calls `visit` with the number of each distinct line that a footprint touches.
template <typename Visit>
void for_each_line(const Footprint& footprint, int line_bytes, Visit visit) {
  const int shift = line_shift(line_bytes);
  const std::uint64_t base = footprint.base;
  std::uint64_t previous = ~std::uint64_t{0};
  for (const std::int64_t offset : std::span(footprint.offsets, footprint.count)) {
    const std::uint64_t line = (base + offset) >> shift;
    if (line != std::exchange(previous, line)) visit(line);
  }
}

/// The same, and with the bytes that it touches in each.
template <typename Visit>
void for_each_masked_line(const Footprint& footprint, int line_bytes, Visit visit) {
  const int shift = line_shift(line_bytes);
  const auto sector = [&](int at) { return footprint.base + footprint.offsets[at]; };
  ByteMask mask;
  for (int at = 0; at < footprint.count; ++at) {
    mask.sectors[sector(at) & shift] = footprint.byte_mask(at);
    if (at + 1 == footprint.count || sector(at + 1) >> shift != sector(at) >> shift)
      visit(sector(at) >> shift, std::exchange(mask, {}));
  }
}

}  // namespace wavesim::sim
