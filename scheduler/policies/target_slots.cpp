#include "scheduler/policies/target_slots.h"

#include <algorithm>
#include <limits>
#include <queue>
#include <ranges>
#include <tuple>

namespace wavesim::scheduler {

namespace {

/// Far less than the distance between any two targets.
constexpr double kJustBefore = 1e-6;
constexpr double kNever = std::numeric_limits<double>::infinity();

struct Entry {
  double time = 0;
  int vertex = 0;  ///< negative for an extra step
  OrderEntry step;

  /// Barriers go first among equals, so that fences with one target become one barrier.
  auto key() const { return std::tuple(time, !step.is_barrier(), vertex); }
  bool operator>(const Entry& other) const { return key() > other.key(); }
};

}  // namespace

TargetSlots::TargetSlots(const Graph& graph)
    : graph_(graph), time_(graph.vertices()), parts_(graph.vertices(), 1) {
  int index = 0;
  for (const int mfma : graph.of(Role::mfma)) time_[mfma] = index++;
}

void TargetSlots::set(std::span<const int> vertices, double time) {
  for (const int vertex : vertices) set(vertex, time);
}

void TargetSlots::set_fences(bool fills, double time) {
  for (const int fence : graph_.fences()) {
    if (graph_.handover_of(fence).fills == fills) set(fence, time);
  }
}

double TargetSlots::earliest(int vertex) const {
  double time = -1;
  for (const Edge& edge : graph_.predecessors_in_pass(vertex)) {
    if (time_[edge.from]) time = std::max(time, *time_[edge.from] + parts_[edge.from] - 1);
  }
  return time;
}

void TargetSlots::complete() {
  for (const int vertex : graph_.sequence() | std::views::reverse) {
    if (time_[vertex]) continue;
    double first = kNever;
    bool feeds = false;
    for (const Edge& edge : graph_.successors_in_pass(vertex)) {
      if (!time_[edge.to]) continue;
      first = std::min(first, *time_[edge.to]);
      feeds |= edge.kind != Edge::Kind::reuse;
    }
    if (feeds) time_[vertex] = first - kJustBefore;
  }
  for (const int vertex : graph_.sequence()) {
    if (!time_[vertex]) time_[vertex] = earliest(vertex) + kJustBefore;
  }
}

/// Returns, for each vertex, the time of the first MFMA that needs it.
std::vector<double> TargetSlots::limits() const {
  std::vector<double> limit(graph_.vertices(), kNever);
  for (const int vertex : graph_.sequence() | std::views::reverse) {
    if (graph_.is(vertex, Role::mfma)) limit[vertex] = *time_[vertex];
    for (const Edge& edge : graph_.successors_in_pass(vertex)) {
      limit[vertex] = std::min(limit[vertex], limit[edge.to] - kJustBefore);
    }
  }
  return limit;
}

Order TargetSlots::arrange(bool staggered) && {
  complete();
  const std::vector<double> limit = limits();
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> ready;
  const auto offer = [&](int vertex, int part) {
    const OrderEntry step =
        graph_.is_fence(vertex) ? OrderEntry::barrier() : OrderEntry::part_of(vertex, part, parts_[vertex]);
    ready.push({std::min(*time_[vertex] + part, limit[vertex]), vertex, step});
  };

  std::vector<int> missing(graph_.vertices());
  for (int vertex = 0; vertex < graph_.vertices(); ++vertex) {
    missing[vertex] = static_cast<int>(graph_.predecessors_in_pass(vertex).size());
    if (missing[vertex] == 0) offer(vertex, 0);
  }
  for (const auto& [time, step] : extras_) ready.push({time, -1, step});

  Order order{.staggered = staggered};
  while (!ready.empty()) {
    const auto [time, vertex, step] = ready.top();
    ready.pop();
    if (!step.is_barrier() || order.steps.empty() || !order.steps.back().is_barrier())
      order.steps.push_back(step);
    if (vertex < 0) continue;
    if (step.part + 1 < step.parts) {
      offer(vertex, step.part + 1);
      continue;
    }
    for (const Edge& edge : graph_.successors_in_pass(vertex)) {
      if (--missing[edge.to] == 0) offer(edge.to, 0);
    }
  }
  add_missing_barriers(graph_, order);
  return order;
}

}  // namespace wavesim::scheduler
