#pragma once

#include <cstdint>
#include <span>

#include "isa/tables/target.h"
#include "models/lds_phases.h"
#include "traces/run.h"

namespace wavesim::sim {

using models::LdsPattern;
using LdsAddresses = std::span<const std::uint32_t, isa::kLanes>;

inline constexpr std::uint64_t kAllLanes = ~std::uint64_t{0};

/// Cycles on the banks without conflicts: one for each phase.
int ideal_lds_cycles(LdsPattern pattern);

/// Cycles on the banks. A phase takes as many as the most distinct dwords that it wants from one bank; a wide
/// access that is misaligned is served lane by lane.
int lds_cycles(LdsPattern pattern, LdsAddresses addresses, std::uint64_t lanes = kAllLanes);

/// The same, with each lane's phase and the lanes that collide. `instruction` is left at zero.
traces::LdsAccess explain_lds_access(LdsPattern pattern, LdsAddresses addresses,
                                     std::uint64_t lanes = kAllLanes);

}  // namespace wavesim::sim
