#pragma once

#include <cstdint>

#include "isa/tables/opcode.h"

namespace wavesim::isa {

/// What an atomic makes of the old value in memory and its one or two data operands.
enum class AtomicOperation : std::uint8_t {
  none,
  add,
  subtract,
  reverse_subtract,
  increment,
  decrement,
  bit_and,
  bit_or,
  bit_xor,
  mask_or,
  wrap,
  signed_min,
  signed_max,
  unsigned_min,
  unsigned_max,
  swap,
  compare_store,  ///< The LDS form, which compares with the first operand and stores the second.
  compare_swap,   ///< The memory form, which has them the other way round.
  // These work on floating-point numbers.
  float_add,
  float_min,
  float_max,
  float_compare_store,
  packed_f16_add,
  packed_bf16_add,
};

/// How a load, store or atomic moves its data.
struct MemoryAccess {
  enum class Half : std::uint8_t { whole, low, high };

  /// The bytes that a lane moves at each address; 0 if the operands do not give the addresses.
  std::uint8_t bytes = 0;
  std::uint8_t transposed_bits = 0;  ///< the element width of a transposing read
  std::uint16_t offset_scale = 0;  ///< the unit of offset0 and offset1, for the LDS forms with two addresses
  AtomicOperation operation = AtomicOperation::none;
  Half half = Half::whole;  ///< the part of the data register that a d16 access uses
  bool sign_extends = false;
  bool adds_lane = false;        ///< The address is M0 plus four times the lane.
  bool converts_format = false;  ///< The data is converted as a buffer's format says.

  bool is_float_atomic() const { return operation >= AtomicOperation::float_add; }
};

/// Reads the access from the mnemonic, so callers keep the result. The opcode must load or store.
MemoryAccess memory_access_of(const Opcode& opcode);

}  // namespace wavesim::isa
