#pragma once

#include "workflows/input/input.h"

namespace wavesim::workflows {

/// Throws InputError if someone's launch is seen to reach outside its buffers: its time would be that of a
/// launch that they did not mean. Buffers that follow from a problem are not the user's to correct, so a
/// launch that has any is let through.
void refuse_overrun(const isa::Job& job, const OwnLaunch& own);

}  // namespace wavesim::workflows
