#pragma once

#include "isa/analysis/control_flow.h"

namespace wavesim::sim {

/// The control flow without the paths on which one scalar comparison comes out both ways. Hand-written
/// kernels rely on that: they skip a prefetch when the trip count is 1, and later skip its wait on the same
/// test.
///
/// A block appears once for each set of outcomes that reaches it. Only `blocks`, with their successors,
/// `order` and `rank` are filled, which is what a forward analysis needs.
isa::ControlFlow feasible_paths(const isa::Program& program);

}  // namespace wavesim::sim
