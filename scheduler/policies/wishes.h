#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "scheduler/order.h"

namespace wavesim::scheduler {

/// Where a policy that works by formula would like each vertex, and the nearest legal order to that.
/// Time counts MFMAs: the n-th is at n, and slot n lies between n and n + 1.
class Wishes {
 public:
  explicit Wishes(const Graph& graph);

  void set(int vertex, double time) { time_[vertex] = time; }
  void set(std::span<const int> vertices, double time);
  /// Moves a wish forward to `time`, if it is later.
  void hasten(int vertex, double time) { time_[vertex] = std::min(*time_[vertex], time); }
  /// Every fence before the reads of a region (`fills`), or before its writes.
  void set_fences(bool fills, double time);
  /// The write's pieces go in successive slots.
  void split(int operation, int pieces) { pieces_[operation] = pieces; }
  /// A barrier or a change of priority that no dependence asks for.
  void add(double time, OrderEntry step) { extras_.emplace_back(time, step); }

  /// The latest wish among what must precede the vertex, or -1.
  double earliest(int vertex) const;

  /// MFMAs stay put and pull forward what they need; anything else waits for what it needs. A vertex without
  /// a wish goes just before its consumer, or if it has none, as early as it may.
  Order arrange(bool staggered = false) &&;

 private:
  void complete();
  std::vector<double> limits() const;

  const Graph& graph_;
  std::vector<std::optional<double>> time_;
  std::vector<int> pieces_;
  std::vector<std::pair<double, OrderEntry>> extras_;
};

}  // namespace wavesim::scheduler
