#pragma once

#include <span>
#include <vector>

#include "sim/check/finding.h"

namespace wavesim::sim {

/// The findings of one cause.
struct FindingGroup {
  const Finding* example = nullptr;  ///< the first of them
  int count = 0;
};

/// The worst cause comes first.
std::vector<FindingGroup> group_by_cause(std::span<const Finding> findings);

}  // namespace wavesim::sim
