// Conversions between number formats in the vector ALU.

#include <string>

#include "isa/tables/data_type.h"
#include "sim/exec/semantics/lane_function.h"

namespace wavesim::sim {
namespace {

using isa::DataType;

/// Rounds towards zero and saturates; a NaN gives zero.
template <typename T>
T to_integer(double value) {
  if (std::isnan(value)) return 0;
  return static_cast<T>(
      std::clamp<double>(value, std::numeric_limits<T>::min(), std::numeric_limits<T>::max()));
}

template <typename To, typename From>
Semantics convert() {
  if constexpr (std::is_integral_v<To>) {
    return op([](From a) { return to_integer<To>(a); });
  } else {
    return op([](From a) { return static_cast<To>(a); });
  }
}

u32 to_f16(float value) { return to_bits(static_cast<f16>(value)); }

u32 to_f16_towards_zero(float value) {
  const u32 nearest = to_f16(value);
  return std::abs(float{from_bits<f16>(nearest)}) > std::abs(value) ? nearest - 1 : nearest;
}

template <typename T>
u32 normalise(float value) {
  const double lowest = std::is_signed_v<T> ? -1 : 0;
  return static_cast<u16>(
      to_integer<T>(std::nearbyint(std::clamp<double>(value, lowest, 1) * std::numeric_limits<T>::max())));
}

u32 insert(u32 old, u32 bits, u32 offset, u32 width) {
  const u32 field = ((1U << width) - 1) << offset;
  return (old & ~field) | (bits << offset & field);
}

u64 pack_floats(float low, float high) { return u64{to_bits(high)} << 32 | to_bits(low); }

// In the rows for 8-bit and 4-bit floats, the variant is the narrow type.
DataType narrow_type(LaneContext x) { return static_cast<DataType>(x.variant); }
u32 width_of(LaneContext x) { return isa::bits(narrow_type(x)); }

float widen(u32 bits, u32 element, LaneContext x) {
  return static_cast<float>(
      isa::decode(narrow_type(x), bit_field(bits, element * width_of(x), width_of(x)), x.target));
}

/// Writes two narrow elements over the `pair`th pair of `old`.
u32 narrow_pair(u32 old, double a, double b, u32 pair, LaneContext x) {
  const u32 width = width_of(x);
  const u64 low = isa::encode(narrow_type(x), a, x.target);
  const u64 high = isa::encode(narrow_type(x), b, x.target);
  return insert(old, static_cast<u32>(low | high << width), 2 * width * pair, 2 * width);
}

/// Only a scale's exponent counts.
float power_of(float scale) {
  return std::isnan(scale) ? scale
                           : static_cast<float>(std::ldexp(1.0, bit_field(to_bits(scale), 23, 8) - 127));
}

/// The `element`th of the pair that op_sel chooses, scaled.
float scaled(u32 bits, u32 element, float scale, LaneContext x) {
  const u32 pair = x.modifiers->op_sel & (width_of(x) == 4 ? 3 : 1);
  return widen(bits, 2 * pair + element, x) * power_of(scale);
}

/// The destination's bits of op_sel start at `first`.
u32 scaled_pair(u32 old, double a, double b, float scale, int first, LaneContext x) {
  const u32 pair = width_of(x) == 4 ? x.modifiers->op_sel >> 2 & 3 : x.modifiers->op_sel >> first & 1;
  return narrow_pair(old, a / power_of(scale), b / power_of(scale), pair, x);
}

void bind_small_floats(SemanticsTable& table, const std::string& name, DataType type) {
  const auto bind = [&](const std::string& mnemonic, Semantics row) {
    row.lane.reads_op_sel = true;
    table.bind(mnemonic, with_variant(static_cast<int>(type), row));
  };
  bind("v_cvt_f32_" + name, op([](u32 a, LaneContext x) { return widen(a, 0, x); }));
  bind("v_cvt_pk_f32_" + name,
       op([](u32 a, LaneContext x) { return pack_floats(widen(a, 0, x), widen(a, 1, x)); }));
  bind("v_cvt_pk_" + name + "_f32", op([](u32 old, float a, float b, LaneContext x) {
         return narrow_pair(old, a, b, x.modifiers->op_sel >> 2 & 1, x);
       }));

  bind("v_cvt_scalef32_f32_" + name, op([](u32 a, float scale, LaneContext x) {
         return widen(a, x.modifiers->op_sel & 3, x) * power_of(scale);
       }));
  bind("v_cvt_scalef32_pk_f32_" + name, op([](u32 a, float scale, LaneContext x) {
         return pack_floats(scaled(a, 0, scale, x), scaled(a, 1, scale, x));
       }));
  bind("v_cvt_scalef32_pk_f16_" + name, op([](u32 a, float scale, LaneContext x) {
         return pack(to_f16(scaled(a, 0, scale, x)), to_f16(scaled(a, 1, scale, x)));
       }));
  bind("v_cvt_scalef32_pk_bf16_" + name, op([](u32 a, float scale, LaneContext x) {
         return pack(to_bf16(scaled(a, 0, scale, x)), to_bf16(scaled(a, 1, scale, x)));
       }));
  bind("v_cvt_scalef32_pk_" + name + "_f32", op([](u32 old, float a, float b, float scale, LaneContext x) {
         return scaled_pair(old, a, b, scale, 3, x);
       }));
  bind("v_cvt_scalef32_pk_" + name + "_f16", op([](u32 old, u32 a, float scale, LaneContext x) {
         return scaled_pair(old, from_bits<f16>(a), from_bits<f16>(a >> 16), scale, 2, x);
       }));
  bind("v_cvt_scalef32_pk_" + name + "_bf16", op([](u32 old, u32 a, float scale, LaneContext x) {
         return scaled_pair(old, from_bits<float>(a << 16), from_bits<float>(a >> 16 << 16), scale, 2, x);
       }));
}

}  // namespace

void bind_conversions(SemanticsTable& table) {
  table.bind("v_cvt_f32_i32", convert<float, i32>());
  table.bind("v_cvt_f32_u32", convert<float, u32>());
  table.bind("v_cvt_f32_f16", convert<float, f16>());
  table.bind("v_cvt_f32_f64", convert<float, double>());
  table.bind("v_cvt_f64_i32", convert<double, i32>());
  table.bind("v_cvt_f64_u32", convert<double, u32>());
  table.bind("v_cvt_f64_f32", convert<double, float>());
  table.bind("v_cvt_f16_i16", convert<f16, i16>());
  table.bind("v_cvt_f16_u16", convert<f16, u16>());
  table.bind("v_cvt_f16_f32", convert<f16, float>());
  table.bind("v_cvt_i32_f32", convert<i32, float>());
  table.bind("v_cvt_u32_f32", convert<u32, float>());
  table.bind("v_cvt_i32_f64", convert<i32, double>());
  table.bind("v_cvt_u32_f64", convert<u32, double>());
  table.bind("v_cvt_i16_f16", convert<i16, f16>());
  table.bind("v_cvt_u16_f16", convert<u16, f16>());
  table.bind("v_cvt_flr_i32_f32", op([](float a) { return to_integer<i32>(std::floor(a)); }));
  table.bind("v_cvt_rpi_i32_f32", op([](float a) { return to_integer<i32>(std::floor(a + 0.5)); }));
  table.bind("v_cvt_off_f32_i4", op([](i32 a) { return static_cast<float>(bit_field(a, 0, 4)) / 16; }));
  table.bind("v_cvt_f32_bf16", op([](u16 a) { return from_bits<float>(u32{a} << 16); }));
  for (int byte = 0; byte < 4; ++byte) {
    table.bind("v_cvt_f32_ubyte" + std::to_string(byte),
               with_variant(byte, op([](u32 a, LaneContext x) {
                              return static_cast<float>(a >> 8 * x.variant & 0xff);
                            })));
  }

  table.bind("v_pack_b32_f16", op([](f16 a, f16 b) { return pack(to_bits(a), to_bits(b)); }));
  table.bind("v_cvt_pk_bf16_f32", op([](float a, float b) { return pack(to_bf16(a), to_bf16(b)); }));
  table.bind("v_cvt_pk_f16_f32", op([](float a, float b) { return pack(to_f16(a), to_f16(b)); }));
  table.bind("v_cvt_pkrtz_f16_f32",
             op([](float a, float b) { return pack(to_f16_towards_zero(a), to_f16_towards_zero(b)); }));
  table.bind("v_cvt_pknorm_i16_f32",
             op([](float a, float b) { return pack(normalise<i16>(a), normalise<i16>(b)); }));
  table.bind("v_cvt_pknorm_u16_f32",
             op([](float a, float b) { return pack(normalise<u16>(a), normalise<u16>(b)); }));
  table.bind("v_cvt_pknorm_i16_f16",
             op([](f16 a, f16 b) { return pack(normalise<i16>(a), normalise<i16>(b)); }));
  table.bind("v_cvt_pknorm_u16_f16",
             op([](f16 a, f16 b) { return pack(normalise<u16>(a), normalise<u16>(b)); }));
  table.bind("v_cvt_norm_i16_f16", op([](f16 a) -> u16 { return normalise<i16>(a); }));
  table.bind("v_cvt_norm_u16_f16", op([](f16 a) -> u16 { return normalise<u16>(a); }));
  table.bind("v_cvt_pk_u8_f32", op([](float a, u32 byte, u32 old) {
               return insert(old, to_integer<std::uint8_t>(std::nearbyint(a)), 8 * (byte & 3), 8);
             }));

  bind_small_floats(table, "fp8", DataType::fp8);
  bind_small_floats(table, "bf8", DataType::bf8);
  bind_small_floats(table, "fp4", DataType::fp4);
}

}  // namespace wavesim::sim
