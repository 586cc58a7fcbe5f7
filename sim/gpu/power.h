#pragma once

// The clock of each launch of a job follows from its power, and its cycles from the clock.

#include <span>
#include <vector>

#include "models/clock.h"
#include "sim/gpu/launch_timing.h"

namespace wavesim::sim {

/// Cycles grow with the clock, as far as the launch waits for memory outside the shaders' clock domain.
struct CycleLine {
  double clock_mhz = 0, cycles = 0, slope = 0;
  double least = 0;     ///< the cycles that the matrix cores need at any clock
  double least_us = 0;  ///< the time that the fabric, the HBM and atomics need at any clock

  double at(double other_mhz) const;
};

/// A launch's last run, and how its cycles would differ at other clocks. One that never ran has no cycles.
struct TimedLaunch {
  LaunchTiming timing;
  CycleLine line;
};

CycleLine line_through(const LaunchTiming& timing, const models::Device& device, double clock_mhz,
                       double slope);

struct LaunchClock {
  double mhz = 0;
  double sustainable_mhz = 0;  ///< what the power limit allows, even if the conditions fix the clock
  double watts = 0;
};

/// The power controller remembers the last Power::burst_us, so a short launch shares its budget with those
/// before it.
std::vector<LaunchClock> settle_clocks(std::span<const TimedLaunch> launches, const models::Device& device,
                                       const models::Conditions& conditions);

}  // namespace wavesim::sim
