#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "traces/profile.h"

namespace wavesim::workflows {

/// One schedule of a loop, as the simulator times it.
struct LoopTiming {
  std::string schedule;  ///< a policy, or "original"
  double cycles_per_iteration = 0;
  double mfma_utilization = 0;
  double time_us = 0;           ///< 0 without a launch
  traces::Breakdown mfma_idle;  ///< by cause; for a loop without MFMAs, one wave's stalls
};

LoopTiming loop_timing(std::string schedule, const traces::Profile& profile, double time_us = 0);

/// What a search won.
struct SearchGain {
  std::vector<LoopTiming> rivals;  ///< the schedules that it had to beat, the best first
  LoopTiming found;
  std::int64_t evaluations = 0;
};

}  // namespace wavesim::workflows
