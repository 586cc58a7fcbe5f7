#pragma once

#include <vector>

#include "sim/exec/dispatch.h"

namespace wavesim::sim {

/// The trips of one pass through a loop that reach the timing core. Those between them are fast-forwarded.
struct StreamedTrips {
  int first = 0;  ///< zero streams every trip
  int last = 2;
};

/// The streamed trips of each loop.
std::vector<StreamedTrips> plan_streamed_trips(const Executable& executable, const DispatchOptions& options);

}  // namespace wavesim::sim
