#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

#include "support/integers.h"

namespace wavesim::sim {

/// Seeded draws from the exponential distribution whose mean is one.
class Delays {
 public:
  explicit Delays(std::uint64_t seed) : state_(seed << 40) {}

  double next() { return kQuantiles[mix_bits(++state_) % kQuantiles.size()]; }
  double longest_of(int draws) {
    double longest = 0;
    while (draws-- > 0) longest = std::max(longest, next());
    return longest;
  }

 private:
  /// They are evenly spaced.
  static inline const auto kQuantiles = [] {
    std::array<float, 256> quantiles{};
    for (std::size_t i = 0; i < quantiles.size(); ++i)
      quantiles[i] = static_cast<float>(-std::log((static_cast<double>(i) + 0.5) / quantiles.size()));
    return quantiles;
  }();

  std::uint64_t state_;
};

}  // namespace wavesim::sim
