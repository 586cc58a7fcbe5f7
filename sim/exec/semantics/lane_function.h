#pragma once

// Turns a lambda on one lane's values into a row of semantics. Its parameter types say how the instruction's
// last operands are read: `bool` is a lane mask, and a final LaneContext is no operand.

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <type_traits>
#include <utility>

#include "sim/exec/semantics/bit_functions.h"
#include "sim/exec/semantics/semantics.h"

namespace wavesim::sim {

using f16 = _Float16;

/// A result, and a bit for the lane mask that the instruction also writes.
template <typename T>
struct WithBit {
  T value;
  bool bit;
};

void run_lanes(Wave& wave, const Step& step);
/// `run_lanes`, or a quicker equivalent of it for an instruction on plain dwords.
Handler lane_handler(const isa::Instruction& instruction, const LaneFunction& function);
/// Applies the lane function to both halves of each operand, as op_sel and op_sel_hi choose them.
void run_packed(Wave& wave, const Step& step);
/// v_fma_mix: op_sel_hi says which f32 sources are really f16.
void run_mixed(Wave& wave, const Step& step);
/// Runs any VALU instruction under s_set_gpr_idx_on.
void run_indexed(Wave& wave, const Step& step);

template <typename T>
constexpr LaneType lane_type() {
  if constexpr (std::is_same_v<T, LaneContext>) return LaneType::none;
  if constexpr (std::is_same_v<T, bool>) return LaneType::bit;
  if constexpr (std::is_same_v<T, f16>) return LaneType::f16;
  if constexpr (std::is_same_v<T, float>) return LaneType::f32;
  if constexpr (std::is_same_v<T, double>) return LaneType::f64;
  if constexpr (std::is_same_v<T, i64>) return LaneType::i64;
  return sizeof(T) == 2 ? LaneType::b16 : sizeof(T) == 4 ? LaneType::b32 : LaneType::b64;
}

template <typename T>
using BitsOf = std::conditional_t<sizeof(T) == 2, u16, std::conditional_t<sizeof(T) == 4, u32, u64>>;

template <typename T>
T from_bits(u64 bits) {
  return std::bit_cast<T>(static_cast<BitsOf<T>>(bits));
}

template <typename T>
BitsOf<T> to_bits(T value) {
  return std::bit_cast<BitsOf<T>>(value);
}

inline u32 to_bf16(float value) {
  const u32 bits = to_bits(value);
  return std::isnan(value) ? bits >> 16 | 0x40 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

template <typename T, std::size_t kSource>
[[gnu::always_inline]] inline T load_lane(const LaneInputs& in, int lane) {
  if constexpr (std::is_same_v<T, LaneContext>) {
    return in.context;
  } else if constexpr (std::is_same_v<T, bool>) {
    return (*in.source[kSource][0])[lane] != 0;
  } else if constexpr (sizeof(T) == 8) {
    return from_bits<T>(u64{(*in.source[kSource][1])[lane]} << 32 | (*in.source[kSource][0])[lane]);
  } else {
    return from_bits<T>((*in.source[kSource][0])[lane]);
  }
}

template <typename T>
struct LaneResult {
  static constexpr LaneType kType = lane_type<T>();
  static constexpr bool kWritesBit = false;

  static void store(LaneOutputs& out, int lane, T value) {
    out.value[0][lane] = static_cast<u32>(to_bits(value));
    if constexpr (sizeof(T) == 8) out.value[1][lane] = high_dword(to_bits(value));
  }
};

template <>
struct LaneResult<bool> {
  static constexpr LaneType kType = LaneType::none;
  static constexpr bool kWritesBit = true;

  static void store(LaneOutputs& out, int lane, bool bit) { out.bit[lane] = bit ? ~0U : 0U; }
};

template <typename T>
struct LaneResult<WithBit<T>> {
  static constexpr LaneType kType = lane_type<T>();
  static constexpr bool kWritesBit = true;

  static void store(LaneOutputs& out, int lane, WithBit<T> result) {
    LaneResult<T>::store(out, lane, result.value);
    LaneResult<bool>::store(out, lane, result.bit);
  }
};

template <typename Function, typename Method = decltype(&Function::operator())>
struct LaneLoop;

template <typename Function, typename Result, typename... Sources>
struct LaneLoop<Function, Result (Function::*)(Sources...) const> {
  template <std::size_t... kIndex>
  [[gnu::always_inline]] static Result apply(const LaneInputs& in, int lane, std::index_sequence<kIndex...>) {
    return Function{}(load_lane<Sources, kIndex>(in, lane)...);
  }

  static void run(const LaneInputs& in, LaneOutputs& __restrict out) {
    for (int lane = 0; lane < kLanes; ++lane) {
      LaneResult<Result>::store(out, lane, apply(in, lane, std::index_sequence_for<Sources...>{}));
    }
  }

  static Semantics semantics(LaneKernel kernel) {
    constexpr std::array kTypes = {lane_type<Sources>()...};
    Semantics row{run_lanes, {kernel}};
    row.lane.sources = kTypes.size() - (kTypes.back() == LaneType::none ? 1 : 0);
    std::copy_n(kTypes.begin(), row.lane.sources, row.lane.source.begin());
    row.lane.result = LaneResult<Result>::kType;
    row.lane.writes_bit = LaneResult<Result>::kWritesBit;
    return row;
  }
};

template <typename Function>
Semantics op(Function) {
  return LaneLoop<Function>::semantics(LaneLoop<Function>::run);
}

/// As `op`, with a second copy of the loop for wider vectors: for what address arithmetic uses.
template <typename Function>
Semantics hot(Function) {
  return LaneLoop<Function>::semantics(widest<&LaneLoop<Function>::run>());
}

inline Semantics packed(Semantics row) {
  row.run = run_packed;
  row.lane.keeps_other_half = false;
  return row;
}

inline Semantics keeping_other_half(Semantics row) {
  row.lane.keeps_other_half = true;
  return row;
}

inline Semantics with_variant(int variant, Semantics row) {
  row.lane.variant = static_cast<std::uint8_t>(variant);
  return row;
}

template <typename T>
constexpr T saturate(i64 value) {
  return static_cast<T>(std::clamp<i64>(value, std::numeric_limits<T>::min(), std::numeric_limits<T>::max()));
}

/// Bit 0 of `relations` accepts "less", bit 1 "equal", bit 2 "greater" and bit 3 "unordered".
template <typename T>
bool compare(T a, T b, u32 relations) {
  const u32 relation = (a < b ? 1 : 0) | (a == b ? 2 : 0) | (a > b ? 4 : 0);
  return ((relation != 0 ? relation : 8) & relations) != 0;
}

/// Binds v_cmp and v_cmpx on one type. The predicates are listed by their value as `relations`.
void bind_compares(SemanticsTable& table, std::string_view type, const Semantics& row);

}  // namespace wavesim::sim
