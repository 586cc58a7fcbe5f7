#pragma once

// Finds the instructions that an address or a branch depends on.

#include <array>
#include <bitset>
#include <vector>

#include "isa/analysis/control_flow.h"
#include "sim/exec/semantics/semantics.h"

namespace wavesim::sim {

/// Which stores a slice follows to the loads that it needs. Each includes what `narrow` does.
enum class Stores : std::uint8_t {
  narrow,   ///< those of flags, of spills and of indices in LDS, once a needed value is read from there
  signals,  ///< narrow LDS writes and flag stores, read or not; the masks of v_cndmask come with them
  all,      ///< wide LDS writes and stores to buffers too
};

/// A subset of a slice.
struct SlicePart {
  std::vector<char> needed;
  std::vector<std::bitset<isa::kRegCount>> live;  ///< by loop: the registers that are live at its header
  bool reads_lds = false;
};

struct Slice {
  std::vector<Step> steps;    ///< one for each instruction, without its handler
  std::vector<char> needed;   ///< its result matters, or for a store, its data
  std::vector<char> forgets;  ///< if it is needed, that is only to make its result unknown
  /// The subset of `needed` that fast-forwarded iterations run, since they need no addresses. The first is
  /// for an innermost loop, and the second for one that holds others.
  std::array<std::vector<char>, 2> needed_to_fast_forward;
  SlicePart paths;      ///< what branches depend on
  SlicePart addresses;  ///< that, and what the addresses of vector and scalar memory instructions do
  std::vector<isa::RegisterUse> uses;
  std::vector<char> replaces;  ///< nothing is left of what its vector destination held
  Stores stores = Stores::narrow;
  bool reads_flags = false;
  bool keeps_flags = false;
  bool keeps_lds = false;          ///< something needed is read from LDS
  bool keeps_scratch = false;      ///< or from a spill
  bool buffers_may_spill = false;  ///< scratch is reached through buffer instructions
  bool indexes_registers = false;  ///< s_set_gpr_idx_on hides which VGPRs are used

  /// Whether an LDS load's result is unknown in a sliced run, wherever it points.
  bool loads_nothing_kept(const Step& step) const;
  /// Whether the step is a vector load that can only be from a buffer.
  bool loads_from_buffer(const Step& step) const;
};

/// Slice::paths and Slice::addresses are filled only `with_parts`.
Slice slice_program(const isa::Program& program, const isa::ControlFlow& flow, Stores stores,
                    bool with_parts);

}  // namespace wavesim::sim
