// Hazards that the hardware does not check: pairs of instructions that software must keep some wait states
// apart. Any instruction between the two counts as one wait state, and s_nop N as N + 1.
#pragma once

#include <functional>
#include <vector>

#include "isa/analysis/control_flow.h"
#include "isa/tables/hazard_rules.h"

namespace wavesim::isa {

struct Hazard {
  int producer = 0, consumer = 0;  ///< instruction indices
  RegRange registers;              ///< the producer's; empty for a hardware register
  int required = 0;                ///< wait states between the two
  int missing = 0;                 ///< on the shortest path
  hazard::Cause cause{};           ///< This and the next name the rule.
  hazard::Use use{};
  bool excused = false;
};

using Excuse = std::function<bool(const Hazard&)>;

/// Every consumer that comes too early on some path, in program order. Each hazard is taken to be mended, so
/// that one gap is reported once. One that is excused is not, so that it hides no other.
std::vector<Hazard> find_hazards(const Program& program, const ControlFlow& flow, Margin margin,
                                 const Excuse& excuse = {});

/// Whether it is s_nop or v_nop.
bool is_nop(const Instruction& instruction);
/// Whether it is a nop or an s_waitcnt, which only let time pass.
bool is_idle(const Instruction& instruction);
/// The wait states that an instruction gives when it stands between two others.
int wait_states_of(const Instruction& instruction);

/// The nops that the rules would not put where they are, or not at their full length, in program order.
std::vector<int> unexplained_nops(const Program& program, const ControlFlow& flow);

/// The s_nop instructions that take this long.
std::vector<Instruction> nops(int wait_states, Target target);

/// Adds the fewest s_nop instructions that leave no hazard. Call it after `insert_waits`, then `lay_out`.
void insert_nops(Program& program);

/// The wait states that must lie between the two instructions.
int wait_states_between(const Instruction& producer, const Instruction& consumer, Target target,
                        Margin margin = Margin::safe);

}  // namespace wavesim::isa
