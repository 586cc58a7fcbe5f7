#pragma once

#include <span>
#include <vector>

#include "scheduler/graph.h"

namespace wavesim::scheduler {

// Both run the operations iteration after iteration, through two rotations of `unroll` iterations, and state
// what they meet in passes of the pipelined loop. They throw std::logic_error where a stage runs ahead of
// what it needs.

/// Returns at most one edge for each pair of operations and distance.
std::vector<Edge> register_edges(std::span<const Operation> operations, int unroll, bool all_registers_live);

std::vector<Handover> find_handovers(std::span<const Operation> operations, int unroll);

inline bool loads_to_lds(const Operation& operation) {
  return operation.copies[0].back().instruction.loads_to_lds();
}

inline bool writes_lds(const isa::Instruction& instruction) {
  return instruction.loads_to_lds() ||
         (instruction.unit() == isa::Unit::lds && instruction.has(isa::Trait::store));
}

}  // namespace wavesim::scheduler
