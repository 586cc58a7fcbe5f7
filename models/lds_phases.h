#pragma once

#include <array>
#include <cstdint>

#include "isa/tables/target.h"

namespace wavesim::models {

/// What decides how an LDS access is split into phases. A two-address instruction is two accesses.
struct LdsPattern {
  isa::Target target = isa::Target::gfx942;
  int lane_bytes = 4;  ///< 1, 2, 4, 8, 12 or 16
  bool write = false;

  bool operator==(const LdsPattern&) const = default;
};

/// The banks serve an access in phases, each for a fixed group of lanes. Without conflicts, a phase takes one
/// cycle.
struct LdsPhases {
  int banks = 0;  ///< that the access can reach
  int count = 0;
  std::array<std::uint64_t, 8> lanes{};  ///< a mask for each phase
};

const LdsPhases& lds_phases(LdsPattern pattern);

}  // namespace wavesim::models
