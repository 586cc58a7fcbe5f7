#pragma once

#include "sim/exec/executable.h"

namespace wavesim::sim {

/// The step that puts an instruction's bank conflicts or footprint into a TimedWave's stream, if it has any.
Handler cost_handler(const Step& step);

LdsOperands lds_operands(const Step& step, isa::Target target);

/// Call once the executable has its sites and steps.
SharedCosts share_costs(const Executable& executable);

}  // namespace wavesim::sim
