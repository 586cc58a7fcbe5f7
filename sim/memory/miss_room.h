#pragma once

#include <algorithm>
#include <boost/circular_buffer.hpp>
#include <cstdint>
#include <span>

#include "models/chip.h"
#include "sim/exec/stream.h"
#include "sim/memory/cache.h"
#include "support/integers.h"

namespace wavesim::sim {

/// The room that an L1 has for requests in flight. They leave in order, and each set has its own share.
class MissRoom {
 public:
  /// Sectors, in 16 bits for each set.
  using Claim = std::uint64_t;

  explicit MissRoom(const models::L1Cache& l1)
      : sets_(l1.sets),
        line_sectors_(l1.line_bytes / kSectorBytes),
        used_(kEachSet *
              (kMost - static_cast<Claim>(std::min(l1.miss_bytes / kSectorBytes / l1.sets, kMost / 2.0)))) {}

  Claim of_lines(std::span<const Line> lines) const {
    Claim claim = 0;
    for (const Line& line : lines) claim += line_sectors_ << kSetBits * (line.number & (sets_ - 1));
    return claim;
  }
  /// Stores take no lines, and so load all sets alike.
  Claim of_stores(int sectors) const { return kEachSet * ceil_div<Claim>(sectors, sets_); }

  /// Returns the first cycle from `cycle` on at which the claim fits. `hold` must follow.
  double wait(double cycle, Claim claim) {
    while (!held_.empty() && (held_.front().until <= cycle || ((used_ + claim) & kOverflows) != 0)) {
      cycle = std::max(cycle, held_.front().until);
      used_ -= held_.front().claim;
      held_.pop_front();
    }
    return cycle;
  }
  void hold(double until, Claim claim) {
    if (claim == 0) return;
    if (held_.full()) grow();
    held_.push_back({until, claim});
    used_ += claim;
  }

 private:
  static constexpr int kSetBits = 16;
  static constexpr Claim kEachSet = 0x0001'0001'0001'0001, kMost = 0x7fff,
                         kOverflows = kEachSet * (kMost + 1);

  struct Held {
    double until = 0;
    Claim claim = 0;
  };

  [[gnu::noinline]] void grow() { held_.set_capacity(2 * held_.size() + 1); }

  std::uint64_t sets_, line_sectors_;
  Claim used_;  ///< Each count starts so high that it overflows into its top bit when the set is overfull.
  boost::circular_buffer<Held> held_;
};

}  // namespace wavesim::sim
