#include "scheduler/policies/policies.h"

#include <stdexcept>

#include "scheduler/schedule.h"

namespace wavesim::scheduler {

namespace {

void warn_of_ignored_keys(const Options& options, std::vector<std::string>& warnings) {
  const auto runs = [&](Policy policy) { return options.order.empty() && options.policy == policy; };
  if ((options.global_reads_per_mfma || options.local_writes_per_mfma) && !runs(Policy::sia3))
    warnings.emplace_back("schedule: rates apply only to policy sia3, so they are ignored");
  if (options.split_local_writes && !runs(Policy::sia3) && !runs(Policy::list))
    warnings.emplace_back("schedule.split_local_writes applies only to sia3 and list, so it is ignored");
}

}  // namespace

PolicyInput policy_input(const Source& source, const Graph& graph, const models::Device& device) {
  return {graph, device, source.waves, can_stagger(source)};
}

Order order_by_policy(const PolicyInput& input, const Options& options, std::vector<std::string>& warnings) {
  warn_of_ignored_keys(options, warnings);
  if (!options.order.empty()) return explicit_order(input, options);
  switch (options.policy) {
    case Policy::sia0:
      return sia0(input);
    case Policy::sia1:
      return sia1(input);
    case Policy::sia2:
      return sia2(input);
    case Policy::sia3:
      return sia3(input, options, warnings);
    case Policy::list: {
      ListTuning tuning = usual_tuning(input.graph);
      if (options.split_local_writes) tuning.parts = *options.split_local_writes ? 2 : 1;
      return list(input, tuning);
    }
    case Policy::pingpong:
      return pingpong(input);
    case Policy::search:
      break;
  }
  throw std::logic_error("a search must be turned into an order before it is scheduled");
}

Options pin(const Graph& graph, const Order& order) {
  Options pinned{
      .staggered = order.staggered, .alignment = order.alignment, .early_waits = order.early_waits};
  pinned.order.reserve(order.steps.size());
  for (const OrderEntry step : order.steps) pinned.order.push_back(name(graph, step));
  return pinned;
}

}  // namespace wavesim::scheduler
