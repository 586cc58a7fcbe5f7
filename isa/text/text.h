#pragma once

#include <string>
#include <string_view>

#include "isa/program.h"
#include "support/error.h"

namespace wavesim::isa {

/// Parses one instruction of LLVM's disassembly. A direct branch keeps its dword offset as its last operand
/// until `resolve_branches`. Throws InputError.
Instruction parse_instruction(std::string_view text, Target target);

/// Turns the dword offsets of a program with known addresses into targets, long jumps included.
void resolve_branches(Program& program);

/// The assembly expands to more than any kernel has, or takes a tool past its limits.
struct TooLong : InputError {
  using InputError::InputError;
  [[noreturn]] void throw_as(const std::string& message) const override { throw TooLong(message); }
};

/// The code has an instruction or operand that the target lacks, and that another may have.
struct WrongTarget : InputError {
  using InputError::InputError;
  [[noreturn]] void throw_as(const std::string& message) const override { throw WrongTarget(message); }
};

/// Parses and lays out plain assembly: instructions, labels, comments, .p2align and .rept. Needs no LLVM.
Program parse_program(std::string_view text, Target target);

/// Names registers as assembly does, such as "v[4:7]" or "vcc".
std::string to_text(RegRange registers);

/// Prints an instruction as LLVM does, so instructions that encode alike print alike. A direct branch leads
/// to the label "L<target>".
std::string to_text(const Instruction& instruction, Target target);

/// A listing that both `parse_program` and LLVM's assembler accept. Labels start with `label_prefix`.
std::string to_text(const Program& program, std::string_view label_prefix = "L");

}  // namespace wavesim::isa
