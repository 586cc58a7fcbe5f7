#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "isa/launch.h"
#include "models/conditions.h"
#include "models/device.h"
#include "models/occupancy.h"
#include "sim/exec/dispatch.h"
#include "sim/exec/state/job_memory.h"
#include "sim/memory/tags.h"

namespace wavesim::sim {

/// A launch, with the contents of the buffers as it finds them.
struct PreparedLaunch {
  isa::Launch launch;
  std::shared_ptr<const Executable> executable;
  models::Occupancy occupancy;
  std::int64_t workgroups = 0;
  JobMemory memory;
  bool has_data = false;  ///< Its addresses or branches may depend on what `memory` holds.
  BufferSet seeded;       ///< These hold no data, and made-up values decide branches in their place.
  bool reads_own_stores = false;
  bool follows_data = false;  ///< An address or a branch does depend on a buffer, flags aside.

  /// Its workgroups over the chip's room for them.
  double rounds(const models::Resources& resources) const {
    return static_cast<double>(workgroups) / resources.compute_units / occupancy.workgroups;
  }
  /// `contents` is a copy of `memory` that outlives the dispatch.
  Dispatch dispatch(JobMemory& contents, DispatchOptions options = {}) const;
};

/// The cycles between two workgroups that an XCD starts.
inline double dispatch_interval(const models::LaunchCosts& costs, const isa::Launch& launch) {
  return std::max(costs.workgroup_cycles, costs.wave_cycles * launch.waves());
}
/// The flags in buffers that hold no data start at zero.
JobMemory flags_at_start(JobMemory memory);
/// The scratch memory that the launch's waves touch together, at most.
double scratch_bytes(const PreparedLaunch& launch);
/// Several L2s are not coherent with each other, so each launch starts with them empty. With rotating
/// buffers, what a launch has written must leave in the end, and is charged to it.
inline Keeps l2_keeps(const models::Device& device, bool hot) {
  if (device.resources().xcds > 1) return Keeps::nothing;
  return hot ? Keeps::everything : Keeps::clean_lines;
}

/// Leaves out launches with an empty grid, whose places in the result are null. Throws InputError if a kernel
/// does not fit the device, or if an address or a trip count depends on a buffer that holds no data.
std::vector<std::unique_ptr<const PreparedLaunch>> prepare_job(const isa::Job& job,
                                                               const models::Device& device,
                                                               const models::Conditions& conditions);

}  // namespace wavesim::sim
