#pragma once

#include <algorithm>

#include "sim/gpu/launch_timing.h"
#include "sim/gpu/sample/census.h"
#include "traces/activity.h"

namespace wavesim::sim {

/// The cycles that a launch needs at least for each of its resources, before it has been timed.
struct Needs {
  Needs(const PreparedLaunch& launch, const Census& census, double occupied, const Traffic& traffic,
        const models::Device& device)
      : activity(activity_of(launch, census.visits)),
        memory(std::ranges::max(busy_cycles(traffic, device, device.chip().peak_mhz))) {
    const double simds = device.resources().compute_units * isa::kSimds * occupied;
    matrix = activity.mfma_cycles() / simds;
    valu = activity.valu_instructions * traces::kSlot / simds;
    issue = activity.instructions * traces::kSlot / simds / launch.occupancy.waves_per_simd;
    const Work& work = census.classes.front().work;
    const auto issuing = static_cast<double>(work.instructions * traces::kSlot) / launch.launch.waves();
    waits = std::max(static_cast<double>(work.span) - issuing, 0.0) *
            std::max(launch.rounds(device.resources()), 1.0);
    reads_hbm = traffic[Level::hbm].read > 0;
    constexpr double kAllMiss = 0.95;
    streams = traffic[Level::fabric].read >= kAllMiss * traffic[Level::l2].read && memory > waits / 2;
  }

  double most() const { return std::max({matrix, issue, memory}); }

  Activity activity;
  double memory, matrix, valu, issue;
  double waits;  ///< for memory, of one wave after another, if the workgroups are even
  bool reads_hbm;
  bool streams;  ///< It reads nothing twice, and is not bound by latency alone.
};

}  // namespace wavesim::sim
