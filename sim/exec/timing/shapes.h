#pragma once

// Memoises what address patterns cost. A register that serves as an address is split into a base and a shape,
// the lanes' offsets from it. Kernels have few shapes, and loops move only the bases.

#include <array>
#include <cstdint>
#include <deque>
#include <unordered_map>
#include <vector>

#include "sim/exec/state/registers.h"
#include "sim/exec/timing/lds_banks.h"

namespace wavesim::sim {

inline constexpr int kLineBytes = 128;
/// Moving every lane's LDS address by a multiple of this keeps their conflicts.
inline constexpr int kLdsAlignment = 16;

/// What a shape costs in vector memory, at one width and one position within a cache line.
struct Coverage {
  std::uint8_t lane_bytes = 0, alignment = 0;
  bool atomic = false;
  std::uint8_t address_cycles = 0;
  std::uint16_t bytes = 0;
  std::uint16_t count = 0;
  /// The sectors from the start of the base's line, their byte masks, and an atomic's requests, as Footprint
  /// has them.
  std::vector<std::int64_t> sectors;
};

struct Shape {
  LaneMask lanes = 0;
  std::uint32_t span = 0;  ///< the largest offset
  std::vector<Coverage> coverages;
  /// By direction, whole dwords per lane and alignment; zero until it is asked for.
  std::array<std::array<std::array<std::uint8_t, kLdsAlignment>, 5>, 2> lds_cycles{};
  Lanes offsets{};  ///< zero in inactive lanes
};

class Shapes {
 public:
  /// The shape of a register's `lanes`; the base is then in its tag.
  Shape& of(Registers& registers, unsigned reg, LaneMask lanes) {
    VectorTag& tag = registers.tag(reg);
    if (tag.shape == nullptr || tag.shape->lanes != lanes)
      tag.shape = &intern(registers.vector(reg), lanes, tag.base);
    return *tag.shape;
  }
  /// Sets `base` to the lowest of the values.
  Shape& intern(const Lanes& values, LaneMask lanes, std::uint32_t& base);
  /// The active lanes at addresses `stride` apart.
  Shape& strided(int stride, LaneMask lanes);

  static int lds_cycles(Shape& shape, const LdsPattern& pattern, std::uint32_t base) {
    std::uint8_t& cycles = shape.lds_cycles[pattern.write ? 1 : 0][static_cast<unsigned>(pattern.lane_bytes) /
                                                                   4][base % kLdsAlignment];
    if (cycles == 0) [[unlikely]]
      cycles = measure(shape, pattern, base);
    return cycles;
  }
  static Lanes addresses(const Shape& shape, std::uint32_t base);

  /// Its sectors stay where they are for as long as this object lives.
  const Coverage& coverage(Shape& shape, int lane_bytes, std::uint64_t base, bool atomic,
                           isa::Target target) {
    for (const Coverage& known : shape.coverages) {
      if (known.alignment == base % kLineBytes && known.lane_bytes == lane_bytes && known.atomic == atomic)
        return known;
    }
    return cover(shape, lane_bytes, static_cast<int>(base % kLineBytes), atomic, target);
  }

  /// Shapes and coverages together.
  std::size_t size() const { return shapes_.size() + coverages_; }

 private:
  static std::uint8_t measure(const Shape& shape, LdsPattern pattern, std::uint32_t base);
  const Coverage& cover(Shape& shape, int lane_bytes, int alignment, bool atomic, isa::Target target);

  std::deque<Shape> shapes_;
  std::unordered_multimap<std::uint64_t, Shape*> by_hash_;
  std::array<Shape*, 17> by_stride_{};  ///< the latest of each
  std::size_t coverages_ = 0;
};

}  // namespace wavesim::sim
