#pragma once

#include <array>
#include <cstdint>
#include <vector>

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
    streamed_bytes += other.streamed_bytes * times;
    partial_sectors += other.partial_sectors * times;
    partial_bytes += other.partial_bytes * times;
    atomic_requests += other.atomic_requests * times;
  }

  std::array<Bytes, kLevels> levels;
  double streamed_bytes = 0;   ///< of those read from the HBM, that take no place in the Infinity Cache
  double partial_sectors = 0;  ///< that stores to the L2 wrote only in part
  double partial_bytes = 0;    ///< of those written to the fabric, that were stored as parts of sectors
  double atomic_requests = 0;
  double hottest_line_requests = 0;  ///< of those; it is known only for a whole launch
};

/// Traffic by instruction and by the region of memory that it goes to.
class TrafficLog {
 public:
  struct Entry {
    std::uint32_t instruction = 0;
    std::uint32_t region = 0;  ///< as isa::region_of gives it
    Traffic traffic;
    std::int32_t next = -1;  ///< the instruction's next entry
  };

  std::int32_t find(std::uint32_t instruction, std::uint32_t region) {
    if (instruction >= first_.size()) first_.resize(instruction + 1, -1);
    for (std::int32_t at = first_[instruction]; at >= 0; at = entries[at].next) {
      if (entries[at].region == region) return at;
    }
    entries.push_back({.instruction = instruction, .region = region, .next = first_[instruction]});
    return first_[instruction] = static_cast<std::int32_t>(entries.size()) - 1;
  }

  std::vector<Entry> entries;

 private:
  std::vector<std::int32_t> first_;  ///< by instruction
};

}  // namespace wavesim::sim
