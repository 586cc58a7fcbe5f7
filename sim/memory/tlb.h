#pragma once

#include <bit>
#include <cstdint>
#include <span>
#include <utility>

#include "models/chip.h"
#include "sim/memory/cache.h"

namespace wavesim::sim {

/// The translations that one compute unit holds.
class Tlb {
 public:
  Tlb(const models::Tlb& tlb, int line_bytes)
      : pages_(tlb.entries),
        shift_(std::countr_zero(static_cast<unsigned>(tlb.page_bytes / line_bytes))),
        miss_cycles_(tlb.miss_cycles) {}

  /// The cycles that these lines wait for their pages. Misses are served side by side.
  double delay(std::span<const Line> lines) {
    bool misses = false;
    for (const Line& line : lines) {
      const std::uint64_t page = line.number >> shift_;
      if (page != std::exchange(latest_, page)) misses |= !pages_.touch(Line(page)).hit;
    }
    return misses ? miss_cycles_ : 0;
  }

 private:
  Cache pages_;
  int shift_;
  double miss_cycles_;
  std::uint64_t latest_ = UINT64_MAX;
};

}  // namespace wavesim::sim
