#pragma once

#include "sim/check/finding.h"

namespace wavesim::sim {

/// Finds a damaged descriptor, and the first use of registers and of scratch that it does not grant.
std::vector<Finding> check_descriptor(const isa::Program& program);

/// What to tell of an access that ends `end` bytes into a lane's scratch; empty if it may.
std::string scratch_fault(const isa::Descriptor& descriptor, std::int64_t end);

}  // namespace wavesim::sim
