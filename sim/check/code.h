#pragma once

#include "sim/check/finding.h"

namespace wavesim::sim {

/// What the code alone decides, on every path: registers used before their wait, hazards, and registers and
/// scratch that the descriptor does not grant. `launch` is copied into the findings.
Verdict check_code(const isa::Program& program, int launch = 0);

}  // namespace wavesim::sim
