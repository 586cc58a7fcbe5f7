// The wait counters. Hardware does not hold back an instruction that touches the destination of a load in
// flight; s_waitcnt must. Vector memory returns in order on vmcnt, and LDS in order on lgkmcnt, so a count of
// N covers all but the last N. Scalar and flat accesses return in any order, so only a count of 0 covers
// them.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "isa/analysis/control_flow.h"
#include "isa/analysis/hazards.h"

namespace wavesim::isa {

/// Bits whose meaning is the caller's, one set for each instruction. A barrier waits for the memory
/// instructions in flight whose tags overlap its own.
using Tags = std::uint64_t;

/// The one wait that is as strict as `a` and `b` together.
WaitCounts both(WaitCounts a, WaitCounts b);

struct MissingWait {
  int producer = 0, consumer = 0;  ///< instruction indices; the producer is the last that must have returned
  RegRange registers;              ///< the producer's destination; empty if the consumer is a barrier
  WaitCounts counts;               ///< the loosest wait that is safe on every path
};

/// Every instruction that needs a wait before it, in program order. Each wait is taken to be added, so that
/// one gap is reported once. `tags` may be empty.
///
/// A counter's largest value is a real limit for Margin::minimal, which credits lgkmcnt(15) with all but the
/// last 15 accesses. Margin::safe takes it for no wait, as LLVM does.
std::vector<MissingWait> find_missing_waits(const Program& program, const ControlFlow& flow, Margin margin,
                                            std::span<const Tags> tags = {});

/// Adds the loosest safe waits, as late as possible. Existing waits stay, and one that stands just where
/// another is needed is tightened instead.
void insert_waits(Program& program, std::span<const Tags> tags = {});

}  // namespace wavesim::isa
