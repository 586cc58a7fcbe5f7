#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "models/device.h"
#include "sim/cu/timed_program.h"
#include "sim/gpu/gpu.h"
#include "sim/gpu/survey.h"
#include "sim/memory/traffic.h"
#include "traces/run.h"

namespace wavesim::sim {

/// One launch at one clock.
struct LaunchTiming {
  double cycles = 0;
  double occupied = 0;  ///< the mean share of those cycles until a compute unit's last workgroup ends
  Traffic traffic;
  std::int64_t instructions = 0;  ///< really issued
  traces::Run run;
  std::vector<traces::WorkgroupSpan> spans;
};

/// The default mode: times one compute unit for each class of workgroup, and dispatches the grid with the
/// costs that these show.
LaunchTiming time_sample(const Survey& survey, const TimedProgram& program, const models::Device& device,
                         double clock_mhz, const GpuOptions& options);

/// Runs every wave of the surveyed launch. Throws InputError if waves poll flags far beyond
/// `expected_cycles`.
LaunchTiming time_exactly(const Survey& survey, const std::vector<isa::Buffer>& buffers,
                          const TimedProgram& program, const models::Device& device, double clock_mhz,
                          double expected_cycles, const GpuOptions& options);

/// The cycles for which each level's bandwidth is in use.
std::array<double, kLevels> busy_cycles(const Traffic& traffic, const models::Device& device,
                                        double clock_mhz);

/// The cycles from one workgroup's start to the next on the same XCD.
double dispatch_interval(const models::LaunchCosts& costs, int waves);

}  // namespace wavesim::sim
