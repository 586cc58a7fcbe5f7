#pragma once

#include <vector>

#include "sim/check/workgroup_check.h"

namespace wavesim::sim {

/// The conflicts that are left once those of writes that store the same are taken out. To tell, it runs
/// their workgroups again with every value computed, on seeded data.
std::vector<LdsConflict> without_equal_writes(const LdsConflicts& conflicts, const isa::Launch& launch,
                                              const std::vector<isa::Buffer>& buffers, const CodeFacts& code,
                                              int trip_count);

}  // namespace wavesim::sim
