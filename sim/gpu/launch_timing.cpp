#include "sim/gpu/launch_timing.h"

#include <algorithm>
#include <utility>

namespace wavesim::sim {

std::array<double, kLevels> busy_cycles(const Traffic& traffic, const models::Device& device,
                                        double clock_mhz) {
  const models::Chip& chip = device.chip();
  const models::Resources& resources = device.resources();
  const auto cycles = [&](Level level, double read_rate, double write_rate) {
    return std::pair(traffic[level].read / read_rate, traffic[level].written / write_rate);
  };
  const auto both = [](std::pair<double, double> ways) { return ways.first + ways.second; };
  const auto either = [](std::pair<double, double> ways) { return std::max(ways.first, ways.second); };
  const double per_cycle = 1000 / clock_mhz;
  return {
      either(cycles(Level::l2, chip.l1.bytes_per_cycle, chip.l1.bytes_per_cycle)) / resources.compute_units,
      both(cycles(Level::l2, chip.l2.read_bytes_per_cycle, chip.l2.write_bytes_per_cycle)) /
          (chip.l2.channels * resources.xcds),
      either(cycles(Level::fabric, chip.fabric.read_gb_per_s, chip.fabric.write_gb_per_s)) / per_cycle,
      both(cycles(Level::hbm, chip.hbm.read_gb_per_s, chip.hbm.write_gb_per_s)) / per_cycle};
}

double dispatch_interval(const models::LaunchCosts& costs, int waves) {
  return std::max(costs.workgroup_cycles, costs.wave_cycles * waves);
}

}  // namespace wavesim::sim
