#include "sim/exec/state/lanes.h"

namespace wavesim::sim {
namespace {

constexpr int kHalf = kLanes / 2;

LaneMask compare_below(const Lanes& values, std::uint32_t limit) {
  Lanes below;
  for (int lane = 0; lane < kLanes; ++lane) below[lane] = values[lane] < limit ? ~0U : 0U;
  return compress(below);
}

}  // namespace

LaneMask compress(const Lanes& lanes) {
  std::uint32_t low = 0;
  std::uint32_t high = 0;
  for (int i = 0; i < kHalf; ++i) {
    low |= lanes[i] & kHalfMaskBits[i];
    high |= lanes[kHalf + i] & kHalfMaskBits[i];
  }
  return LaneMask{high} << kHalf | low;
}

void blend(LaneMask mask, const Lanes& from, Lanes& to) {
  Lanes chosen;
  expand(mask, chosen);
  for (int i = 0; i < kLanes; ++i) chosen[i] = (from[i] & chosen[i]) | (to[i] & ~chosen[i]);
  to = chosen;
}

LaneMask lanes_below(const Lanes& values, std::uint32_t limit) {
  static const auto kCompare = widest<&compare_below>();
  return kCompare(values, limit);
}

}  // namespace wavesim::sim
