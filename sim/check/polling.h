#pragma once

// Tells, before a launch is timed, whether the loops in which its waves wait for flags come to an end.

#include <cstdint>
#include <optional>
#include <span>

#include "isa/launch.h"
#include "models/device.h"

namespace wavesim::sim {

/// How many of the launch's workgroups the chip holds at once; at least one.
std::int64_t places_for(const isa::Launch& launch, const models::Device& device);

/// Checks quickly whether the grid comes to a halt early on, if all flags start at zero and only atomics and
/// stores of plain numbers change them. Returns the address of a flag that it then waits for.
std::optional<std::uint64_t> stalling_flag(const isa::Launch& launch, std::span<const isa::Buffer> buffers,
                                           const models::Device& device);

}  // namespace wavesim::sim
