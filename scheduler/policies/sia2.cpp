// Tensile's ScheduleIterAlg 2 is for two workgroups that share a compute unit and take turns: a wave does all
// its MFMAs in one burst at the highest priority, while the other workgroup's wave moves data.

#include "scheduler/policies/policies.h"
#include "scheduler/policies/sub_iterations.h"
#include "scheduler/policies/target_slots.h"

namespace wavesim::scheduler {

Order sia2(const PolicyInput& input) {
  // The order within the slot before the burst, and within that after it.
  constexpr double kLoads = -0.9, kReads = -0.6, kRaise = -0.3;
  constexpr double kLower = 0.1, kWrites = 0.3, kNextReads = 0.6, kReady = 0.9;
  const Graph& graph = input.graph;
  const SubIterations steps(graph);
  const double last = steps.mfmas() - 1;
  TargetSlots targets(graph);
  targets.set(graph.of(Role::global_read), kLoads);
  for (int k = 0; k < steps.count(); ++k)
    targets.set(steps.reads_in(k), k < steps.turn() ? kReads : last + kNextReads);
  targets.add(kRaise, OrderEntry::priority(3));
  targets.add(last + kLower, OrderEntry::priority(1));
  targets.set(graph.of(Role::lds_write), last + kWrites);
  targets.add(last + kReady, OrderEntry::priority(2));
  return std::move(targets).arrange();
}

}  // namespace wavesim::scheduler
