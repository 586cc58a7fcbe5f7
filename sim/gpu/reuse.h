#pragma once

// Hit rates from footprints. Workgroups in flight on one L2 share a line if they reach it close enough in
// time, which the samples' addresses show. Reuse between generations of workgroups follows from how the
// distinct bytes grow, from those of one generation to those of the whole buffer.

#include <span>
#include <vector>

#include "models/chip.h"
#include "sim/gpu/workgroup_sample.h"
#include "sim/memory/traffic.h"

namespace wavesim::sim {

/// A launch's use of one buffer.
struct BufferUse {
  double size = 0;
  /// The bytes of all workgroups together, without those that a workgroup reads again soon.
  double read_bytes = 0, written_bytes = 0;
};

/// The workgroups that run at the same time.
struct Generation {
  int xcds = 1;           ///< the XCDs that run any of them
  double per_xcd = 1;     ///< workgroups
  double workgroups = 1;  ///< of the whole launch
  const WorkgroupSample* typical = nullptr;
  /// The sampled workgroups were followed only into their first loop, which stands for the rest of their
  /// lives.
  bool glanced = false;
  std::vector<const WorkgroupSample*> same_xcd;    ///< a random sample of the workgroups on the first XCD
  std::vector<const WorkgroupSample*> other_xcds;  ///< a random sample of those on the other XCDs
};

/// What becomes of the bytes that a workgroup first reads from one buffer.
struct Reuse {
  double l2_misses = 1, mall_misses = 1;  ///< shares of those bytes
  double far = 1, farthest = 1;           ///< as in Reach
};

/// The reuse of each buffer.
std::vector<Reuse> estimate_reuse(const Generation& generation, std::span<const BufferUse> uses,
                                  const models::Chip& chip, Warm warm);

}  // namespace wavesim::sim
