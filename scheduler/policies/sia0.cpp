// Tensile's ScheduleIterAlg 0 interleaves nothing: the global reads open the pass, each sub-iteration is its
// LDS reads and then its MFMAs, and the LDS writes go together before the last MFMAs that precede the
// barrier.

#include <algorithm>

#include "scheduler/policies/policies.h"
#include "scheduler/policies/sub_iterations.h"
#include "scheduler/policies/target_slots.h"

namespace wavesim::scheduler {

Order sia0(const PolicyInput& input) {
  // The order within the slot before a sub-iteration.
  constexpr double kLoads = -0.9, kReads = -0.6, kWrites = -0.3;
  const Graph& graph = input.graph;
  const SubIterations steps(graph);
  TargetSlots targets(graph);
  targets.set(graph.of(Role::global_read), kLoads);
  for (int k = 0; k < steps.count(); ++k) targets.set(steps.reads_in(k), steps.start(k) + kReads);
  targets.set(graph.of(Role::lds_write), steps.start(std::max(steps.turn() - 1, 0)) + kWrites);
  return std::move(targets).arrange();
}

}  // namespace wavesim::scheduler
