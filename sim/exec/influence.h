#pragma once

// Finds what can make one wave of a launch take another path than the next.

#include <array>

#include "sim/exec/slice.h"

namespace wavesim::sim {

struct Influence {
  std::array<bool, 3> workgroup_axes{};  ///< whether a branch can depend on the workgroup's id along each
  bool work_items = false;               ///< or on a work-item's id
  bool reads_buffers = false;            ///< whether an address or a branch can depend on a buffer's data
};

Influence find_influence(const isa::Program& program, const isa::ControlFlow& flow, const Slice& slice);

}  // namespace wavesim::sim
