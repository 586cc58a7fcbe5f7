#pragma once

#include "workflows/input/code_input.h"
#include "workflows/input/input.h"

namespace wavesim::workflows {

/// Lays out the buffers and arguments of a config's launches. `code` is what `load_launch_code` gives for
/// them.
Input load_own_launch(const Config& config, const std::vector<Code>& code);
Input load_own_launch(const Config& config);

}  // namespace wavesim::workflows
