#include "scheduler/policies/wishes.h"

#include <algorithm>
#include <limits>
#include <queue>
#include <ranges>
#include <tuple>

namespace wavesim::scheduler {

namespace {

/// Far less than the distance between any two wishes.
constexpr double kJustBefore = 1e-6;
constexpr double kNever = std::numeric_limits<double>::infinity();

struct Entry {
  double time = 0;
  int vertex = 0;  ///< negative for an extra step
  OrderEntry step;

  /// Barriers go first among equals, so that fences with one wish become one barrier.
  auto key() const { return std::tuple(time, !step.is_barrier(), vertex); }
  bool operator>(const Entry& other) const { return key() > other.key(); }
};

}  // namespace

Wishes::Wishes(const Graph& graph) : graph_(graph), time_(graph.vertices()), pieces_(graph.vertices(), 1) {
  int index = 0;
  for (const int mfma : graph.of(Role::mfma)) time_[mfma] = index++;
}

void Wishes::set(std::span<const int> vertices, double time) {
  for (const int vertex : vertices) set(vertex, time);
}

void Wishes::set_fences(bool fills, double time) {
  for (const int fence : graph_.fences()) {
    if (graph_.handover_of(fence).fills == fills) set(fence, time);
  }
}

double Wishes::earliest(int vertex) const {
  double time = -1;
  for (const Edge& edge : graph_.predecessors_in_pass(vertex)) {
    if (time_[edge.from]) time = std::max(time, *time_[edge.from] + pieces_[edge.from] - 1);
  }
  return time;
}

void Wishes::complete() {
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

/// By vertex, the time of the first MFMA that needs it.
std::vector<double> Wishes::limits() const {
  std::vector<double> limit(graph_.vertices(), kNever);
  for (const int vertex : graph_.sequence() | std::views::reverse) {
    if (graph_.is(vertex, Role::mfma)) limit[vertex] = *time_[vertex];
    for (const Edge& edge : graph_.successors_in_pass(vertex)) {
      limit[vertex] = std::min(limit[vertex], limit[edge.to] - kJustBefore);
    }
  }
  return limit;
}

Order Wishes::arrange(bool staggered) && {
  complete();
  const std::vector<double> limit = limits();
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> ready;
  const auto offer = [&](int vertex, int piece) {
    const OrderEntry step = graph_.is_fence(vertex) ? OrderEntry::barrier()
                                                    : OrderEntry::piece_of(vertex, piece, pieces_[vertex]);
    ready.push({std::min(*time_[vertex] + piece, limit[vertex]), vertex, step});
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
    if (step.piece + 1 < step.pieces) {
      offer(vertex, step.piece + 1);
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
