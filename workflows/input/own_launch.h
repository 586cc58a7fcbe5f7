#pragma once

#include "workflows/input/code_input.h"
#include "workflows/input/input.h"

namespace wavesim::workflows {

/// The kernel that a config's `launch` names. It does not depend on the problem.
Code load_launch_code(const Config& config);

/// Lays out the buffers and arguments of a config's `launch`.
Input load_own_launch(const Config& config, Code code);
Input load_own_launch(const Config& config);

}  // namespace wavesim::workflows
