#include "scheduler/order.h"

#include <fmt/core.h>

#include <algorithm>

namespace wavesim::scheduler {

namespace {

/// Where each operation lies in an order.
class Positions {
 public:
  Positions(const Graph& graph, const Order& order)
      : first_(graph.operations(), -1), last_(graph.operations()), needed_(order.staggered ? 2 : 1) {
    barriers_before_.reserve(order.steps.size());
    for (int i = 0; i < std::ssize(order.steps); ++i) {
      const OrderEntry step = order.steps[i];
      barriers_before_.push_back(barriers_);
      if (step.is_barrier()) ++barriers_;
      if (!step.is_operation()) continue;
      if (first_[step.value] < 0) first_[step.value] = i;
      last_[step.value] = i;
    }
  }

  int first(int operation) const { return first_[operation]; }
  int last(int operation) const { return last_[operation]; }

  /// A handover needs one barrier, or two if the waves are staggered, since half of them are then one barrier
  /// behind.
  std::optional<Violation> lacks_barrier(const Handover& handover) const {
    const int from = std::ranges::max(handover.before, {}, [&](int operation) { return last(operation); });
    const int to = std::ranges::min(handover.after, {}, [&](int operation) { return first(operation); });
    const int between =
        handover.distance * barriers_ + barriers_before_[first(to)] - barriers_before_[last(from)];
    if (between >= needed_) return std::nullopt;
    return Violation{
        .first = from, .second = to, .reversed = handover.distance == 0 && last(from) > first(to)};
  }

 private:
  std::vector<int> first_, last_;
  std::vector<int> barriers_before_;
  int barriers_ = 0;
  int needed_;
};

}  // namespace

std::string name(const Graph& graph, OrderEntry step) {
  if (step.is_barrier()) return "barrier";
  if (!step.is_operation()) return fmt::format("priority.{}", step.value);
  const std::string& whole = graph.operation(step.value).name;
  return step.parts == 1 ? whole : fmt::format("{}[{}/{}]", whole, step.part + 1, step.parts);
}

std::optional<Violation> find_violation(const Graph& graph, const Order& order) {
  const Positions positions(graph, order);
  for (int operation = 0; operation < graph.operations(); ++operation) {
    for (const Edge& edge : graph.predecessors_in_pass(operation)) {
      if (!graph.is_fence(edge.from) && positions.last(edge.from) > positions.first(operation))
        return Violation{.first = edge.from, .second = operation, .edge = &edge, .reversed = true};
    }
  }
  for (const Handover& handover : graph.handovers()) {
    if (const auto violation = positions.lacks_barrier(handover)) return violation;
  }
  return std::nullopt;
}

bool add_missing_barriers(const Graph& graph, Order& order) {
  // Serving the nearest handover first lets its barrier serve the others too.
  while (true) {
    const Positions positions(graph, order);
    std::optional<std::pair<int, int>> nearest;
    for (const Handover& handover : graph.handovers()) {
      const auto violation = positions.lacks_barrier(handover);
      if (!violation) continue;
      if (violation->reversed) return false;
      const std::pair place(handover.distance, positions.first(violation->second));
      nearest = std::min(nearest.value_or(place), place);
    }
    if (!nearest) return true;
    order.steps.insert(order.steps.begin() + nearest->second, OrderEntry::barrier());
  }
}

}  // namespace wavesim::scheduler
