#pragma once

#include <map>
#include <vector>

#include "isa/analysis/counters.h"

namespace wavesim::sim {

struct MissingWaits {
  std::map<int, isa::MissingWait> by_consumer;
  /// Instructions that lack a wait only on a path that the parity of a trip count rules out in every run.
  std::vector<int> ruled_out;
};

/// `paths` are the program's feasible_paths.
///
/// After a loop that is unrolled twice, code picks its ending by the parity of the trip count, and each
/// ending waits for the loads of its own half. No rule relates that branch to the loop's exits, so what is
/// missing only across it is judged by runs on a range of sizes.
MissingWaits find_missing_waits(const isa::Program& program, const isa::ControlFlow& paths);

}  // namespace wavesim::sim
