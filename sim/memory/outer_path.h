#pragma once

#include "models/chip.h"
#include "sim/memory/link.h"

namespace wavesim::sim {

/// An idle latency, stretched by the short queues that form before a link is saturated.
inline double loaded_latency(double idle, double queueing, double load) {
  return idle * (1 + queueing * load * load);
}

/// The HBM's bandwidth, in shader cycles. Reads go first, and write-backs take the time left.
class Hbm {
 public:
  Hbm(const models::Chip& chip, double clock_mhz);

  double read(double horizon, double bytes);
  void write(double horizon, double bytes) { all_.carry(horizon, bytes); }
  void measure(double now) { all_.measure(now); }
  void spread_over(double cycles) {
    reads_.spread_over(cycles);
    all_.spread_over(cycles);
  }

  const Link& reads() const { return reads_; }
  const Link& all() const { return all_; }

 private:
  Link reads_;
  Link all_;  ///< at the rate of writes, and also held by reads
};

/// The way from one L2 through the fabric to the HBM.
class OuterPath {
 public:
  OuterPath(const models::Chip& chip, int xcds, double clock_mhz);

  /// Moves the horizon of the links, and lets latencies follow their load until then.
  void advance(double horizon);

  void spread_over(double cycles) {
    reads_.spread_over(cycles);
    writes_.spread_over(cycles);
  }

  /// Returns when the fabric has carried a read. One that stands for a `crowd` of them is in their middle.
  double carry_read(double bytes, double crowd = 1) {
    return reads_.carry(horizon_, bytes * crowd) - reads_.cycles_for(bytes * (crowd - 1) / 2);
  }
  /// When data that was asked for at `cycle` is in the L2.
  double arrival(double cycle, double carried, bool from_hbm) const {
    const double queued = std::max(cycle, carried);
    return queued + fabric_latency_ + (from_hbm ? hbm_delay(queued, 1) : 0);
  }
  /// What the HBM adds for a read that comes to it at `cycle`: its queue, and this share of its latency.
  double hbm_delay(double cycle, double share) const {
    return std::max(hbm.reads().free() - cycle, 0.0) + hbm_latency_ * share;
  }

  /// Queues a write-back, and returns when the L2 has room for it among its dirty lines.
  double write(double cycle, double bytes);

  /// When every write-back has left.
  double drained() const { return std::max(writes_.free(), hbm.all().free() - hbm_slack_); }

  double hbm_slack() const { return hbm_slack_; }

  Hbm hbm;

 private:
  Link reads_, writes_;
  double queueing_;
  double idle_fabric_latency_, idle_hbm_latency_;
  double fabric_latency_, hbm_latency_;
  double dirty_slack_;  ///< cycles of write-backs that the L2 can hold
  double hbm_slack_;    ///< cycles of write-backs that the Infinity Cache can hold
  double horizon_ = 0;
};

}  // namespace wavesim::sim
