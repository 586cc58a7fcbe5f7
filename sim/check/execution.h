#pragma once

// The checks that need addresses. They run the kernel, but go by ordering alone: an access lasts from its
// issue to the wait that proves it complete, and only barriers and flags order one wave's accesses against
// another's.

#include <cstdint>
#include <map>
#include <string>

#include "isa/launch.h"
#include "models/device.h"
#include "sim/check/finding.h"
#include "sim/exec/dispatch.h"

namespace wavesim::sim {

struct ExecutionCheckOptions {
  PathChoice path = {.trip_count = 8};
  /// For an output with gaps, such as a matrix with a longer leading dimension: how many of its bytes hold
  /// results. Any other output must be written whole.
  std::map<std::string, std::uint64_t> result_bytes;
  /// Wave instructions of one launch. A larger one is checked on a sample of its workgroups.
  std::int64_t budget = 4'000'000;
  /// A launch is also sampled if following its outputs would take much more than this of the host's memory.
  std::int64_t host_bytes = std::int64_t{1} << 28;
  /// Limits the workgroups that run at once. Without it, a whole grid can wait at one barrier.
  const models::Device* device = nullptr;
};

/// Finds LDS bytes used before their load has landed, races in LDS and global memory, uses of what was never
/// written, stray and wrapped addresses, outputs written twice or never, and deadlock. A launch without
/// arguments is checked as one workgroup, on several ways through its unknown branches.
Verdict check_execution(const isa::Job& job, const ExecutionCheckOptions& options = {});

}  // namespace wavesim::sim
