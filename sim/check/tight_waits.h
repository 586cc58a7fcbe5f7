#pragma once

#include <functional>

#include "isa/program.h"

namespace wavesim::sim {

/// Whether a variant of the program is known to keep its LDS accesses in order.
using LdsOrderTest = std::function<bool(const isa::Program&)>;

/// The loosest counts that the s_waitcnt at `index` can have while every other wait stays as it is.
///
/// Registers are checked on every path. A wait that may also order LDS accesses is loosened only as far as
/// `keeps_lds_order` confirms, and one that may order global memory is left alone.
isa::WaitCounts loosest_counts(isa::Program program, int index, const LdsOrderTest& keeps_lds_order);

}  // namespace wavesim::sim
