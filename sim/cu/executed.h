#pragma once

// Joins the executor's workgroups to a compute unit.

#include <span>
#include <vector>

#include "sim/cu/compute_unit.h"
#include "sim/exec/dispatch.h"

namespace wavesim::sim {

/// All waves of the workgroup, for the compute unit to place.
std::vector<WaveStart> wave_starts(Workgroup& workgroup);

/// Adds what the executor assumed, and the LDS accesses that it recorded.
void add_notes(std::span<const Workgroup> workgroups, traces::Run& run);

}  // namespace wavesim::sim
