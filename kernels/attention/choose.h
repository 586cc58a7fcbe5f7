#pragma once

#include "kernels/attention/backends.h"

namespace wavesim::kernels::attention {

/// Takes the first of `kernel.backends` that can serve the problem. If none can, it warns with each one's
/// reason and takes `math`. The pinned kernel names the backend that runs.
Choice choose(const Request& request);

}  // namespace wavesim::kernels::attention
