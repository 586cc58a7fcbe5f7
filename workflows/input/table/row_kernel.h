#pragma once

#include "support/json.h"
#include "workflows/input/timings/timing.h"

namespace wavesim::workflows {

/// Gives a config's kernel the splitK and wgm of the call, whether it has a Tensile name, options or nothing.
/// Throws InputError if that kernel cannot take them.
void apply_tuning(const timings::StatedProblem& call, Json& config);

}  // namespace wavesim::workflows
