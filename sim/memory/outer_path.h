#pragma once

#include "models/chip.h"
#include "sim/memory/link.h"

namespace wavesim::sim {

/// An idle latency, stretched by the short queues that form before a link is saturated.
inline double loaded_latency(double idle, double queueing, double load) {
  return idle * (1 + queueing * load * load);
}

/// A share of the HBM's bandwidth, in shader cycles. Reads go first, and write-backs take the time left.
class Hbm {
 public:
  Hbm(const models::Chip& chip, double clock_mhz, double share);

  double read(double horizon, double bytes);
  void write(double horizon, double bytes) { all_.carry(horizon, bytes); }
  void measure(double now) { all_.measure(now); }

  const Link& reads() const { return reads_; }
  const Link& all() const { return all_; }

 private:
  Link reads_;
  Link all_;  ///< at the rate of writes, and also held by reads
};

/// The way from one L2, or from a share of it, through the fabric to the HBM.
class OuterPath {
 public:
  /// `l2_share` is of one L2, and `chip_share` of the HBM.
  OuterPath(const models::Chip& chip, int xcds, double clock_mhz, double l2_share, double chip_share);

  /// Moves the horizon of the links, and lets latencies follow their load until `now`.
  void advance(double horizon, double now);
  void advance(double now) { advance(now, now); }

  /// When data asked for at `cycle` is in the L2. `far` and `farthest` are the shares of it that wait for
  /// the fabric and for the HBM, which includes data that others have asked for already.
  double read(double cycle, double fabric_bytes, double far, double farthest) {
    double queued = fabric_bytes > 0 ? reads_.carry(horizon_, fabric_bytes) : 0;
    if (farthest > 0) queued = std::max(queued, hbm.reads().free());
    return std::max(cycle, queued) + far * fabric_latency_ + farthest * hbm_latency_;
  }

  /// Queues a write-back, and returns when the L2 has room for it among its dirty lines.
  double write(double cycle, double bytes);

  /// When every write-back has left.
  double drained() const { return std::max(writes_.free(), hbm.all().free() - hbm_slack_); }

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
