#pragma once

#include <bit>
#include <cstdint>
#include <string>
#include <string_view>

#include "workflows/config/buffer_data.h"
#include "workflows/config/element_type.h"

namespace wavesim::workflows {

/// Turns numbers into the bit patterns of one element type and back, and knows which numbers the type holds.
/// The bits of a pattern above the type's width mean nothing.
class ElementCodec {
 public:
  /// The target decides the format of 8-bit floats.
  ElementCodec(ElementType type, isa::Target target);

  const ElementType& type() const { return type_; }

  /// An integer must be held exactly. A float may be rounded, but must not overflow.
  bool holds(DataNumber value) const;
  /// Throws InputError unless the type holds the value. `place` is the key, and `what` says which of its
  /// values this is, as in "the last element".
  void require(DataNumber value, std::string_view place, std::string_view what) const;

  /// The type must hold the value.
  std::uint64_t encode(DataNumber value) const;
  DataNumber decode(std::uint64_t pattern) const;
  /// The nearest value that a real type has.
  double rounded(double value) const { return static_cast<double>(decode(encode_real(value))); }

  // These two are quicker than `encode`.
  std::uint64_t encode_real(double value) const {
    return type_.data_type() == isa::DataType::f32 ? std::bit_cast<std::uint32_t>(static_cast<float>(value))
                                                   : isa::encode(type_.data_type(), value, target_);
  }
  std::uint64_t encode_index(std::uint64_t index) const {
    return type_.is_real() ? encode_real(static_cast<double>(index)) : index;
  }

 private:
  ElementType type_;
  isa::Target target_;
  DataNumber least_ = 0, most_ = 0;  ///< They are infinite for a type that has infinities.
};

}  // namespace wavesim::workflows
