#pragma once

#include <cstdint>
#include <span>

#include "isa/instruction.h"
#include "isa/tables/data_type.h"

namespace wavesim::isa {

/// The classes that the hazard rules tell apart: MFMAs with f32 inputs, with f64 inputs, and all the rest.
enum class MfmaFamily : std::uint8_t { sgemm, dgemm, xdl };

/// One matrix instruction on one target. The f8f6f4 opcodes have a row for each pair of input formats.
struct Mfma {
  const Opcode* opcode = nullptr;
  int m = 0, n = 0, k = 0, blocks = 1;
  DataType a_type{}, b_type{}, d_type{};
  int a_regs = 0, b_regs = 0, d_regs = 0;
  int cycles = 0;  ///< on the matrix core
  MfmaFamily family = MfmaFamily::xdl;
  bool sparse = false;
  bool scaled = false;
  bool mixed = false;  ///< It is an f8f6f4 opcode, whose cbsz and blgp select the formats of A and B.
  std::uint8_t cbsz = 0, blgp = 0;  ///< the values that select this row, if it is mixed
};

std::span<const Mfma> mfmas(Target target);
/// The row of an instruction whose unit is Unit::mfma.
const Mfma& mfma_of(const Instruction& instruction, Target target);

/// Where a matrix element lives. `reg` counts from the operand's first register.
struct ElementPlace {
  int lane = 0, reg = 0, bit = 0;
  bool operator==(const ElementPlace&) const = default;
};

/// For a sparse A, this gives the storage that a group of four `k` shares.
ElementPlace place_of_a(const Mfma& mfma, int block, int i, int k);
ElementPlace place_of_b(const Mfma& mfma, int block, int k, int j);
ElementPlace place_of_d(const Mfma& mfma, int block, int i, int j);
/// The two 2-bit positions of a sparse A's group of four `k`, in the index register.
ElementPlace place_of_index(const Mfma& mfma, int i, int k);

}  // namespace wavesim::isa
