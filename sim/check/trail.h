#pragma once

// What a launch without arguments runs along its chosen path, and how to lead it elsewhere.

#include <cstdint>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "sim/check/path_condition.h"
#include "sim/exec/dispatch.h"

namespace wavesim::sim {

struct Trail {
  std::vector<std::int64_t> runs;  ///< by instruction, over all waves
  std::set<int> dead_stores;       ///< A later store is sure to overwrite each, whatever the arguments.
  /// The registers, with their waves, that end with the result of an instruction on which no store, address
  /// or branch ever depends. Memory shows nothing of that work.
  std::set<std::pair<int, isa::Reg>> unstored;
  std::set<std::pair<int, isa::Reg>> unstored_mfma_results;  ///< the same, of MFMAs alone
  PathCondition condition;
};

/// Throws InputError if a wave does not end.
Trail follow(const isa::Launch& launch, PathChoice path);

/// The blocks of `program` that can be reached, and whose instructions no block of `other` has. Waits and
/// nops do not count.
std::vector<isa::Block> edited_blocks(const isa::Program& program, const isa::Program& other);

/// One conditional branch, made to go one way.
struct Turn {
  int branch = 0;  ///< counted among the conditional ones
  bool taken = false;
};

/// The turns that lead from what ran to an instruction that did not, if any do.
std::optional<std::vector<Turn>> detour(const isa::Program& program, const Trail& trail, int instruction);

/// If a branch was steered, and always the same way, returns the turn that it did not take.
std::optional<Turn> other_way(const isa::Program& program, const Trail& trail, int branch);

/// Whether the two have the same conditional branches, so that a turn means the same in both.
bool branch_alike(const isa::Program& program, const isa::Program& other);

isa::Program with_turns(isa::Program program, const std::vector<Turn>& turns);

}  // namespace wavesim::sim
