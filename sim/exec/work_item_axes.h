#pragma once

#include "isa/program.h"

namespace wavesim::sim {

/// Whether an address or a branch can depend on a work-item's id along y or z. Hand-written kernels often
/// enable all three ids, and even unpack them, but use only the first.
bool uses_second_axis(const isa::Program& program);

}  // namespace wavesim::sim
