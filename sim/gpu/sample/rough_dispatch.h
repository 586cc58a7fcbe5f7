#pragma once

// Deals an uneven grid out to the compute units by the census alone. This times nothing: it only shows which
// units are worth timing, and what runs beside them.

#include <cstdint>
#include <vector>

#include "sim/gpu/sample/census.h"

namespace wavesim::sim {

struct RoughStay {
  std::int64_t workgroup = 0;
  int unit = 0;  ///< on the chip
  float begin = 0, end = 0;
};

/// The stays of an XCD's workgroups below `limit`, in order.
std::vector<RoughStay> rough_dispatch(const PreparedLaunch& launch, const Census& census,
                                      const models::Resources& resources, int xcd, std::int64_t limit);

/// Those of the first kMaxSpans workgroups, for a launch that takes `cycles`.
std::vector<traces::WorkgroupSpan> rough_spans(const PreparedLaunch& launch, const Census& census,
                                               const models::Resources& resources, double cycles);

}  // namespace wavesim::sim
