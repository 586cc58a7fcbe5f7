#pragma once

#include <optional>
#include <vector>

#include "isa/analysis/control_flow.h"

namespace wavesim::isa {

/// Where the ways out of a block meet again.
struct Join {
  int block = 0;             ///< It post-dominates the block that the ways leave.
  std::vector<int> between;  ///< the blocks that may run before it
};

/// Returns nothing if one way can end, or return from a call, before they meet.
std::optional<Join> join_after(const ControlFlow& flow, int block);

}  // namespace wavesim::isa
