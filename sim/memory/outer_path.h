#pragma once

#include "models/chip.h"
#include "sim/memory/link.h"

namespace wavesim::sim {

/// An idle latency, stretched by the short queues that form before a link is saturated.
inline double loaded_latency(double idle, double queueing, double load) {
  return idle * (1 + queueing * load * load);
}

inline double bytes_per_cycle(double gb_per_s, double clock_mhz) { return gb_per_s * 1000 / clock_mhz; }

/// The bandwidth of the fabric or the HBM, in shader cycles. Reads go first, and write-backs take the time
/// left.
class SharedLink {
 public:
  /// It is one of `parts` that have the level's bandwidth together.
  SharedLink(const models::OuterLevel& level, int parts, double clock_mhz)
      : reads_(bytes_per_cycle(level.read_gb_per_s / parts, clock_mhz)),
        all_(bytes_per_cycle(level.write_gb_per_s / parts, clock_mhz)) {}

  double read(double horizon, double bytes) {
    all_.occupy(horizon, reads_.cycles_for(bytes));
    return reads_.carry(horizon, bytes);
  }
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

  void spread_over(double cycles) { fabric_.spread_over(cycles); }

  /// Returns when the fabric has carried a read. One that stands for a `crowd` of them is in their middle.
  double carry_read(double bytes, double crowd = 1) {
    return fabric_.read(horizon_, bytes * crowd) - fabric_.reads().cycles_for(bytes * (crowd - 1) / 2);
  }
  /// When data that was asked for at `cycle` is in the L2, if the Infinity Cache has it.
  double arrival(double cycle, double carried) const { return std::max(cycle, carried) + fabric_latency_; }
  /// What the HBM adds for a read that comes to it at `cycle`: its queue, and this share of its latency,
  /// whose varying part is `luck` times its mean.
  double hbm_delay(double cycle, double luck, double share = 1) const {
    return std::max(hbm_.reads().free() - cycle, 0.0) + (fixed_hbm_latency_ + hbm_spread_ * luck) * share;
  }

  /// Queues a write-back, and returns when the L2 has room for it among its dirty lines.
  double write(double cycle, double bytes);

  /// When every write-back has left.
  double drained() const { return std::max(fabric_.all().free(), hbm_.all().free() - hbm_slack_); }

  double hbm_slack() const { return hbm_slack_; }

  /// Takes the HBM as all XCDs have left it, with this share of writes in its recent load.
  void see_hbm(const SharedLink& hbm, double write_share);

 private:
  SharedLink hbm_, fabric_;
  double queueing_;
  double idle_fabric_latency_, fabric_latency_;
  double idle_hbm_spread_, loaded_hbm_spread_, write_wait_, hbm_spread_, fixed_hbm_latency_;
  double dirty_slack_;  ///< cycles of write-backs that the L2 can hold
  double hbm_slack_;    ///< cycles of write-backs that the Infinity Cache can hold
  double horizon_ = 0;
};

}  // namespace wavesim::sim
