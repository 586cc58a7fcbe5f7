// Finds where branches lead. Jumps through registers are followed by propagating constants from s_getpc_b64.
#include <algorithm>
#include <bitset>

#include "isa/analysis/dataflow.h"
#include "isa/tables/syntax.h"
#include "isa/text/text.h"

namespace wavesim::isa {
namespace {

/// The scalar registers that hold the same value on every path. Of an address, only the low half matters.
class Constants {
 public:
  bool merge(const Constants& other) {
    const auto before = known_;
    for (int reg = 0; reg < kTracked; ++reg) {
      if (!other.known_[reg] || other.value_[reg] != value_[reg]) known_.reset(reg);
    }
    return known_ != before;
  }

  std::optional<std::uint32_t> value_of(const Operand& operand) const {
    if (operand.kind == Operand::Kind::integer) return operand.value;
    if (operand.is_reg() && operand.value < kTracked && known_[operand.value]) return value_[operand.value];
    return std::nullopt;
  }

  void step(const Instruction& instruction) {
    const std::optional<std::uint32_t> result =
        instruction.unit() == Unit::salu ? evaluate(instruction) : std::nullopt;
    for (const RegRange written : register_use(instruction).writes) {
      for (int reg = written.first; reg < std::min(written.end(), kTracked); ++reg) known_.reset(reg);
    }
    if (const std::uint32_t reg = instruction.operand[0].value; result && reg < kTracked) {
      known_.set(reg);
      value_[reg] = *result;
    }
  }

 private:
  static constexpr int kTracked = kM0;

  std::optional<std::uint32_t> evaluate(const Instruction& instruction) const {
    if (instruction.has(Trait::reads_pc)) return instruction.address + instruction.bytes;
    const auto a = value_of(instruction.operand[1]), b = value_of(instruction.operand[2]);
    if (!a) return std::nullopt;
    if (instruction.is(Arithmetic::move)) return a;
    // Tensile writes a jump for each sign of the distance. The one that negates a positive distance never
    // runs.
    if (instruction.is(Arithmetic::absolute) && static_cast<std::int32_t>(*a) < 0) return -*a;
    if (!b) return std::nullopt;
    if (instruction.is(Arithmetic::add)) return *a + *b;
    if (instruction.is(Arithmetic::subtract)) return *a - *b;
    return std::nullopt;
  }

  std::bitset<kTracked> known_;
  std::array<std::uint32_t, kTracked> value_{};
};

void resolve_indirect(Program& program) {
  auto& code = program.instructions;
  std::vector<int> targets(code.size(), Instruction::kNoTarget);
  const auto run = [&](const Block& block, Constants& constants) {
    for (int i = block.begin; i < block.end; ++i) {
      if (code[i].has(Trait::indirect)) {
        const Operand& pointer = code[i].operand[code[i].opcode->results];
        const auto address = constants.value_of(pointer);
        targets[i] = address ? instruction_at(program, *address) : Instruction::kNoTarget;
      }
      constants.step(code[i]);
    }
  };
  run_forward<Constants>(program, control_flow(program), run, true);
  for (std::size_t i = 0; i < code.size(); ++i) {
    if (targets[i] != Instruction::kNoTarget) code[i].target = targets[i];
  }
}

}  // namespace

void resolve_branches(Program& program) {
  bool indirect = false;
  for (Instruction& instruction : program.instructions) {
    indirect = indirect || instruction.has(Trait::indirect);
    if (!syntax::is_direct_branch(*instruction.opcode) ||
        instruction.operand_count <= instruction.opcode->slot_count)
      continue;
    instruction.target = instruction_at(program, syntax::branch_address(instruction));
    if (instruction.target != Instruction::kNoTarget) instruction.operand[--instruction.operand_count] = kOff;
  }
  if (indirect) resolve_indirect(program);
}

}  // namespace wavesim::isa
