#pragma once

#include <vector>

#include "isa/program.h"
#include "sim/exec/state/wave.h"

namespace wavesim::sim {

/// Values for the unknown scalars of a kernel without a launch. Each guess leads along a path that can really
/// run, and together they send most tests of a size or a switch both ways.
std::vector<Guess> guesses_for(const isa::Program& program);

}  // namespace wavesim::sim
