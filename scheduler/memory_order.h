#pragma once

// What must stay in order in someone's own loop, beyond what its registers say. Nobody has named its LDS
// regions or its buffers, so any two accesses may touch the same bytes.

#include <span>
#include <vector>

#include "isa/analysis/control_flow.h"
#include "scheduler/graph.h"

namespace wavesim::scheduler {

/// Whether the waits of the loop at `header` may guard memory and not only registers: a store, an atomic, a
/// flat access or a load to LDS can come before its end.
bool communicates(const isa::Program& program, const isa::ControlFlow& flow, int header);

/// Edges among operations of one instruction each; an empty one stands for a label. Nothing passes a label, a
/// branch or a change of mode. With `strict`, memory accesses, waits and barriers all keep their order.
/// Otherwise LDS reads at known addresses may pass each other, and global reads may pass LDS accesses and
/// rise above barriers.
std::vector<Edge> memory_order(std::span<const Operation> operations, const std::vector<bool>& known_address,
                               bool strict);

}  // namespace wavesim::scheduler
