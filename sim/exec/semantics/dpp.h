#pragma once

#include <array>
#include <cstdint>

#include "isa/instruction.h"
#include "sim/exec/state/lanes.h"

namespace wavesim::sim {

/// For each lane, the lane that it reads. A negative entry reads zero.
using LaneSources = std::array<std::int8_t, kLanes>;

/// Returns the lanes of `out` that are known.
LaneMask permute(const LaneSources& from, const Lanes& in, LaneMask known, Lanes& out);

struct DppRouting {
  LaneSources from{};
  LaneMask writes = 0;
};

DppRouting route_dpp(const isa::Instruction& instruction, LaneMask active);

}  // namespace wavesim::sim
