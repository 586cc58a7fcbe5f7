#pragma once

// Short type names and bit functions for the tables of semantics.

#include <bit>
#include <cstdint>
#include <type_traits>

#include "isa/operand.h"

namespace wavesim::sim {

using i16 = std::int16_t;
using i32 = std::int32_t;
using i64 = std::int64_t;
using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;

template <typename T>
inline constexpr int kBitsOf = 8 * sizeof(T);

/// Whether an integer operand needs no literal.
constexpr bool is_inline(const isa::Operand& operand) {
  return operand.value + 16 <= 64 + 16 && !operand.literal;
}

/// A constant as a 64-bit operand: an inline one is sign-extended, a literal only if the operand is signed.
constexpr u64 wide_constant(const isa::Operand& operand, bool is_signed) {
  if (operand.kind == isa::Operand::Kind::real)
    return std::bit_cast<u64>(double{std::bit_cast<float>(operand.value)});
  return is_signed || is_inline(operand) ? static_cast<u64>(static_cast<i32>(operand.value)) : operand.value;
}

constexpr u32 high_dword(u64 value) { return static_cast<u32>(value >> 32); }
constexpr u32 pack(u32 low, u32 high) { return (low & 0xffff) | high << 16; }

/// Sign-extended if T is signed.
template <typename T>
constexpr T bit_field(T value, u32 offset, u32 width) {
  if (width == 0) return 0;
  if (offset + width >= kBitsOf<T>) return value >> offset;
  return static_cast<T>(value << (kBitsOf<T> - offset - width)) >> (kBitsOf<T> - width);
}

template <typename T>
constexpr T reverse_bits(T value) {
  T reversed = 0;
  for (int i = 0; i < kBitsOf<T>; ++i) reversed = reversed << 1 | (value >> i & 1);
  return reversed;
}

// These three give -1 if there is no such bit.
template <typename T>
constexpr i32 lowest_one(T value) {
  return value == 0 ? -1 : std::countr_zero(value);
}

template <typename T>
constexpr i32 leading_zeros(T value) {
  return value == 0 ? -1 : std::countl_zero(value);
}

template <typename T>
constexpr i32 leading_signs(T value) {
  return leading_zeros(static_cast<std::make_unsigned_t<T>>(value < 0 ? ~value : value));
}

}  // namespace wavesim::sim
