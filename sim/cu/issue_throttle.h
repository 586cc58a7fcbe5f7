#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include "models/core_timing.h"
#include "sim/cu/compute_unit.h"
#include "sim/cu/timed_op.h"

namespace wavesim::sim {

/// After a pause in all VALU and matrix work, gfx950 throttles issue: it lets only one SIMD a slot start such
/// work for a while, except in the first slot that several want. The SIMDs ask in a fixed order, whose head
/// moves on after a number of contested slots. The rule is read off traces; AMD does not document it, and it
/// may exist to soften steps in the supply current.
class IssueThrottle {
 public:
  explicit IssueThrottle(const models::ValuTiming& timing)
      : pause_(timing.throttle_pause),
        length_(timing.throttle_cycles),
        contests_per_turn_(timing.throttle_contests),
        starts_after_(timing.throttle_cycles > 0 ? -1 : kForever) {}

  bool exists() const { return length_ > 0; }

  /// Whether work in this slot is sure to be unrestricted, whatever other SIMDs do before it.
  bool is_clear(Cycle cycle) const { return cycle >= end_ && cycle <= starts_after_; }

  /// Returns whether the SIMD may issue in the present slot. Call it only if that slot is not clear.
  bool admits(int simd, Cycle now) {
    if (now > starts_after_) {
      spared_ = kForever;
      end_ = now + kSlot + length_;
    }
    if (now != granted_) {
      granted_ = now;
      holder_ = simd;
    }
    if (simd == holder_) return true;
    spared_ = std::min(spared_, now);
    if (now == spared_) return true;
    if (std::exchange(contested_, now) != now && ++contests_ % contests_per_turn_ == 0) {
      head_ = (head_ + 1) % isa::kSimds;
    }
    return false;
  }

  void note_work(Cycle end) { starts_after_ = std::max(starts_after_, end + pause_); }

  /// The SIMD that asks first.
  int head() const { return head_; }

 private:
  Cycle pause_, length_;
  int contests_per_turn_;
  Cycle starts_after_;  ///< work that first comes after this cycle starts the throttling
  Cycle end_ = 0;
  Cycle spared_ = 0;                     ///< the first slot since the pause that several SIMDs wanted
  Cycle granted_ = -1, contested_ = -1;  ///< the last slots that were granted and contested
  int holder_ = 0;
  int head_ = 0;
  std::int64_t contests_ = 0;
};

}  // namespace wavesim::sim
