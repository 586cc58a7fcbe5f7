#pragma once

#include <array>
#include <cstdint>

namespace wavesim::sim {

/// `fabric` is what the L2s ask of the Infinity Cache, or of the HBM where there is none.
enum class Level : std::uint8_t { l1, l2, fabric, hbm };
inline constexpr int kLevels = 4;

/// Bytes asked of each level.
struct Traffic {
  struct Bytes {
    double read = 0, written = 0;
  };

  Bytes& operator[](Level level) { return levels[static_cast<int>(level)]; }
  const Bytes& operator[](Level level) const { return levels[static_cast<int>(level)]; }

  void add(const Traffic& other, double times = 1) {
    for (int level = 0; level < kLevels; ++level) {
      levels[level].read += other.levels[level].read * times;
      levels[level].written += other.levels[level].written * times;
    }
  }

  std::array<Bytes, kLevels> levels;
};

/// The innermost level that still holds a job's buffers from its previous run.
enum class Warm : std::uint8_t { l2, mall, none };

}  // namespace wavesim::sim
