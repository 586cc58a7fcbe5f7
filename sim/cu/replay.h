#pragma once

#include <optional>

#include "isa/launch.h"
#include "models/device.h"
#include "traces/run.h"

namespace wavesim::sim {

/// Simulates the waves of a thread trace. It takes from `trace` only the code, each wave's path and place,
/// and the start of the first wave in each slot. The result has the same waves in the same order, with the
/// same instructions. Without `workgroup`, the size is inferred from barriers and the order of starts.
traces::Run replay(const traces::Run& trace, const models::Device& device,
                   std::optional<isa::Dim3> workgroup);

}  // namespace wavesim::sim
