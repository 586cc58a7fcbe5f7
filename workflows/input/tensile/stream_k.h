#pragma once

// hipBLASLt's choice of a stream-K grid: the default rule of its library Origami, "k_split_aware".

#include <cstdint>

#include "workflows/input/tensile/kernel.h"

namespace wavesim::workflows::tensile {

struct StreamKWork {
  Tiling tiling;
  std::int64_t tile_bytes = 0;       ///< of one workgroup's partial sums
  std::int64_t iteration_bytes = 0;  ///< of one line of an input, as hipBLASLt reckons them
  std::int64_t compute_units = 0;
  std::int64_t occupancy = 1;  ///< workgroups on a compute unit
};

/// Whether the tiles are so few and so deep that a second kernel should add up their parts.
bool wants_parallel_reduction(const StreamKWork& work);

/// Whether the kernel's divisions are exact when this many workgroups share the work.
bool divides_exactly(const Tiling& tiling, std::int64_t workgroups);

std::int64_t stream_k_grid(const StreamKWork& work, bool parallel_reduction);

}  // namespace wavesim::workflows::tensile
