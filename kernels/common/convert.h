#pragma once

#include "isa/tables/data_type.h"
#include "kernels/common/builder.h"

namespace wavesim::kernels {

/// The largest finite fp8 or bf8.
float saturation(isa::DataType type, isa::Target target);

/// Rounds f32 values to a narrower type, to nearest even, and packs them. 8-bit floats saturate.
class Packer {
 public:
  /// Takes the registers that the type needs on this target, and sets its constants.
  Packer(Builder& b, isa::DataType type);

  int per_dword() const { return 32 / isa::bits(type_); }
  /// Fills `dword` from the `per_dword` VGPRs of `values`, which it overwrites.
  /// `dword` may be the first of them.
  Statements pack(Operand dword, Operand values) const;
  /// As `pack`, for values known to be finite.
  /// Where bf16 is rounded by hand it is shorter, and ties go to zero.
  Statements pack_finite(Operand dword, Operand values) const;
  /// Packs all of `values` into their own first registers. Types of 32 bits or more stay as they are.
  void pack_in_place(Builder& b, Operand values) const;

 private:
  Statements pack_bf16_by_hand(Operand dword, Operand values) const;
  Statements pack_bytes(Operand dword, Operand values) const;

  isa::DataType type_;
  bool by_hand_;
  Operand constant_, selector_, is_nan_, scratch_;
};

/// Element `index` of a tuple of packed values as an f32, in `scratch` if it is narrower than that.
Operand widen(Builder& b, isa::DataType type, Operand packed, int index, Operand scratch);

}  // namespace wavesim::kernels
