#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "sim/cu/resident_wave.h"

namespace wavesim::sim {

/// The calendar of a compute unit: which waves to wake in which slot. The next 63 slots are a ring of masks;
/// waves that sleep longer wait beside it.
class Wheel {
 public:
  /// The slot last taken.
  Cycle now() const { return now_; }

  /// Wakes the waves in `slot`, which must be later than `now()`.
  void add(WaveMask waves, Cycle slot) {
    if (slot - now_ < kSpan) [[likely]] {
      const unsigned place = place_of(slot);
      ring_[place] |= waves;
      occupied_ |= std::uint64_t{1} << place;
      return;
    }
    sleepers_ |= waves;
    first_wake_ = std::min(first_wake_, slot);
    for (; waves != 0; waves &= waves - 1) wakes_[std::countr_zero(waves)] = slot;
  }

  /// The first slot that has waves, or kForever.
  Cycle next() const {
    if (occupied_ == 0) return first_wake_;
    const int slots = std::countr_zero(std::rotr(occupied_, static_cast<int>(place_of(now_))));
    return std::min(first_wake_, now_ + slots * kSlot);
  }

  /// True only if `next()` is a slot, and none of the waves is due in it.
  bool lacks(WaveMask waves, Cycle slot) const {
    return slot != first_wake_ && (ring_[place_of(slot)] & waves) == 0;
  }

  /// Moves on to `next()`, and removes its waves.
  WaveMask take(Cycle slot) {
    now_ = slot;
    if (slot == first_wake_) [[unlikely]]
      wake_sleepers();
    const unsigned place = place_of(slot);
    occupied_ &= ~(std::uint64_t{1} << place);
    return std::exchange(ring_[place], 0);
  }

 private:
  static constexpr unsigned kPlaces = 64;
  static constexpr Cycle kSpan = kPlaces * kSlot;

  static unsigned place_of(Cycle slot) { return static_cast<std::uint64_t>(slot) / kSlot % kPlaces; }

  void wake_sleepers() {
    first_wake_ = kForever;
    for (WaveMask waves = std::exchange(sleepers_, 0); waves != 0; waves &= waves - 1) {
      add(waves & -waves, wakes_[std::countr_zero(waves)]);
    }
  }

  Cycle now_ = -kSlot;
  std::uint64_t occupied_ = 0;
  Cycle first_wake_ = kForever;
  WaveMask sleepers_ = 0;
  std::array<WaveMask, kPlaces> ring_{};
  std::array<Cycle, kMaxWaves> wakes_{};
};

}  // namespace wavesim::sim
