#pragma once

#include <optional>
#include <vector>

#include "isa/program.h"

namespace wavesim::tests {

/// One instruction, weakened. Without a replacement it is removed.
struct Mutation {
  int index;
  std::optional<isa::Instruction> replacement;
};

/// An s_nop takes the place of each wait and barrier, so that no hazard gives the mutant away.
inline std::vector<Mutation> removed_waits_and_barriers(const isa::Program& program) {
  std::vector<Mutation> mutations;
  for (int i = 0; i < std::ssize(program.instructions); ++i) {
    if (program.instructions[i].has(isa::Trait::wait) || program.instructions[i].has(isa::Trait::barrier))
      mutations.push_back({i, isa::Instruction("s_nop", {0})});
  }
  return mutations;
}

/// Each count of a wait goes up by one, and each nop gets shorter by one.
inline std::vector<Mutation> loosened_waits_and_nops(const isa::Program& program) {
  using isa::Instruction;
  std::vector<Mutation> mutations;
  for (int i = 0; i < std::ssize(program.instructions); ++i) {
    const Instruction& instruction = program.instructions[i];
    const std::uint32_t value = instruction.operand[0].value;
    if (instruction.has(isa::Trait::nop))
      mutations.push_back({i, value == 0 ? std::nullopt : std::optional(Instruction("s_nop", {value - 1}))});
    for (const auto counter : {&isa::WaitCounts::vm, &isa::WaitCounts::lgkm}) {
      isa::WaitCounts counts = isa::WaitCounts::decode(value);
      if (instruction.has(isa::Trait::wait) && ++(counts.*counter) < isa::WaitCounts().*counter)
        mutations.push_back({i, Instruction("s_waitcnt", {counts.encode()})});
    }
  }
  return mutations;
}

/// Each fence is removed, and each load and store of the device's scope loses that.
inline std::vector<Mutation> narrowed_scopes(const isa::Program& program) {
  std::vector<Mutation> mutations;
  for (int i = 0; i < std::ssize(program.instructions); ++i) {
    isa::Instruction instruction = program.instructions[i];
    if (instruction.has(isa::Trait::invalidates_l1) || instruction.has(isa::Trait::writes_back_l2)) {
      mutations.push_back({i, isa::Instruction("s_nop", {0})});
    } else if (isa::has_device_scope(instruction, program.target) && !instruction.has(isa::Trait::atomic)) {
      instruction.modifiers.flags &=
          ~(1U << static_cast<int>(isa::Flag::sc0) | 1U << static_cast<int>(isa::Flag::sc1));
      mutations.push_back({i, instruction});
    }
  }
  return mutations;
}

inline isa::Program mutated(isa::Program program, const Mutation& mutation) {
  auto& code = program.instructions;
  if (mutation.replacement) {
    code[mutation.index] = *mutation.replacement;
  } else {
    code.erase(code.begin() + mutation.index);
    program.origins.pop_back();
    for (isa::Instruction& instruction : code)
      instruction.target -= instruction.target > mutation.index ? 1 : 0;
    isa::lay_out(program);
  }
  return program;
}

}  // namespace wavesim::tests
