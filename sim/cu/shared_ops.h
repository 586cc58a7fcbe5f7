#pragma once

#include <memory>
#include <span>
#include <vector>

#include "sim/exec/stream.h"

namespace wavesim::sim {

using SharedOps = std::shared_ptr<const std::vector<StreamOp>>;

/// Returns a copy of a stream chunk, which must not be empty. If this thread has lately seen an equal chunk,
/// it returns that one's copy. Waves mostly get equal chunks, and one copy for all lets hundreds of compute
/// units share the host's cache.
const SharedOps& share(std::span<const StreamOp> ops);

}  // namespace wavesim::sim
