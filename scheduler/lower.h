#pragma once

#include <vector>

#include "isa/program.h"
#include "models/core_timing.h"
#include "scheduler/order.h"

namespace wavesim::scheduler {

/// The whole kernel with its loop in the given order: fill, unrolled steady passes and drain, right for any
/// trip count, and then waits and nops.
isa::Program lower(const Source& source, const Graph& graph, const Order& order,
                   const models::FetchTiming& fetch);

/// A program of the steady passes alone, for a search to time. If the waves are staggered, it starts with the
/// barrier that does that. Its last branch closes the loop, and an instruction's Origin::line is the number
/// of its step, from 1.
isa::Program lower_steady_passes(const Source& source, const Graph& graph, const Order& order,
                                 const models::FetchTiming& fetch);

/// Adds the waits and nops to a kernel that has no pipelined loop.
isa::Program lower(const Source& source);

/// Moves the instruction at index `header` to `alignment` bytes past a fetch block's start, by adding nops
/// before the instruction that leads into it.
void align(isa::Program& program, int header, int alignment, const models::FetchTiming& fetch);

/// The index of the first instruction of the steady passes, in a program from `lower`.
int steady_header(const isa::Program& program);

}  // namespace wavesim::scheduler
