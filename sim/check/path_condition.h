#pragma once

// Without a launch, a branch on an unknown value is steered, so an edit of its condition changes no result.
// The path condition shows such an edit. It is what the unknown values must satisfy for a run to take its
// path.

#include <cstdint>
#include <map>
#include <span>
#include <utility>

#include "isa/program.h"

namespace wavesim::sim {

/// A value that a branch tests, named by a hash of how it was computed, and whether the path needs it to be
/// other than zero.
using Constraint = std::pair<std::uint64_t, bool>;
/// Each constraint has the first branch that sets it.
using PathCondition = std::map<Constraint, int>;

/// Adds the constraints of one wave, which ran the instructions `order`.
void add_constraints(const isa::Program& program, std::span<const int> order, PathCondition& condition);

}  // namespace wavesim::sim
