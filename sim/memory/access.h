#pragma once

#include <cstdint>
#include <span>
#include <utility>

#include "isa/instruction.h"
#include "isa/tables/features.h"
#include "models/chip.h"
#include "sim/exec/stream.h"
#include "sim/memory/cache.h"
#include "sim/memory/traffic.h"

namespace wavesim::sim {

inline double mall_bytes(const models::Chip& chip) { return chip.mall_mib * (1 << 20); }

/// What an instruction's scope bits and hints ask of the caches.
struct CachePolicy {
  bool skips_l1 = false;
  bool skips_l2 = false;
  bool streams = false;  ///< passes through the L2 and the Infinity Cache without displacing much

  bool skips_mall() const { return skips_l2 && streams; }
};

/// Whether stored data is written back over the fabric, and on to the HBM, or is overwritten where it lies
/// by the job's next run. The L2s before an Infinity Cache are not coherent, so a kernel's end empties them.
inline bool leaves_l2(CachePolicy policy, Warm warm, const models::Chip& chip) {
  return warm != Warm::l2 || policy.skips_l2 || chip.mall_mib > 0;
}
inline bool reaches_hbm(CachePolicy policy, Warm warm) { return warm == Warm::none || policy.skips_mall(); }

inline CachePolicy cache_policy(const isa::Instruction& instruction, isa::Target target, bool uncached) {
  using isa::Flag;
  if (uncached) return {true, true, true};
  const bool atomic = instruction.has(isa::Trait::atomic), streams = instruction.has(Flag::nt);
  if (!isa::feature::kScopeBits.on(target)) return {atomic || instruction.has(Flag::sc0), false, streams};
  // An L2 is coherent only within its XCD, so a wider scope must go past it.
  const bool device_scope = instruction.has(Flag::sc1);
  return {atomic || device_scope || streams, device_scope, streams};
}

/// Calls `visit` with each distinct line that a footprint touches. A line is one sector or two.
template <typename Visit>
void for_each_line(const Footprint& footprint, int line_bytes, Visit visit) {
  const int shift = line_bytes > kSectorBytes ? 1 : 0;
  const std::uint64_t base = footprint.base;
  std::uint64_t previous = ~std::uint64_t{0};
  for (const std::int64_t offset : std::span(footprint.offsets, footprint.count)) {
    const std::uint64_t line = (base + offset) >> shift;
    if (line != std::exchange(previous, line)) visit(Line(line));
  }
}

}  // namespace wavesim::sim
