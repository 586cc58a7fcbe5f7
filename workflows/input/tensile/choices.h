#pragma once

#include <cstdint>
#include <optional>

#include "models/device.h"
#include "workflows/input/tensile/arguments.h"

namespace wavesim::workflows::tensile {

/// What the host library would choose, or what makes `workgroups` do the whole problem. Throws InputError if
/// nothing does.
Choices choose(const Kernel& kernel, const kernels::GemmProblem& problem, const models::Device& device,
               std::optional<std::int64_t> workgroups);

}  // namespace wavesim::workflows::tensile
