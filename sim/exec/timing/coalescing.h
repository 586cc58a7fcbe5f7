#pragma once

// What the lanes of one vector memory instruction cost on their way into the L1.

#include <cstdint>
#include <span>

#include "sim/exec/state/registers.h"

namespace wavesim::sim {

/// The active lanes are at `offsets[lane] + alignment` from the start of a line.
struct LaneAddresses {
  const Lanes& offsets;
  LaneMask lanes = 0;
  int alignment = 0;
  int lane_bytes = 0;

  bool is_active(int lane) const { return (lanes & lane_bit(lane)) != 0; }
  std::int64_t at(int lane) const { return std::int64_t{offsets[lane]} + alignment; }
};

/// The cycles in the address unit, with the conflicts on the L1's banks of tags and of data.
int address_cycles(const LaneAddresses& addresses, int line_bytes);

/// Counts an atomic's requests to each of its `sectors`, which ascend; see models::Atomics.
void count_atomic_requests(const LaneAddresses& addresses, std::span<const std::int64_t> sectors,
                           std::span<std::int64_t> requests);

}  // namespace wavesim::sim
