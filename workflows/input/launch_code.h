#pragma once

#include <vector>

#include "workflows/input/code_input.h"

namespace wavesim::workflows {

/// The kernel of each of a config's launches. It does not depend on the problem. Launches with the same file,
/// kernel and flags share one program, and the distinct ones are loaded in parallel.
std::vector<Code> load_launch_code(const Config& config);

}  // namespace wavesim::workflows
