// Random numbers and random orders that need no state, so that any element can be had at once.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <ranges>

#include "support/integers.h"

namespace wavesim::workflows {

/// The `index`th output of SplitMix64.
constexpr std::uint64_t seeded_bits(std::uint64_t seed, std::uint64_t index) {
  return mix_bits(seed + (index + 1) * 0x9e3779b97f4a7c15);
}

/// A seeded permutation of the numbers below `count`. A Feistel network permutes the numbers below the next
/// power of two, and is applied again while its result is too large, which takes fewer than two passes on
/// average.
class Shuffle {
 public:
  Shuffle(std::uint64_t count, std::uint64_t seed) : count_(count) {
    const auto bits = static_cast<int>(std::bit_width(count > 0 ? count - 1 : 0));
    const std::uint64_t low = (std::uint64_t{1} << bits / 2) - 1;
    const std::uint64_t high = (std::uint64_t{1} << bits) - 1 - low;
    for (std::size_t i = 0; i < rounds_.size(); ++i)
      rounds_[i] = {seeded_bits(seed, i), i % 2 == 0 ? low : high};
  }

  /// The number at this position, which must be below `count`.
  std::uint64_t at(std::uint64_t position) const { return walk(position, rounds_); }
  /// The inverse of `at`.
  std::uint64_t position_of(std::uint64_t number) const { return walk(number, std::views::reverse(rounds_)); }

 private:
  /// A round changes one half of the bits by a hash of the other half, so it is its own inverse.
  struct Round {
    std::uint64_t key = 0, half = 0;
  };

  std::uint64_t walk(std::uint64_t number, const auto& rounds) const {
    do {
      for (const Round& round : rounds) number ^= seeded_bits(round.key, number & ~round.half) & round.half;
    } while (number >= count_);
    return number;
  }

  std::uint64_t count_;
  std::array<Round, 4> rounds_;
};

}  // namespace wavesim::workflows
