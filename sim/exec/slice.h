#pragma once

// Finds the instructions that an address or a branch depends on.

#include <array>
#include <vector>

#include "isa/analysis/control_flow.h"
#include "sim/exec/semantics/semantics.h"

namespace wavesim::sim {

struct Slice {
  std::vector<Step> steps;   ///< one for each instruction, without its handler
  std::vector<char> needed;  ///< its result matters, or for a store, its data
  /// The subset of `needed` that fast-forwarded iterations run, since they need no addresses. The first is
  /// for an innermost loop, and the second for one that holds others.
  std::array<std::vector<char>, 2> needed_to_fast_forward;
  bool reads_flags = false;
  bool keeps_flags = false;
  bool keeps_lds = false;          ///< something needed is read from LDS
  bool keeps_scratch = false;      ///< or from a spill
  bool buffers_may_spill = false;  ///< scratch is reached through buffer instructions
  bool indexes_registers = false;  ///< s_set_gpr_idx_on hides which VGPRs are used

  /// Whether a vector load's result is unknown in a sliced run, wherever it points.
  bool loads_nothing_kept(const Step& step) const;
};

/// With `keeps_signals`, narrow LDS writes and flag stores are needed even if the program never reads them.
Slice slice_program(const isa::Program& program, const isa::ControlFlow& flow, bool keeps_signals);

}  // namespace wavesim::sim
