#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "scheduler/order.h"

namespace wavesim::scheduler {

/// A policy that works by formula gives each vertex a target, and this finds the legal order that comes
/// nearest. A target is a time that counts MFMAs: the n-th is at n, and slot n lies between n and n + 1.
class TargetSlots {
 public:
  explicit TargetSlots(const Graph& graph);

  void set(int vertex, double time) { time_[vertex] = time; }
  void set(std::span<const int> vertices, double time);
  /// Moves the vertex's target back to `time`, if it is later than that.
  void hasten(int vertex, double time) { time_[vertex] = std::min(*time_[vertex], time); }
  /// Sets the target of every fence that precedes the reads of a region (`fills`), or else its writes.
  void set_fences(bool fills, double time);
  /// The write's parts go in successive slots.
  void split(int operation, int parts) { parts_[operation] = parts; }
  /// Adds a barrier or a change of priority that no dependence asks for.
  void add(double time, OrderEntry step) { extras_.emplace_back(time, step); }

  /// The latest target among what must precede the vertex, or -1.
  double earliest(int vertex) const;

  /// MFMAs stay put and pull forward what they need; anything else waits for what it needs. A vertex without
  /// a target goes just before its consumer, or if it has none, as early as it may.
  Order arrange(bool staggered = false) &&;

 private:
  void complete();
  std::vector<double> limits() const;

  const Graph& graph_;
  std::vector<std::optional<double>> time_;
  std::vector<int> parts_;
  std::vector<std::pair<double, OrderEntry>> extras_;
};

}  // namespace wavesim::scheduler
