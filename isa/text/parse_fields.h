// The parts of an instruction's text that pack into bit fields.
#pragma once

#include <cstdint>

#include "isa/instruction.h"
#include "isa/text/scanner.h"

namespace wavesim::isa {

/// Reads a Slot::Kind::field operand: a number, wait counts, hwreg(...), sendmsg(...) or gpr_idx(...).
std::uint32_t parse_field(Scanner& scanner, const Opcode& opcode);

/// Reads one modifier into the instruction, if one comes next.
bool parse_modifier(Scanner& scanner, Instruction& instruction);

}  // namespace wavesim::isa
