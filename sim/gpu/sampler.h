#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <vector>

#include "isa/launch.h"
#include "models/device.h"
#include "sim/gpu/reuse.h"
#include "sim/gpu/wave_trace.h"
#include "sim/gpu/workgroup_sample.h"

namespace wavesim::sim {

/// Two amounts of work count as the same if they differ by less than this share.
inline constexpr double kSameWork = 0.03;

/// The `index`th of a sequence that covers [0, count) evenly, however early it stops.
std::int64_t spread(std::int64_t index, std::int64_t count);

/// Chooses which workgroups of a launch to sample, and samples each at most once.
class Sampler {
 public:
  /// Whole samples are added to `samples`. The arguments must outlive this.
  Sampler(const isa::Launch& launch, const std::vector<isa::Buffer>& buffers,
          std::shared_ptr<const Executable> executable, std::deque<WorkgroupSample>& samples);

  /// The busiest wave of a workgroup, which samples follow.
  int lead_wave() const { return lead_wave_; }

  /// Samples the workgroups that start together. The result points into this object.
  Generation sample_generation(const models::Resources& resources, int workgroups_per_unit);
  /// Samples the whole grid, and more closely if its work is uneven.
  void sample_grid();

 private:
  const WorkgroupSample* sample(std::int64_t workgroup);
  /// Follows a workgroup only into the first iterations of a loop.
  const WorkgroupSample* glance(std::int64_t workgroup, int loop);
  void spread_over_grid(std::int64_t size);

  const isa::Program& program_;
  const std::vector<isa::Buffer>& buffers_;
  std::int64_t workgroups_;
  Tracer tracer_;
  int lead_wave_ = 0;
  std::int64_t affordable_ = 0;  ///< samples
  std::deque<WorkgroupSample>& samples_;
  std::map<std::int64_t, const WorkgroupSample*> by_workgroup_;
  std::deque<WorkgroupSample> glances_;
};

}  // namespace wavesim::sim
