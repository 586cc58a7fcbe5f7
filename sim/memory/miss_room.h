#pragma once

#include <algorithm>
#include <boost/circular_buffer.hpp>
#include <cstdint>
#include <span>

#include "models/chip.h"
#include "sim/exec/stream.h"
#include "sim/memory/cache.h"

namespace wavesim::sim {

/// The room that an L1 has for requests in flight, which leave in order. A miss also holds a line of its set.
class MissRoom {
 public:
  /// Lines in 12 bits for each set, and above those the sectors of all requests.
  using Claim = std::uint64_t;

  explicit MissRoom(const models::L1Cache& l1)
      : sets_(l1.sets),
        line_sectors_(l1.line_bytes / kSectorBytes),
        used_(kEachSet *
                  start(kMostLines, std::max<double>(l1.bytes, l1.miss_bytes) / l1.line_bytes / l1.sets) +
              kSector * start(kMostSectors, l1.miss_bytes / kSectorBytes)) {}

  Claim of_lines(std::span<const Line> lines) const {
    Claim claim = kSector * line_sectors_ * lines.size();
    for (const Line& line : lines) claim += Claim{1} << kSetBits * (line.number & (sets_ - 1));
    return claim;
  }
  static Claim of_stores(int sectors) { return kSector * sectors; }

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
  static constexpr int kSetBits = 12;
  static constexpr Claim kEachSet = 0x001'001'001'001, kSector = Claim{1} << 4 * kSetBits;
  static constexpr Claim kMostLines = 0x7ff, kMostSectors = 0x7fff;
  static constexpr Claim kOverflows = kEachSet * (kMostLines + 1) + kSector * (kMostSectors + 1);

  struct Held {
    double until = 0;
    Claim claim = 0;
  };

  /// A count starts so high that it overflows into its top bit beyond its limit.
  static Claim start(Claim most, double limit) {
    return most - static_cast<Claim>(std::min(limit, static_cast<double>(most)));
  }
  [[gnu::noinline]] void grow() { held_.set_capacity(2 * held_.size() + 1); }

  std::uint64_t sets_, line_sectors_;
  Claim used_;
  boost::circular_buffer<Held> held_;
};

}  // namespace wavesim::sim
