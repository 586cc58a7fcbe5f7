#pragma once

// A thread trace names no workgroups. This finds them from the order in which waves started.

#include <span>
#include <vector>

#include "traces/run.h"

namespace wavesim::sim {

/// Indices in Run::waves.
using WaveList = std::vector<int>;

/// The waves of each traced compute unit in order of launch, so that a workgroup's are consecutive and in
/// order.
std::vector<WaveList> launch_order(const traces::Run& trace);

/// How many of the first `waves` form a workgroup: `size`, unless the trace lacks some of them.
std::size_t waves_of_one_group(const traces::Run& trace, std::span<const int> waves, std::size_t size);

/// The most waves that start together and that no barrier shows to be independent.
int infer_waves_per_group(const traces::Run& trace, const std::vector<WaveList>& units);

}  // namespace wavesim::sim
