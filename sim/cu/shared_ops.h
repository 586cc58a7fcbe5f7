#pragma once

#include <memory>
#include <span>
#include <vector>

#include "sim/exec/stream.h"

namespace wavesim::sim {

using SharedOps = std::shared_ptr<const std::vector<StreamOp>>;

/// A copy of a piece of stream, which is not empty; the same copy as before, if this thread has lately seen
/// an equal piece. Waves mostly get equal pieces, and one copy for all lets hundreds of compute units share
/// the host's cache.
const SharedOps& share(std::span<const StreamOp> ops);

}  // namespace wavesim::sim
