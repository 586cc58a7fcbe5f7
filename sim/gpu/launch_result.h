#pragma once

#include "sim/gpu/gpu.h"
#include "sim/gpu/power.h"

namespace wavesim::sim {

/// The figures of a timed launch at its clock, and what bounds it. It has no record.
LaunchResult result_of(const PreparedLaunch& launch, const TimedLaunch& timed, const LaunchClock& clock,
                       const models::Device& device, const models::Conditions& conditions);

}  // namespace wavesim::sim
