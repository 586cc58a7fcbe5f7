#pragma once

#include "sim/cu/timed_program.h"
#include "sim/gpu/sample/survey.h"

namespace wavesim::sim {

/// Times the survey's sample, and a larger one if its throughput does not settle.
LaunchTiming run_sample(const PreparedLaunch& launch, const Survey& survey, const TimedProgram& program,
                        const models::Device& device, double clock_mhz, const GpuOptions& options);

}  // namespace wavesim::sim
