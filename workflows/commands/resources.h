#pragma once

#include <optional>

#include "isa/launch.h"
#include "models/occupancy.h"

namespace wavesim::workflows {

/// What a kernel holds while it runs, and what did not fit.
struct Resources {
  models::Demand demand;
  int scratch_bytes = 0;  ///< of each work-item
  /// Absent if the kernel uses scratch memory and its metadata does not say what for.
  std::optional<isa::Spills> spills;
};

Resources resources_of(const isa::Launch& launch);

}  // namespace wavesim::workflows
