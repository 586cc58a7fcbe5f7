#include "isa/program.h"

#include <algorithm>

#include "isa/tables/syntax.h"

namespace wavesim::isa {
namespace {

bool has_several_encodings(Format format) {
  return format == Format::vop1 || format == Format::vop2 || format == Format::vopc ||
         format == Format::vintrp;
}

/// The short encodings have no modifiers, take their second source from a VGPR and their masks from VCC.
bool fits_e32(const Instruction& instruction) {
  if (instruction.modifiers.flags != 0 || instruction.modifiers.output_modifier != 0 ||
      instruction.modifiers.op_sel != 0) {
    return false;
  }
  const Opcode& opcode = *instruction.opcode;
  for (int i = 0; i < instruction.operand_count; ++i) {
    const Operand& operand = instruction.operand[i];
    const Slot::Kind kind = opcode.slots[i].kind;
    if (operand.neg || operand.abs || (kind == Slot::Kind::scalar && operand != kVccPair)) return false;
    if (i == opcode.results + 1 && kind == Slot::Kind::source && !operand.is_vector_reg()) return false;
  }
  return true;
}

bool has_literal(const Instruction& instruction) {
  for (int i = 0; i < instruction.opcode->slot_count; ++i) {
    if (!instruction.operand[i].is_reg() && encoded_operand(instruction, i).literal) return true;
  }
  return false;
}

}  // namespace

bool is_loop_body(const Program& program) {
  const auto ends = [](const Instruction& instruction) { return instruction.has(Trait::end); };
  return !program.descriptor && std::ranges::none_of(program.instructions, ends);
}

Encoding encoding_of(const Instruction& instruction) {
  if (!has_several_encodings(instruction.opcode->format)) return Encoding::automatic;
  if (instruction.encoding != Encoding::automatic) return instruction.encoding;
  const Modifiers& modifiers = instruction.modifiers;
  if (modifiers.dpp_control != 0) return Encoding::dpp;
  if (std::min({modifiers.dst_sel, modifiers.src0_sel, modifiers.src1_sel}) != Select::dword)
    return Encoding::sdwa;
  return fits_e32(instruction) ? Encoding::e32 : Encoding::e64;
}

Operand encoded_operand(const Instruction& instruction, int index) {
  Operand operand = instruction.operand[index];
  if (operand.is_reg() || operand.kind == Operand::Kind::off || operand.literal) return operand;
  const Slot slot = instruction.slot(index);
  if (slot.kind == Slot::Kind::field || slot.kind == Slot::Kind::symbol || instruction.unit() == Unit::smem)
    return operand;
  const bool integer = operand.kind == Operand::Kind::integer;
  if (slot.kind != Slot::Kind::literal) {
    if (integer && syntax::is_inline_integer(static_cast<std::int32_t>(operand.value))) return operand;
    const Opcode& opcode = *instruction.opcode;
    const bool half = integer && instruction.unit() == Unit::valu && opcode.has_16_bit_sources();
    if (half && syntax::is_inline_integer(static_cast<std::int16_t>(operand.value)) &&
        operand.value <= 0xffff && opcode.format != Format::vop3p && opcode.valu_class != ValuClass::dot) {
      operand.value = static_cast<std::int16_t>(operand.value);
      return operand;
    }
    const bool single = !integer || (!half && opcode.source_type != SourceType::any64);
    for (const syntax::InlineReal& real : syntax::kInlineReals) {
      const std::uint32_t pattern = std::bit_cast<std::uint32_t>(real.value);
      if (single ? operand.value == pattern
                 : opcode.source_type == SourceType::f16 && operand.value == real.as_f16) {
        operand.kind = Operand::Kind::real;
        operand.value = pattern;
        return operand;
      }
    }
  }
  operand.literal = true;
  return operand;
}

int encoded_size(const Instruction& instruction, Target target) {
  const Opcode& opcode = *instruction.opcode;
  switch (opcode.format) {
    case Format::sopp:
      return 4;
    case Format::sop:
    case Format::sopk:
    case Format::vop32:
      return has_literal(instruction) ? 8 : 4;
    case Format::vop1:
    case Format::vop2:
    case Format::vopc:
    case Format::vintrp:
      if (lacks_short_encoding(opcode, target)) return 8;
      return encoding_of(instruction) == Encoding::e32 && !has_literal(instruction) ? 4 : 8;
    // A scaled MFMA is two instructions, the first of which loads the scales.
    default:
      return opcode.slot_count == kMaxOperands ? 16 : 8;
  }
}

void lay_out(Program& program) {
  std::uint32_t address = 0;
  for (Instruction& instruction : program.instructions) {
    instruction.address = address;
    instruction.bytes = encoded_size(instruction, program.target);
    address += instruction.bytes;
  }
}

int instruction_at(const Program& program, std::int64_t address) {
  const auto& code = program.instructions;
  const auto found = std::ranges::lower_bound(code, address, {}, &Instruction::address);
  return found != code.end() && found->address == address ? static_cast<int>(found - code.begin())
                                                          : Instruction::kNoTarget;
}

void insert(Program& program, const std::vector<Insertion>& insertions) {
  if (insertions.empty()) return;
  const auto moved = [&](int index) {
    return index + static_cast<int>(std::ranges::lower_bound(insertions, index, {}, &Insertion::before) -
                                    insertions.begin());
  };
  auto& code = program.instructions;
  auto& origins = program.origins;
  for (Instruction& instruction : code) {
    if (instruction.target != Instruction::kNoTarget) instruction.target = moved(instruction.target);
  }
  program.entry = moved(program.entry);

  int end = static_cast<int>(code.size());  // of what has not moved yet
  int shift = static_cast<int>(insertions.size());
  code.resize(end + shift);
  origins.resize(end + shift);
  for (; shift > 0; --shift) {
    const auto& [before, instruction] = insertions[shift - 1];
    std::move_backward(code.begin() + before, code.begin() + end, code.begin() + end + shift);
    std::move_backward(origins.begin() + before, origins.begin() + end, origins.begin() + end + shift);
    code[before + shift - 1] = instruction;
    origins[before + shift - 1] = origins[before + shift];
    end = before;
  }
}

}  // namespace wavesim::isa
