#include "sim/gpu/power.h"

#include <algorithm>
#include <cmath>

namespace wavesim::sim {

namespace {

/// The clock and the cycles depend on each other, and this many fixed-point steps settle both.
constexpr int kClockSteps = 8;
constexpr double kPicojoule = 1e-12;

models::Load load_of(const LaunchTiming& timing, double cycles, const models::Device& device,
                     const models::Conditions& conditions) {
  const models::Chip& chip = device.chip();
  const models::Power& power = chip.power;
  const Activity& activity = timing.activity;
  const auto bytes = [&](Level level) { return timing.traffic[level].read + timing.traffic[level].written; };
  double core = (activity.valu_instructions - activity.wide_valu_instructions) * power.valu_pj +
                activity.wide_valu_instructions * power.wide_valu_pj + activity.lds_cycles * power.lds_pj +
                bytes(Level::l2) * power.l2_pj;
  for (const auto& [mfma, count] : activity.mfmas) core += count * models::mfma_picojoules(power, *mfma);
  const double base = cycles * timing.occupied * device.resources().compute_units * power.cycle_pj;
  const double outer = bytes(Level::fabric) * power.fabric_pj + bytes(Level::hbm) * power.hbm_pj;
  const bool events = conditions.timer == models::Conditions::Timer::events;
  return {{base * kPicojoule, core * kPicojoule, outer * kPicojoule},
          cycles,
          chip.launch.gap_us + (events ? chip.launch.events_us : 0),
          conditions.zero_data,
          conditions.timer == models::Conditions::Timer::loop};
}

/// A load together with what the controller still remembers of the earlier ones at its end.
models::Load with_earlier(models::Load load, const models::Load& earlier, const models::Chip& chip) {
  const double kept = std::exp(-load.cycles / chip.peak_mhz / chip.power.burst_us);
  load.energy.base += kept * earlier.energy.base;
  load.energy.core += kept * earlier.energy.core;
  load.energy.outer += kept * earlier.energy.outer;
  load.cycles += kept * earlier.cycles;
  load.idle_us += kept * earlier.idle_us;
  return load;
}

}  // namespace

double CycleLine::at(double other_mhz) const {
  return std::max({cycles + slope * (other_mhz - clock_mhz), least, least_us * other_mhz});
}

CycleLine line_through(const LaunchTiming& timing, const models::Device& device, double clock_mhz,
                       double slope) {
  const auto [l1, l2, fabric, hbm] = busy_cycles(timing.traffic, device, clock_mhz);
  const double simds = device.resources().compute_units * isa::kSimds;
  return {clock_mhz, timing.cycles, std::clamp(slope, 0.0, timing.cycles / clock_mhz),
          std::min(timing.activity.mfma_cycles() / simds / timing.occupied, timing.cycles),
          std::min(std::max({fabric, hbm, atomic_cycles(timing.traffic, device.chip(), clock_mhz)}),
                   timing.cycles) /
              clock_mhz};
}

std::vector<LaunchClock> settle_clocks(std::span<const TimedLaunch> launches, const models::Device& device,
                                       const models::Conditions& conditions) {
  const models::Chip& chip = device.chip();
  std::vector<LaunchClock> clocks;
  models::Load earlier;
  for (const auto& [timing, line] : launches) {
    if (line.cycles == 0) {
      clocks.push_back({conditions.clock_mhz.value_or(chip.peak_mhz), chip.peak_mhz});
      continue;
    }
    const auto load_at = [&](double mhz) { return load_of(timing, line.at(mhz), device, conditions); };
    double sustainable_mhz = line.clock_mhz;
    for (int step = 0; step < (line.slope > 0 ? kClockSteps : 1); ++step)
      sustainable_mhz =
          models::sustained_clock_mhz(chip, with_earlier(load_at(sustainable_mhz), earlier, chip));
    const double mhz = conditions.clock_mhz.value_or(sustainable_mhz);
    const models::Load load = load_at(mhz);
    clocks.push_back({mhz, sustainable_mhz, models::watts_at(chip, load, mhz)});
    earlier = with_earlier(load, earlier, chip);
  }
  return clocks;
}

}  // namespace wavesim::sim
