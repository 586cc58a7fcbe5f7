#include "sim/memory/outer_path.h"

namespace wavesim::sim {

namespace {

constexpr double kDirtyShare = 0.5;  // of the L2, beyond which stores wait for write-backs

double bytes_per_cycle(double gb_per_s, double clock_mhz) { return gb_per_s * 1000 / clock_mhz; }

}  // namespace

Hbm::Hbm(const models::Chip& chip, double clock_mhz)
    : reads_(bytes_per_cycle(chip.hbm.read_gb_per_s, clock_mhz)),
      all_(bytes_per_cycle(chip.hbm.write_gb_per_s, clock_mhz)) {}

double Hbm::read(double horizon, double bytes) {
  all_.occupy(horizon, reads_.cycles_for(bytes));
  return reads_.carry(horizon, bytes);
}

OuterPath::OuterPath(const models::Chip& chip, int xcds, double clock_mhz)
    : hbm(chip, clock_mhz),
      reads_(bytes_per_cycle(chip.fabric.read_gb_per_s / xcds, clock_mhz)),
      writes_(bytes_per_cycle(chip.fabric.write_gb_per_s / xcds, clock_mhz)),
      queueing_(chip.queueing),
      idle_fabric_latency_(chip.fabric.latency_ns * clock_mhz / 1000),
      idle_hbm_latency_(chip.hbm.latency_ns * clock_mhz / 1000),
      fabric_latency_(idle_fabric_latency_),
      hbm_latency_(idle_hbm_latency_),
      dirty_slack_(writes_.cycles_for(kDirtyShare * chip.l2.bytes)),
      hbm_slack_(chip.mall_mib > 0 ? dirty_slack_ : 0) {}

void OuterPath::advance(double horizon) {
  horizon_ = std::max(horizon_, horizon);
  reads_.measure(horizon);
  fabric_latency_ = loaded_latency(idle_fabric_latency_, queueing_, reads_.load());
  hbm_latency_ = loaded_latency(idle_hbm_latency_, queueing_, hbm.all().load());
}

double OuterPath::write(double cycle, double bytes) {
  writes_.carry(horizon_, bytes);
  return std::max(cycle, drained() - dirty_slack_);
}

}  // namespace wavesim::sim
