#pragma once

#include <string>
#include <string_view>

#include "support/json.h"
#include "workflows/input/timings/timing.h"

namespace wavesim::workflows {

/// Why no generated kernel has the operands of a row's Tensile kernel; empty if one does, or if it is none.
std::string unsupported_operands(std::string_view kernel);

/// Gives a config's kernel the splitK and wgm of the call, whether it has a Tensile name, options or nothing.
/// Throws InputError if that kernel cannot take them.
void apply_tuning(const timings::StatedProblem& call, Json& config);

}  // namespace wavesim::workflows
