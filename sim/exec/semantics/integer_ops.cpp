// Integer and bitwise instructions of the vector ALU.

#include <string>

#include "sim/exec/semantics/lane_function.h"

namespace wavesim::sim {
namespace {

constexpr u32 u24(u32 value) { return value & 0xffffff; }
constexpr i64 i24(i32 value) { return value << 8 >> 8; }

template <typename T>
constexpr T median(T a, T b, T c) {
  return std::max(std::min(a, b), std::min(std::max(a, b), c));
}

Semantics saturating(Semantics row, const Semantics& under_clamp) {
  row.lane.saturating = under_clamp.lane.kernel;
  return row;
}

Semantics low_from_low(Semantics row) {
  row.lane.low_from_low = true;
  return row;
}

/// An instruction that computes an exact result, and then wraps it or, under `clamp`, saturates it.
template <typename Result, typename... Sources, typename Exact>
Semantics wrapping(Exact) {
  return saturating(op([](Sources... sources) { return static_cast<Result>(Exact{}(sources...)); }),
                    op([](Sources... sources) { return saturate<Result>(Exact{}(sources...)); }));
}

constexpr auto kAdd = [](i64 a, i64 b) { return a + b; };
constexpr auto kSubtract = [](i64 a, i64 b) { return a - b; };
constexpr auto kSubtractReversed = [](i64 a, i64 b) { return b - a; };
constexpr auto kMultiplyAdd = [](i64 a, i64 b, i64 c) { return a * b + c; };

WithBit<u32> add(u32 a, u32 b, bool carry) {
  return {a + b + carry, static_cast<bool>((a + b < a) | (carry & (a + b == ~0U)))};
}
WithBit<u32> subtract(u32 a, u32 b, bool borrow) {
  return {a - b - borrow, static_cast<bool>((a < b) | (borrow & (a == b)))};
}

void bind_additions(SemanticsTable& table) {
  table.bind("v_add_u32", saturating(hot([](u32 a, u32 b) { return a + b; }),
                                     op([](u32 a, u32 b) { return saturate<u32>(kAdd(a, b)); })));
  table.bind("v_sub_u32", wrapping<u32, u32, u32>(kSubtract));
  table.bind("v_subrev_u32", wrapping<u32, u32, u32>(kSubtractReversed));
  table.bind("v_add_i32", wrapping<i32, i32, i32>(kAdd));
  table.bind("v_sub_i32", wrapping<i32, i32, i32>(kSubtract));
  table.bind("v_add_co_u32", hot([](u32 a, u32 b) { return add(a, b, false); }));
  table.bind("v_addc_co_u32", hot([](u32 a, u32 b, bool carry) { return add(a, b, carry); }));
  table.bind("v_sub_co_u32", op([](u32 a, u32 b) { return subtract(a, b, false); }));
  table.bind("v_subrev_co_u32", op([](u32 a, u32 b) { return subtract(b, a, false); }));
  table.bind("v_subb_co_u32", op([](u32 a, u32 b, bool borrow) { return subtract(a, b, borrow); }));
  table.bind("v_subbrev_co_u32", op([](u32 a, u32 b, bool borrow) { return subtract(b, a, borrow); }));
  table.bind("v_add3_u32", hot([](u32 a, u32 b, u32 c) { return a + b + c; }));
  table.bind("v_xad_u32", hot([](u32 a, u32 b, u32 c) { return (a ^ b) + c; }));
  table.bind("v_lshl_add_u32", hot([](u32 a, u32 b, u32 c) { return (a << (b & 31)) + c; }));
  table.bind("v_add_lshl_u32", hot([](u32 a, u32 b, u32 c) { return (a + b) << (c & 31); }));
  table.bind("v_lshl_add_u64", low_from_low(hot([](u64 a, u32 b, u64 c) { return (a << (b & 7)) + c; })));
}

void bind_multiplications(SemanticsTable& table) {
  table.bind("v_mul_lo_u32", hot([](u32 a, u32 b) { return a * b; }));
  table.bind("v_mul_hi_u32", hot([](u32 a, u32 b) { return high_dword(u64{a} * b); }));
  table.bind("v_mul_hi_i32", op([](i32 a, i32 b) { return high_dword(i64{a} * b); }));
  table.bind("v_mul_u32_u24", hot([](u32 a, u32 b) { return u24(a) * u24(b); }));
  table.bind("v_mul_i32_i24", wrapping<i32, i32, i32>([](i32 a, i32 b) { return i24(a) * i24(b); }));
  table.bind("v_mul_hi_u32_u24", op([](u32 a, u32 b) { return high_dword(u64{u24(a)} * u24(b)); }));
  table.bind("v_mul_hi_i32_i24", op([](i32 a, i32 b) { return high_dword(i24(a) * i24(b)); }));
  table.bind(
      "v_mad_u32_u24",
      saturating(hot([](u32 a, u32 b, u32 c) { return u24(a) * u24(b) + c; }),
                 op([](u32 a, u32 b, u32 c) { return saturate<u32>(kMultiplyAdd(u24(a), u24(b), c)); })));
  table.bind("v_mad_i32_i24",
             wrapping<i32, i32, i32, i32>([](i32 a, i32 b, i32 c) { return i24(a) * i24(b) + c; }));
  table.bind("v_mad_u32_u16", wrapping<u32, u16, u16, u32>(kMultiplyAdd));
  table.bind("v_mad_i32_i16", wrapping<i32, i16, i16, i32>(kMultiplyAdd));
  table.bind("v_mad_u64_u32", low_from_low(hot([](u32 a, u32 b, u64 c) {
               const u64 sum = u64{a} * b + c;
               return WithBit<u64>{sum, sum < c};
             })));
  table.bind("v_mad_i64_i32", low_from_low(op([](i32 a, i32 b, i64 c) {
               i64 sum = 0;
               const bool overflowed = __builtin_add_overflow(i64{a} * b, c, &sum);
               return WithBit<i64>{sum, (sum < 0) != overflowed};  // Bit 64 of the exact sum.
             })));
}

u32 permute_bytes(u32 high, u32 low, u32 selectors) {
  const u64 bytes = u64{high} << 32 | low;
  u32 result = 0;
  for (int i = 0; i < 4; ++i) {
    const u32 selector = selectors >> 8 * i & 0xff;
    u32 byte = selector == 12 ? 0 : 0xff;
    if (selector < 8) byte = bytes >> 8 * selector & 0xff;
    if (selector >= 8 && selector < 12) byte = (bytes >> (16 * (selector - 8) + 15) & 1) * 0xff;
    result |= byte << 8 * i;
  }
  return result;
}

u32 truth_table(u32 a, u32 b, u32 c, u32 rows) {
  const auto choose = [](u32 bit, u32 if_set, u32 if_clear) { return (bit & if_set) | (~bit & if_clear); };
  const auto pair = [&](int row) { return choose(c, 0 - (rows >> (row + 1) & 1), 0 - (rows >> row & 1)); };
  return choose(a, choose(b, pair(6), pair(4)), choose(b, pair(2), pair(0)));
}

void bind_bits(SemanticsTable& table) {
  table.bind("v_mov_b32 v_accvgpr_read_b32 v_accvgpr_write_b32 v_accvgpr_mov_b32",
             hot([](u32 a) { return a; }));
  table.bind("v_mov_b64", low_from_low(op([](u64 a) { return a; })));
  table.bind("v_cndmask_b32", hot([](u32 a, u32 b, bool mask) { return mask ? b : a; }));
  table.bind("v_not_b32", op([](u32 a) { return ~a; }));
  table.bind("v_and_b32", hot([](u32 a, u32 b) { return a & b; }));
  table.bind("v_or_b32", hot([](u32 a, u32 b) { return a | b; }));
  table.bind("v_xor_b32", hot([](u32 a, u32 b) { return a ^ b; }));
  table.bind("v_xnor_b32", op([](u32 a, u32 b) { return ~(a ^ b); }));
  table.bind("v_or3_b32", op([](u32 a, u32 b, u32 c) { return a | b | c; }));
  table.bind("v_and_or_b32", hot([](u32 a, u32 b, u32 c) { return (a & b) | c; }));
  table.bind("v_lshl_or_b32", hot([](u32 a, u32 b, u32 c) { return a << (b & 31) | c; }));
  table.bind("v_bitop3_b32", hot([](u32 a, u32 b, u32 c, LaneContext x) {
               return truth_table(a, b, c, x.modifiers->bitop3);
             }));
  table.bind("v_bitop3_b16", keeping_other_half(op([](u16 a, u16 b, u16 c, LaneContext x) -> u16 {
               return truth_table(a, b, c, x.modifiers->bitop3);
             })));
  table.bind("v_lshlrev_b32", hot([](u32 a, u32 b) { return b << (a & 31); }));
  table.bind("v_lshrrev_b32", hot([](u32 a, u32 b) { return b >> (a & 31); }));
  table.bind("v_ashrrev_i32", hot([](u32 a, i32 b) { return b >> (a & 31); }));
  table.bind("v_lshlrev_b64", low_from_low(hot([](u32 a, u64 b) { return b << (a & 63); })));
  table.bind("v_lshrrev_b64", op([](u32 a, u64 b) { return b >> (a & 63); }));
  table.bind("v_ashrrev_i64", op([](u32 a, i64 b) { return b >> (a & 63); }));
  table.bind("v_bfe_u32",
             hot([](u32 a, u32 at, u32 width) { return a >> (at & 31) & ((1U << (width & 31)) - 1); }));
  table.bind("v_bfe_i32", op([](i32 a, u32 at, u32 width) { return bit_field(a, at & 31, width & 31); }));
  table.bind("v_bfi_b32", op([](u32 mask, u32 a, u32 b) { return (mask & a) | (~mask & b); }));
  table.bind("v_bfm_b32", op([](u32 width, u32 at) { return ((1U << (width & 31)) - 1) << (at & 31); }));
  table.bind("v_bfrev_b32", op([](u32 a) { return reverse_bits(a); }));
  table.bind("v_bcnt_u32_b32", op([](u32 a, u32 b) { return std::popcount(a) + b; }));
  table.bind("v_ffbl_b32", op([](u32 a) { return lowest_one(a); }));
  table.bind("v_ffbh_u32", op([](u32 a) { return leading_zeros(a); }));
  table.bind("v_ffbh_i32", op([](i32 a) { return leading_signs(a); }));
  table.bind("v_alignbit_b32", op([](u32 a, u32 b, u32 c) -> u32 { return (u64{a} << 32 | b) >> (c & 31); }));
  table.bind("v_alignbyte_b32",
             op([](u32 a, u32 b, u32 c) -> u32 { return (u64{a} << 32 | b) >> 8 * (c & 3); }));
  table.bind("v_perm_b32", op([](u32 a, u32 b, u32 c) { return permute_bytes(a, b, c); }));
  table.bind("v_prng_b32", op([](u32 a) { return a << 1 ^ (a >> 31) * 197; }));
}

template <bool kHigh>
void count_lower_lanes(const LaneInputs& in, LaneOutputs& out) {
  for (int lane = 0; lane < kLanes; ++lane) {
    const auto lower = static_cast<u32>(first_lanes(lane) >> (kHigh ? 32 : 0));
    out.value[0][lane] = std::popcount((*in.source[0][0])[lane] & lower) + (*in.source[1][0])[lane];
  }
}

/// Minimum, maximum, median and the compares of one integer type.
template <typename T>
void bind_order(SemanticsTable& table, const std::string& type) {
  bind_compares(table, type, hot([](T a, T b, LaneContext x) { return compare(a, b, x.variant); }));
  if constexpr (sizeof(T) < 8) {
    const auto ternary = [](Semantics row) { return sizeof(T) == 2 ? keeping_other_half(row) : row; };
    table.bind("v_min_" + type, hot([](T a, T b) { return a < b ? a : b; }));
    table.bind("v_max_" + type, hot([](T a, T b) { return a < b ? b : a; }));
    table.bind("v_min3_" + type, ternary(op([](T a, T b, T c) { return std::min(std::min(a, b), c); })));
    table.bind("v_max3_" + type, ternary(op([](T a, T b, T c) { return std::max(std::max(a, b), c); })));
    table.bind("v_med3_" + type, ternary(op([](T a, T b, T c) { return median(a, b, c); })));
  }
}

void bind_16_bit(SemanticsTable& table) {
  table.bind("v_add_u16", wrapping<u16, u16, u16>(kAdd));
  table.bind("v_sub_u16", wrapping<u16, u16, u16>(kSubtract));
  table.bind("v_subrev_u16", wrapping<u16, u16, u16>(kSubtractReversed));
  table.bind("v_add_i16", keeping_other_half(wrapping<i16, i16, i16>(kAdd)));
  table.bind("v_sub_i16", keeping_other_half(wrapping<i16, i16, i16>(kSubtract)));
  table.bind("v_mul_lo_u16", op([](u16 a, u16 b) -> u16 { return u32{a} * b; }));
  table.bind("v_mad_legacy_u16", wrapping<u16, u16, u16, u16>(kMultiplyAdd));
  table.bind("v_mad_legacy_i16", wrapping<i16, i16, i16, i16>(kMultiplyAdd));
  table.bind("v_mad_u16", keeping_other_half(wrapping<u16, u16, u16, u16>(kMultiplyAdd)));
  table.bind("v_mad_i16", keeping_other_half(wrapping<i16, i16, i16, i16>(kMultiplyAdd)));
  table.bind("v_lshlrev_b16", op([](u16 a, u16 b) -> u16 { return b << (a & 15); }));
  table.bind("v_lshrrev_b16", op([](u16 a, u16 b) -> u16 { return b >> (a & 15); }));
  table.bind("v_ashrrev_i16", op([](u16 a, i16 b) -> i16 { return static_cast<i16>(b >> (a & 15)); }));
  for (const std::string name :
       {"add_u16", "sub_u16", "add_i16", "sub_i16", "mul_lo_u16", "mad_u16", "mad_i16", "lshlrev_b16",
        "lshrrev_b16", "ashrrev_i16", "min_u16", "max_u16", "min_i16", "max_i16"}) {
    table.bind("v_pk_" + name, packed(table["v_" + name]));
  }
}

/// The sum of `function` over the pairs of `kWidth`-bit elements of two dwords.
template <int kWidth, typename T, typename Function>
i64 sum_pairs(T a, T b, Function function) {
  i64 sum = 0;
  for (int at = 0; at < 32; at += kWidth) sum += function(bit_field(a, at, kWidth), bit_field(b, at, kWidth));
  return sum;
}

template <int kWidth, typename T>
void bind_dot(SemanticsTable& table, std::string_view mnemonic, std::string_view accumulating = {}) {
  table.bind(mnemonic, wrapping<T, T, T, T>([](T a, T b, T c) {
               return sum_pairs<kWidth>(a, b, std::multiplies<i64>{}) + c;
             }));
  if constexpr (std::is_signed_v<T>) {
    table.bind(accumulating, op([](T c, T a, T b) {
                 return static_cast<T>(sum_pairs<kWidth>(a, b, std::multiplies<i64>{}) + c);
               }));
  }
}

constexpr auto kDistance = [](i64 a, i64 b) { return std::abs(a - b); };
constexpr auto kMaskedDistance = [](i64 a, i64 b) { return b == 0 ? 0 : std::abs(a - b); };

/// Four sums of byte distances, each one byte further along `a`.
template <typename Distance>
u64 quad_distances(u64 a, u32 b, u64 c, Distance distance) {
  u64 result = 0;
  for (int i = 0; i < 4; ++i) {
    const u64 sum = sum_pairs<8>(static_cast<u32>(a >> 8 * i), b, distance) + (c >> 16 * i);
    result |= (sum & 0xffff) << 16 * i;
  }
  return result;
}

u32 average_bytes(u32 a, u32 b, u32 rounding) {
  u32 result = 0;
  for (int at = 0; at < 32; at += 8) {
    result |= (bit_field(a, at, 8) + bit_field(b, at, 8) + (rounding >> at & 1)) / 2 << at;
  }
  return result;
}

template <typename T>
u16 saturate_bytes(i64 low, i64 high) {
  return static_cast<std::uint8_t>(saturate<T>(low)) | static_cast<std::uint8_t>(saturate<T>(high)) << 8;
}

void bind_elements(SemanticsTable& table) {
  bind_dot<16, i32>(table, "v_dot2_i32_i16", "v_dot2c_i32_i16");
  bind_dot<8, i32>(table, "v_dot4_i32_i8", "v_dot4c_i32_i8");
  bind_dot<4, i32>(table, "v_dot8_i32_i4", "v_dot8c_i32_i4");
  bind_dot<16, u32>(table, "v_dot2_u32_u16");
  bind_dot<8, u32>(table, "v_dot4_u32_u8");
  bind_dot<4, u32>(table, "v_dot8_u32_u4");
  table.bind("v_sad_u8", op([](u32 a, u32 b, u32 c) -> u32 { return sum_pairs<8>(a, b, kDistance) + c; }));
  table.bind("v_sad_u16", op([](u32 a, u32 b, u32 c) -> u32 { return sum_pairs<16>(a, b, kDistance) + c; }));
  table.bind("v_sad_u32", op([](u32 a, u32 b, u32 c) -> u32 { return kDistance(a, b) + c; }));
  table.bind("v_sad_hi_u8",
             op([](u32 a, u32 b, u32 c) -> u32 { return (sum_pairs<8>(a, b, kDistance) << 16) + c; }));
  table.bind("v_msad_u8",
             op([](u32 a, u32 b, u32 c) -> u32 { return sum_pairs<8>(a, b, kMaskedDistance) + c; }));
  table.bind("v_qsad_pk_u16_u8", op([](u64 a, u32 b, u64 c) { return quad_distances(a, b, c, kDistance); }));
  table.bind("v_mqsad_pk_u16_u8",
             op([](u64 a, u32 b, u64 c) { return quad_distances(a, b, c, kMaskedDistance); }));
  table.bind("v_lerp_u8", op([](u32 a, u32 b, u32 c) { return average_bytes(a, b, c); }));
  table.bind("v_cvt_pk_u16_u32", op([](u32 a, u32 b) { return pack(saturate<u16>(a), saturate<u16>(b)); }));
  table.bind("v_cvt_pk_i16_i32", op([](i32 a, i32 b) { return pack(saturate<i16>(a), saturate<i16>(b)); }));
  table.bind("v_sat_pk_u8_i16",
             op([](i32 a) { return saturate_bytes<std::uint8_t>(static_cast<i16>(a), a >> 16); }));
  table.bind("v_ashr_pk_i8_i32", keeping_other_half(op([](i32 a, i32 b, u32 c) {
               return saturate_bytes<std::int8_t>(a >> (c & 31), b >> (c & 31));
             })));
  table.bind("v_ashr_pk_u8_i32", keeping_other_half(op([](i32 a, i32 b, u32 c) {
               return saturate_bytes<std::uint8_t>(a >> (c & 31), b >> (c & 31));
             })));
}

}  // namespace

void bind_integer_ops(SemanticsTable& table) {
  bind_additions(table);
  bind_multiplications(table);
  bind_bits(table);
  bind_order<i16>(table, "i16");
  bind_order<u16>(table, "u16");
  bind_order<i32>(table, "i32");
  bind_order<u32>(table, "u32");
  bind_order<i64>(table, "i64");
  bind_order<u64>(table, "u64");
  bind_16_bit(table);
  bind_elements(table);

  // These two depend on the lane's number, so they take only their operand types from another row.
  table.bind("v_mbcnt_lo_u32_b32 v_mbcnt_hi_u32_b32", table["v_bcnt_u32_b32"]);
  table["v_mbcnt_lo_u32_b32"].lane.kernel = count_lower_lanes<false>;
  table["v_mbcnt_hi_u32_b32"].lane.kernel = count_lower_lanes<true>;
  table.bind("v_nop v_clrexcp", do_nothing);
}

}  // namespace wavesim::sim
