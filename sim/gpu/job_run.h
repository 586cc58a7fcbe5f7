#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "sim/gpu/power.h"
#include "sim/gpu/sample/sampled_run.h"

namespace wavesim::sim {

/// Runs as much of a job as its survey asks for, until the clocks have settled.
class JobRun {
 public:
  JobRun(const isa::Job& job, const models::Device& device, const models::Conditions& conditions,
         const GpuOptions& options);

  /// `near` is empty, or has the same launches on a similar device, at whose clocks they then run once.
  std::vector<TimedLaunch> time(const models::Device& device, std::span<const TimedLaunch> near = {}) const;

  /// Null for an empty grid.
  const PreparedLaunch* launch(std::size_t index) const { return launches_[index].get(); }
  const models::Conditions& conditions() const { return conditions_; }

 private:
  std::vector<TimedLaunch> guess(const models::Device& device) const;
  double footprint_bytes() const;
  /// Runs all of a launch on `caches`, or without them its sample.
  LaunchTiming run_launch(std::size_t index, const TimedProgram& program, const models::Device& device,
                          double clock_mhz, Caches* caches, const GpuOptions& options) const;

  models::Conditions conditions_;
  GpuOptions options_;
  std::vector<std::unique_ptr<const PreparedLaunch>> launches_;
  std::vector<std::optional<Survey>> surveys_;  ///< by launch; empty if the job runs whole
};

}  // namespace wavesim::sim
