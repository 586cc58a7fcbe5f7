#pragma once

// Moves a memory instruction's data, at once or as late as the waits allow.

#include <array>
#include <cstdint>

#include "sim/exec/semantics/access.h"
#include "sim/exec/state/memory.h"

namespace wavesim::sim {

/// A memory operation on its way. Its addresses and store data are those at issue.
struct Transfer {
  const Step* step = nullptr;
  LaneMask lanes = 0;
  Accesses accesses;
  std::array<Datum, kLanes> data;
};

void run_memory(Wave& wave, const Step& step);
/// For an instruction that is counted like a memory access, but has no address.
void run_unaddressed(Wave& wave, const Step& step);
/// The lane that a lane names in ds_bpermute_b32 or ds_permute_b32.
int addressed_lane(const Wave& wave, const Step& step, int lane);
/// Delivers the result of a lane exchange in the LDS unit.
void return_from_lds(Wave& wave, const Step& step, const Lanes& value, LaneMask known);
void complete_transfers(Wave& wave, isa::WaitCounts counts);

}  // namespace wavesim::sim
