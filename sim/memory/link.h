#pragma once

#include <algorithm>

namespace wavesim::sim {

/// A path of fixed bandwidth. Work queues from a `horizon`, a cycle before which no later request will
/// arrive, so requests between two horizons may come in any order.
class Link {
 public:
  explicit Link(double bytes_per_cycle) : cycles_per_byte_(1 / bytes_per_cycle) {}

  /// Returns the cycle by which the link has carried these bytes and all before them.
  double carry(double horizon, double bytes) { return occupy(horizon, cycles_for(bytes)); }
  double occupy(double horizon, double cycles) {
    busy_ += cycles;
    return free_ = std::max(free_, horizon - spread_) + cycles;
  }
  /// From now on, work may also use the time that the link idled in so many cycles before it.
  void spread_over(double cycles) { spread_ = cycles; }

  double cycles_for(double bytes) const { return bytes * cycles_per_byte_; }
  double free() const { return free_; }

  /// The recent share of time in use, as of the last `measure`.
  double load() const { return load_; }
  void measure(double now) {
    const double elapsed = now - measured_at_;
    if (elapsed < kShortestWindow) return;
    load_ += (std::min(busy_ / elapsed, 1.0) - load_) * std::min(elapsed / (kMemory + spread_), 1.0);
    busy_ = std::max(busy_ - elapsed, 0.0);
    measured_at_ = now;
  }

 private:
  /// The fewest cycles between two measurements, and the cycles over which an earlier load is forgotten.
  static constexpr double kShortestWindow = 128, kMemory = 1024;

  double cycles_per_byte_;
  double free_ = 0, spread_ = 0;
  double busy_ = 0, measured_at_ = 0, load_ = 0;
};

}  // namespace wavesim::sim
