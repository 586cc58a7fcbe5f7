#pragma once

#include <vector>

#include "sim/exec/dispatch.h"

namespace wavesim::sim {

/// The iterations of one pass through a loop that reach the timing core. Those between them are
/// fast-forwarded.
struct StreamedIterations {
  int first = 0;  ///< zero streams every iteration
  int last = 2;
};

/// The streamed iterations of each loop.
std::vector<StreamedIterations> plan_streamed_iterations(const Executable& executable,
                                                         const DispatchOptions& options);

}  // namespace wavesim::sim
