#include "isa/instruction.h"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

namespace wavesim::isa {
namespace {

const Opcode& known_opcode(std::string_view mnemonic) {
  const Opcode* opcode = find_opcode(mnemonic);
  if (opcode == nullptr) throw std::logic_error(fmt::format("unknown mnemonic '{}'", mnemonic));
  return *opcode;
}

/// Whether some of a result's old value stays, or is an input.
bool reads_results(const Instruction& instruction) {
  if (instruction.has(Trait::reads_destination)) return true;
  if (instruction.unit() != Unit::valu) {
    // Buffer and scalar atomics return the old value in the registers that held their data.
    const Format format = instruction.opcode->format;
    return instruction.has(Trait::atomic) && format != Format::ds && format != Format::flat;
  }
  const Modifiers& modifiers = instruction.modifiers;
  if (instruction.encoding == Encoding::dpp || modifiers.dpp_control != 0) {
    return !instruction.has(Flag::bound_ctrl) || (modifiers.row_mask & modifiers.bank_mask) != 0xf;
  }
  return writes_part(instruction) &&
         (modifiers.dst_sel == Select::dword || modifiers.dst_unused == Unused::preserve);
}

bool reads_exec(const Instruction& instruction) {
  switch (instruction.unit()) {
    case Unit::salu:
      return instruction.has(Trait::writes_exec);
    case Unit::branch:
      return instruction.has(Trait::tests_exec);
    case Unit::smem:
    case Unit::internal:
      return false;
    default:
      return true;
  }
}

/// vccz and execz stand for the registers that they test.
RegRange source_range(const Operand& operand) {
  if (operand.value == kVccz) return kVccPair.range();
  return operand.value == kExecz ? kExecPair.range() : operand.range();
}

}  // namespace

Instruction::Instruction(std::string_view mnemonic, std::initializer_list<Operand> operands)
    : Instruction(known_opcode(mnemonic), operands) {}

Instruction::Instruction(const Opcode& code, std::initializer_list<Operand> operands)
    : opcode(&code), operand_count(static_cast<std::uint8_t>(operands.size())) {
  if (operands.size() > code.slot_count)
    throw std::logic_error(fmt::format("too many operands for {}", code.name));
  std::ranges::copy(operands, operand.begin());
  if (code.has(Trait::packed)) modifiers.op_sel_hi = (1 << code.sources()) - 1;
  if (code.format == Format::mtbuf) modifiers.format = 1;
}

bool writes_part(const Instruction& instruction) {
  const Opcode& opcode = *instruction.opcode;
  return instruction.modifiers.dst_sel != Select::dword ||
         (opcode.format == Format::vop3 && instruction.modifiers.op_sel >> opcode.sources() != 0);
}

bool has_device_scope(const Instruction& instruction, Target target) {
  const bool by_glc = !feature::kScopeBits.on(target) || instruction.unit() == Unit::smem;
  return instruction.has(by_glc ? Flag::sc0 : Flag::sc1);
}

bool is_fence(const Instruction& instruction, Trait action, Target target) {
  return instruction.has(action) && (!feature::kScopeBits.on(target) || instruction.has(Flag::sc1));
}

RegisterUse register_use(const Instruction& instruction) {
  RegisterUse use;
  const int results = std::min<int>(instruction.results(), instruction.operand_count);
  for (int i = 0; i < results; ++i) use.writes.add(instruction.operand[i].range());
  for (int i = results > 0 && reads_results(instruction) ? 0 : results; i < instruction.operand_count; ++i) {
    if (instruction.operand[i].is_reg()) use.reads.add(source_range(instruction.operand[i]));
  }
  if (reads_exec(instruction)) use.reads.add(kExecPair.range());
  if (instruction.has(Trait::reads_scc)) use.reads.add({kScc, 1});
  if (instruction.has(Trait::reads_vcc)) use.reads.add(kVccPair.range());
  if (instruction.has(Trait::reads_m0) || instruction.has(Flag::lds) || instruction.has(Flag::gds))
    use.reads.add({kM0, 1});
  if (instruction.has(Trait::writes_scc)) use.writes.add({kScc, 1});
  if (instruction.has(Trait::writes_exec)) use.writes.add(kExecPair.range());
  if (instruction.has(Trait::writes_m0)) use.writes.add({kM0, 1});
  return use;
}

}  // namespace wavesim::isa
