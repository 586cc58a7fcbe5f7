#include "scheduler/schedule.h"

#include "scheduler/lower.h"
#include "scheduler/policies/policies.h"
#include "support/error.h"

namespace wavesim::scheduler {

bool can_stagger(const Source& source) {
  return source.loop && source.loop->wave.is_reg() && source.waves % (2 * isa::kSimds) == 0;
}

Scheduled schedule(const Source& source, const models::Device& device, const Options& options) {
  if (!source.loop) {
    if (!options.order.empty()) fail("schedule.order: this kernel has no pipelined loop; remove the order");
    return {lower(source)};
  }
  const Graph graph(source.loop->operations);
  Scheduled result;
  const Order order = order_by_policy(policy_input(source, graph, device), options, result.warnings);
  result.program = lower(source, graph, order, device.core().fetch);
  result.pinned = pin(graph, order);
  return result;
}

}  // namespace wavesim::scheduler
