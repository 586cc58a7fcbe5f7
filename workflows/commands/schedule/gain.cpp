#include "workflows/commands/schedule/gain.h"

namespace wavesim::workflows {

LoopTiming loop_timing(std::string schedule, const traces::Profile& profile, double time_us) {
  LoopTiming timing{.schedule = std::move(schedule), .time_us = time_us};
  if (const auto& loop = profile.loop) {
    timing.cycles_per_iteration = loop->cycles_per_iteration;
    timing.mfma_utilization = loop->mfma_utilization;
    timing.mfma_idle = loop->mfmas > 0 ? loop->mfma_idle : loop->stalls;
  }
  return timing;
}

}  // namespace wavesim::workflows
