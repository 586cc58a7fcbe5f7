#pragma once

#include <string>
#include <vector>

#include "sim/check/workgroup_check.h"

namespace wavesim::sim {

/// The sentences that say what the runs of a launch did not look for.
struct Unchecked {
  std::vector<std::string> sentences;
  bool misses_lds = false;
};

/// `iterations` is how often the runs went round a loop if some branch was unknown, and otherwise 0.
Unchecked what_runs_missed(const isa::Launch& launch, const CodeFacts& code, const Sightings& seen,
                           int iterations);

/// Whether the instruction has an address in the LDS.
bool addresses_lds(const isa::Instruction& instruction);

}  // namespace wavesim::sim
