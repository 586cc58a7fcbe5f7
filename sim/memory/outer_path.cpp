#include "sim/memory/outer_path.h"

namespace wavesim::sim {

namespace {

constexpr double kDirtyShare = 0.5;  // of the L2, beyond which stores wait for write-backs

}  // namespace

OuterPath::OuterPath(const models::Chip& chip, int xcds, double clock_mhz)
    : hbm_(chip.hbm, 1, clock_mhz),
      fabric_(chip.fabric, xcds, clock_mhz),
      queueing_(chip.queueing),
      idle_fabric_latency_(chip.fabric.latency_ns * clock_mhz / 1000),
      fabric_latency_(idle_fabric_latency_),
      idle_hbm_spread_(std::min(chip.hbm.spread_ns, chip.hbm.latency_ns) * clock_mhz / 1000),
      loaded_hbm_spread_(chip.hbm.loaded_ns * clock_mhz / 1000),
      write_wait_(chip.hbm.write_wait_ns * clock_mhz / 1000),
      hbm_spread_(idle_hbm_spread_),
      fixed_hbm_latency_(chip.hbm.latency_ns * clock_mhz / 1000 - idle_hbm_spread_),
      dirty_slack_(fabric_.all().cycles_for(kDirtyShare * chip.l2.bytes)),
      hbm_slack_(chip.mall_mib > 0 ? dirty_slack_ : 0) {}

void OuterPath::advance(double horizon) {
  horizon_ = std::max(horizon_, horizon);
  fabric_.measure(horizon);
  fabric_latency_ = loaded_latency(idle_fabric_latency_, queueing_, fabric_.all().load());
}

void OuterPath::see_hbm(const SharedLink& hbm, double write_share) {
  hbm_ = hbm;
  const double load = hbm.all().load();
  hbm_spread_ = idle_hbm_spread_ + load * (loaded_hbm_spread_ * load + write_wait_ * write_share);
}

double OuterPath::write(double cycle, double bytes) {
  fabric_.write(horizon_, bytes);
  return std::max(cycle, drained() - dirty_slack_);
}

}  // namespace wavesim::sim
