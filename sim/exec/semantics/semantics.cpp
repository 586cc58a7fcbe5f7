#include "sim/exec/semantics/semantics.h"

#include "sim/exec/state/wave.h"

namespace wavesim::sim {

SemanticsTable::SemanticsTable() : rows_(isa::opcodes().size() + 1) {
  for (const isa::Opcode& opcode : isa::opcodes()) {
    if (opcode.unit == isa::Unit::internal) rows_[opcode.id].run = do_nothing;
  }
  bind_scalar_ops(*this);
  bind_integer_ops(*this);
  bind_float_ops(*this);
  bind_conversions(*this);
  bind_memory_ops(*this);
  bind_lane_ops(*this);
  bind_matrix_ops(*this);
}

void SemanticsTable::bind(std::string_view mnemonics, const Semantics& semantics) {
  while (!mnemonics.empty()) {
    const std::size_t length = std::min(mnemonics.find(' '), mnemonics.size());
    (*this)[mnemonics.substr(0, length)] = semantics;
    mnemonics.remove_prefix(std::min(length + 1, mnemonics.size()));
  }
}

Semantics& SemanticsTable::operator[](std::string_view mnemonic) {
  const isa::Opcode* opcode = isa::find_opcode(mnemonic);
  return opcode != nullptr ? rows_[opcode->id] : rows_.back();
}

const Semantics& semantics_of(const isa::Opcode& opcode) {
  static const SemanticsTable table;
  return table[opcode];
}

void do_nothing(Wave&, const Step&) {}

void forget_scalar_results(Registers& registers, const isa::Instruction& instruction) {
  for (const isa::RegRange range : isa::register_use(instruction).writes) {
    for (int reg = range.first; reg < std::min<int>(range.end(), isa::kFirstVgpr); ++reg)
      registers.set_scalar(reg, {0, false});
  }
}

void forget_results(Wave& wave, const Step& step) {
  Registers& registers = wave.registers;
  for (const isa::RegRange range : isa::register_use(*step.instruction).writes) {
    for (int reg = std::max(range.first, isa::kFirstVgpr); reg < range.end(); ++reg)
      registers.overwrite(reg, registers.active(), 0);
  }
  forget_scalar_results(registers, *step.instruction);
}

}  // namespace wavesim::sim
