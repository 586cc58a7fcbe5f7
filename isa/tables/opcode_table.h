#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "isa/tables/opcode.h"

namespace wavesim::isa {

/// Mnemonics that share everything but their names and data widths.
struct OpcodeRow {
  Format format;
  /// Results, "=", then sources, each a Slot::Kind letter and a width in registers. Without a width, a slot
  /// is as wide as the data that the mnemonic names; in capitals it is twice that.
  std::string_view signature;
  /// Separated by spaces. Braces list alternatives, as in a shell.
  std::string_view names;
  std::uint64_t traits = 0;
  std::uint8_t targets = 0b1111;
  ValuClass valu_class = ValuClass::plain;
};

/// Opcodes of `opcode_rows()` that compute the same operation.
struct ArithmeticRow {
  Arithmetic arithmetic;
  std::string_view names;  ///< written as in OpcodeRow
};

std::span<const OpcodeRow> opcode_rows();
std::span<const ArithmeticRow> arithmetic_rows();

}  // namespace wavesim::isa
