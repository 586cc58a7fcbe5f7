#pragma once

#include "sim/cu/timed_program.h"
#include "sim/gpu/launch_timing.h"
#include "sim/gpu/sample/sample.h"

namespace wavesim::sim {

/// What is known of a launch before it is timed. It depends on the device's resources and cache sizes, but on
/// none of its speeds.
struct Survey {
  Survey(const PreparedLaunch& launch, const models::Resources& resources);

  Census census;
  double budget;  ///< wave instructions to time at first
  Sample sample;
  std::vector<Reach> reach;
};

/// Times the survey's sample, and a larger one if its throughput does not settle.
LaunchTiming run_sample(const PreparedLaunch& launch, const Survey& survey, const TimedProgram& program,
                        const models::Device& device, double clock_mhz, const GpuOptions& options);

}  // namespace wavesim::sim
