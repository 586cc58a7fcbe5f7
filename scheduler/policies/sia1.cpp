// Tensile's ScheduleIterAlg 1 deals the memory work out among the sub-iterations. Each has half of its LDS
// reads, its share of the global reads, the other LDS reads, its share of the LDS writes, and then all its
// MFMAs.

#include <algorithm>

#include "scheduler/policies/policies.h"
#include "scheduler/policies/sub_iterations.h"
#include "scheduler/policies/target_slots.h"

namespace wavesim::scheduler {

Order sia1(const PolicyInput& input) {
  // The order within the slot before a sub-iteration.
  constexpr double kFirstReads = -0.8, kLoads = -0.6, kOtherReads = -0.4, kWrites = -0.2;
  const Graph& graph = input.graph;
  const SubIterations steps(graph);
  TargetSlots targets(graph);
  for (int k = 0; k < steps.count(); ++k) {
    const std::span<const int> reads = steps.reads_in(k);
    targets.set(reads.first(reads.size() / 2), steps.start(k) + kFirstReads);
    targets.set(reads.subspan(reads.size() / 2), steps.start(k) + kOtherReads);
  }

  const auto deal = [&](Role role, int first, int end, double place) {
    const std::span<const int> operations = graph.of(role);
    for (std::size_t i = 0; i < operations.size(); ++i) {
      targets.set(operations[i],
                  steps.start(first + static_cast<int>(i * (end - first) / operations.size())) + place);
    }
  };
  // With one iteration of prefetch a write follows its load within the pass, so the writes go last.
  const int end = std::max(steps.turn(), 1);
  const bool deep_prefetch = graph.stages() > 2;
  deal(Role::global_read, 0, deep_prefetch ? end : std::max(end - 1, 1), kLoads);
  deal(Role::lds_write, deep_prefetch ? 0 : end - 1, end, kWrites);
  return std::move(targets).arrange();
}

}  // namespace wavesim::scheduler
