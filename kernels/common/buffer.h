#pragma once

// Global memory through raw buffer descriptors. A dword that is not wholly inside a descriptor's range reads
// as zero and is not written, which is how kernels stay inside their buffers without masks or branches.

#include <cstdint>

#include "isa/tables/data_type.h"
#include "isa/tables/features.h"
#include "kernels/common/builder.h"

namespace wavesim::kernels {

/// Ranges end below this, so an offset with this bit is outside them.
inline constexpr std::int64_t kOutOfRange = std::int64_t{1} << 31;
/// An instruction's immediate offset is below this.
inline constexpr int kBufferOffsetLimit = 4096;
inline constexpr int kWidestAccess = 16;

inline int bytes_of(int elements, isa::DataType type) { return elements * isa::bits(type) / 8; }
inline int elements_in(int bytes, isa::DataType type) { return 8 * bytes / isa::bits(type); }
constexpr int registers_for(int bytes) { return (bytes + 3) / 4; }

/// Cache policy bits, in gfx942's spelling.
struct CacheHint {
  bool sc0 = false, sc1 = false, nt = false;

  /// This hint suits data that workgroups hand to each other within one launch.
  static CacheHint coherent(isa::Target target) {
    return {.sc0 = true, .sc1 = isa::feature::kScopeBits.on(target)};
  }
  bool operator==(const CacheHint&) const = default;
};

struct Buffer {
  Operand descriptor;  ///< four SGPRs
  CacheHint hint;

  Operand address() const { return descriptor.slice(0, 2); }
  /// The SGPR with the number of bytes that are in range.
  Operand range() const { return descriptor[2]; }

  /// Sets the descriptor's one constant word.
  void initialize(Builder& b) const;
  /// Sets the range to `lines` (at least one) of `line_bytes` each, `pitch` apart.
  void set_range(Builder& b, Operand lines, Operand line_bytes, Operand pitch) const;
  /// Moves the range on by a 32-bit step, or by a signed 64-bit one.
  Statements advance(Operand step, Operand step_high = 0) const;

  /// `offset` is a VGPR. Less than a dword is zero-extended.
  isa::Instruction load(int bytes, Operand data, Operand offset) const;
  /// The thread's data goes to LDS at M0 + lane * bytes.
  isa::Instruction load_to_lds(int bytes, Operand offset) const;
  /// One or two bytes come from the register's low half, or from its high one.
  isa::Instruction store(int bytes, Operand data, Operand offset, bool high_half = false) const;
};

/// A buffer with new SGPRs and its constant word set.
Buffer new_buffer(Builder& b, CacheHint hint = {});

/// `bytes` of a tuple of registers, from `first_byte` on, as a store names them. An odd byte is first shifted
/// into `scratch`.
struct StoreData {
  Statements preparation;
  Operand registers;
  bool high_half = false;
};
StoreData store_data(Operand tuple, int first_byte, int bytes, Operand scratch);

}  // namespace wavesim::kernels
