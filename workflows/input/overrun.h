#pragma once

#include "workflows/input/input.h"

namespace wavesim::workflows {

/// Throws InputError if someone's launch is seen to reach outside its buffers: its time would be that of a
/// launch that they did not mean.
void refuse_overrun(const Input& input);

}  // namespace wavesim::workflows
