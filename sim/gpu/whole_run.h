#pragma once

#include "sim/cu/timed_program.h"
#include "sim/gpu/launch_timing.h"
#include "sim/memory/tags.h"

namespace wavesim::sim {

/// Runs every wave of the launch on the job's caches. Throws InputError if waves wait for flags for ever.
LaunchTiming run_whole(const PreparedLaunch& launch, const TimedProgram& program,
                       const models::Device& device, double clock_mhz, Caches& caches,
                       const GpuOptions& options);

}  // namespace wavesim::sim
