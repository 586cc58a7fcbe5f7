#pragma once

// A program, ready to run: the steps to take for each instruction, and where straight runs of them end.

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "isa/analysis/control_flow.h"
#include "sim/exec/influence.h"
#include "sim/exec/semantics/semantics.h"
#include "sim/exec/state/registers.h"
#include "sim/exec/stream.h"
#include "sim/exec/work.h"

namespace wavesim::sim {

/// What a run is for, which decides how much of the program it executes.
enum class Purpose : std::uint8_t {
  timing,    ///< what addresses and branches depend on, and the cost of each access
  ordering,  ///< the same slice, with every access and wait shown to an observer
  numbers,   ///< everything
  seeded,    ///< everything, with seeded bits for unknown values; unknown branches are still chosen
};

/// What ends a straight run.
enum class Control : std::uint8_t { next, barrier, end, jump, call, scc, vcc, exec };

struct Site {
  std::int32_t run_end = 0;  ///< one past the last instruction of the run that starts here
  std::int32_t heads = -1;   ///< the loop whose header this is
  Control control = Control::next;
  bool jumps_if_zero = false;
  bool flag = false;
  bool side_entry = false;  ///< a loop can be entered here, without passing its header
};

/// The steps of all instructions, in order.
class Listing {
 public:
  /// Returns the step's place.
  int add(const Step& step) {
    steps_.push_back(step);
    return static_cast<int>(steps_.size()) - 1;
  }
  Step& operator[](int place) { return steps_[place]; }
  void end_instruction() { first_.push_back(static_cast<std::int32_t>(steps_.size())); }
  std::span<const Step> of(int begin, int end) const {
    return {steps_.data() + first_[begin], steps_.data() + first_[end]};
  }

 private:
  std::vector<Step> steps_;
  std::vector<std::int32_t> first_ = {0};
};

/// What skipped iterations run: the steps that branches, and the iterations after them, depend on.
struct FastForwardCode {
  Listing steps;
  std::vector<std::vector<isa::Reg>> written;  ///< by loop: the vector registers that those steps write
  /// By loop: every register that those steps read or write, in order, and those on which a pass depends.
  std::vector<std::vector<isa::Reg>> touched, inputs;
  std::vector<char> uses_memory;  ///< by loop: those steps access memory that the waves can change
};

/// A quicker equivalent of the steps, for runs that execute whole. LDS accesses of one run that take the same
/// address register, unchanged, at the same width and alignment, have the same conflicts, so only the first
/// of them is costed.
struct SharedCosts {
  Listing steps;
  /// By LdsOperands::kind: how far the others lie after the first.
  std::vector<std::vector<std::int32_t>> alike;
};

/// What a loop holds, inner loops included.
struct LoopFacts {
  int height = 0;  ///< the depth of the deepest nest within it
  bool has_exit = false, has_loop = false, has_barrier = false, has_flag = false;
  bool writes_kept_memory = false;  ///< memory that the slice reads back

  bool is_skippable() const { return !writes_kept_memory && !has_flag; }
  /// A persistent kernel's loop over its tiles may touch flags in only a few iterations.
  bool is_skippable_between_flags() const { return !writes_kept_memory && (!has_flag || has_loop); }
};

struct Executable {
  Executable(std::shared_ptr<const isa::Program> code, Purpose use, Stores followed = Stores::narrow);

  bool starts_run(int instruction) const {
    return instruction == 0 || sites[instruction - 1].run_end == instruction;
  }
  bool ends_block(int instruction) const {
    return flow.blocks[flow.block_of[instruction]].end == instruction + 1;
  }

  std::shared_ptr<const isa::Program> program;
  Purpose purpose;
  Stores stores;
  isa::ControlFlow flow;
  std::vector<Site> sites;
  std::vector<LoopFacts> loops;
  std::vector<Work> run_work;  ///< by the instruction that ends the run
  VectorSlots slots;
  Listing steps;
  bool wraps = false;  ///< a loop body, which starts again after its last instruction
  bool has_end = false;
  bool reads_flags = false;

  // The rest is filled only for Purpose::timing.
  std::vector<StreamOp> plain_ops;  ///< each instruction, as if nothing conflicted on the LDS banks
  SharedCosts shared_costs;
  std::array<FastForwardCode, 2>
      fast_forward_code;  ///< for skipping an innermost loop, and one that holds others
  Influence influence;
  FastForwardCode path_code;  ///< what branches depend on, in all of the program
  Listing address_steps;      ///< that, and the footprints
  /// Whether those two read the LDS, so that the waves of a workgroup must run them together.
  bool paths_read_lds = false, addresses_read_lds = false;
  bool reads_wide_lds = false;  ///< The slice needs a value that only Stores::all would give it.
};

}  // namespace wavesim::sim
