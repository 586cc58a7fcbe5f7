#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "isa/tables/mfma.h"
#include "models/device.h"
#include "sim/gpu/gpu.h"
#include "sim/gpu/prepared_job.h"
#include "sim/memory/traffic.h"
#include "traces/run.h"

namespace wavesim::sim {

/// What waves do besides moving data, as far as it takes energy or fills a unit.
struct Activity {
  std::vector<std::pair<const isa::Mfma*, double>> mfmas;
  double wide_valu_instructions = 0;  ///< of the VALU's, those on 64 bits for each lane
  double valu_instructions = 0, lds_cycles = 0, instructions = 0;
  double atomics = 0;     ///< instructions, on global memory
  double code_lines = 0;  ///< that a workgroup runs, on average

  double mfma_cycles() const;
};

/// `visits` is by block, for the whole launch. The LDS takes `conflict_factor` times its least cycles.
Activity activity_of(const PreparedLaunch& launch, std::span<const double> visits,
                     double conflict_factor = 1);

/// One launch at one clock.
struct LaunchTiming {
  double cycles = 0;
  double occupied = 0;  ///< the mean share of those cycles until a compute unit's last workgroup ends
  Activity activity;
  Traffic traffic;
  std::vector<Traffic> by_buffer;
  Extent extent;
  ExecutionNotes notes;
  traces::Run run;
  std::vector<traces::WorkgroupSpan> spans;
};

/// The cycles for which each level's bandwidth is in use.
std::array<double, kLevels> busy_cycles(const Traffic& traffic, const models::Device& device,
                                        double clock_mhz);
/// The cycles that atomics need at least, for their number or for their turns at one line.
double atomic_cycles(const Traffic& traffic, const models::Chip& chip, double clock_mhz);

}  // namespace wavesim::sim
