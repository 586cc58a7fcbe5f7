// Floating-point arithmetic of the vector ALU. It rounds to nearest even and keeps denormals. Transcendentals
// are the host's, which are within the hardware's stated error but need not match its last bit.

#include <numbers>
#include <string>

#include "sim/exec/semantics/lane_function.h"

namespace wavesim::sim {
namespace {

/// The host type that computes a T.
template <typename T>
using Host = std::conditional_t<std::is_same_v<T, f16>, float, T>;

template <typename T, typename Function>
Semantics unary(Function) {
  return op([](T a) { return static_cast<T>(Function{}(Host<T>{a})); });
}

template <typename T, typename Function>
Semantics binary(Function) {
  return op([](T a, T b) { return static_cast<T>(Function{}(Host<T>{a}, Host<T>{b})); });
}

template <typename T, typename Function>
Semantics ternary(Function) {
  const Semantics row =
      op([](T a, T b, T c) { return static_cast<T>(Function{}(Host<T>{a}, Host<T>{b}, Host<T>{c})); });
  return sizeof(T) == 2 ? keeping_other_half(row) : row;
}

// A NaN loses to a number, and -0 is less than +0.
constexpr auto kMin = [](auto a, auto b) {
  return std::isnan(b) || a < b || (a == b && std::signbit(a)) ? a : b;
};
constexpr auto kMax = [](auto a, auto b) {
  return std::isnan(b) || a > b || (a == b && std::signbit(b)) ? a : b;
};
constexpr auto kMin3 = [](auto a, auto b, auto c) { return kMin(kMin(a, b), c); };
constexpr auto kMax3 = [](auto a, auto b, auto c) { return kMax(kMax(a, b), c); };

template <typename T>
bool any_nan(T a, T b, T c) {
  return std::isnan(a) || std::isnan(b) || std::isnan(c);
}

// A NaN wins.
constexpr auto kMinimum3 = [](float a, float b, float c) { return any_nan(a, b, c) ? NAN : kMin3(a, b, c); };
constexpr auto kMaximum3 = [](float a, float b, float c) { return any_nan(a, b, c) ? NAN : kMax3(a, b, c); };

template <typename T>
T fused(T a, T b, T c) {
  if constexpr (std::is_same_v<T, f16>) {
    return static_cast<f16>(std::fma(double{a}, double{b}, double{c}));
  } else {
    return std::fma(a, b, c);
  }
}

template <typename T>
T unfused(T a, T b, T c) {
  const volatile T product = a * b;  // Rounded on its own, whatever the compiler may contract.
  return product + c;
}

/// The bit of v_cmp_class's mask that a value selects.
template <typename T>
int class_of(T value) {
  constexpr int kMantissa = sizeof(T) == 2 ? 10 : sizeof(T) == 4 ? 23 : 52;
  constexpr u64 kSign = u64{1} << (kBitsOf<T> - 1);
  const u64 magnitude = to_bits(value) & ~kSign;
  const Host<T> host = value;
  if (std::isnan(host)) return static_cast<int>(magnitude >> (kMantissa - 1) & 1);
  const int rank = magnitude == 0 ? 0 : magnitude >> kMantissa == 0 ? 1 : std::isinf(host) ? 3 : 2;
  return std::signbit(host) ? 5 - rank : 6 + rank;
}

template <typename T>
i32 exponent_of(T value) {
  int exponent = 0;
  if (std::isfinite(value)) std::frexp(value, &exponent);
  return exponent;
}

template <typename T>
void bind_common(SemanticsTable& table, const std::string& type) {
  using Exponent = std::conditional_t<sizeof(T) == 2, i16, i32>;
  const auto bind = [&](const char* name, const Semantics& row) { table.bind(name + type, row); };
  bind("v_add_", binary<T>(std::plus{}));
  bind("v_mul_", binary<T>(std::multiplies{}));
  bind("v_min_", binary<T>(kMin));
  bind("v_max_", binary<T>(kMax));
  bind("v_fma_", hot([](T a, T b, T c) { return fused(a, b, c); }));
  bind("v_fmac_", hot([](T c, T a, T b) { return fused(a, b, c); }));
  bind("v_rcp_", unary<T>([](auto a) { return 1 / a; }));
  bind("v_sqrt_", unary<T>([](auto a) { return std::sqrt(a); }));
  bind("v_rsq_", unary<T>([](double a) { return 1 / std::sqrt(a); }));
  bind("v_trunc_", unary<T>([](auto a) { return std::trunc(a); }));
  bind("v_floor_", unary<T>([](auto a) { return std::floor(a); }));
  bind("v_ceil_", unary<T>([](auto a) { return std::ceil(a); }));
  bind("v_rndne_", unary<T>([](auto a) { return std::nearbyint(a); }));
  bind("v_fract_", op([](T a) {
         const auto fraction = static_cast<T>(Host<T>{a} - std::floor(Host<T>{a}));
         return fraction == 1 ? from_bits<T>(to_bits(fraction) - 1) : fraction;
       }));
  bind("v_ldexp_", op([](T a, Exponent b) { return static_cast<T>(std::ldexp(Host<T>{a}, b)); }));
  bind("v_frexp_mant_", unary<T>([](auto a) { return std::ldexp(a, -exponent_of(a)); }));
  bind(sizeof(T) == 2 ? "v_frexp_exp_i16_" : "v_frexp_exp_i32_",
       op([](T a) { return static_cast<Exponent>(exponent_of(Host<T>{a})); }));

  // Division is a fixed sequence that ends in v_div_fixup with both operands. It divides exactly here, so the
  // steps before it need not scale anything.
  bind("v_div_scale_", op([](T a, T, T) { return WithBit<T>{a, false}; }));
  bind("v_div_fmas_", table["v_fma_" + type]);
  bind("v_div_fixup_", ternary<T>([](auto, auto divisor, auto dividend) { return dividend / divisor; }));

  bind_compares(table, type, op([](T a, T b, LaneContext x) { return compare<Host<T>>(a, b, x.variant); }));
  const Semantics classify = op([](T a, u32 classes) { return (classes >> class_of(a) & 1) != 0; });
  bind("v_cmp_class_", classify);
  bind("v_cmpx_class_", classify);
}

/// What f16 and f32 have, and f64 lacks.
template <typename T>
void bind_narrow(SemanticsTable& table, const std::string& type) {
  constexpr double kTurn = 2 * std::numbers::pi;
  const auto bind = [&](const char* name, const Semantics& row) { table.bind(name + type, row); };
  bind("v_sub_", binary<T>(std::minus{}));
  bind("v_subrev_", binary<T>([](float a, float b) { return b - a; }));
  bind("v_exp_", unary<T>([](float a) { return std::exp2(a); }));
  bind("v_log_", unary<T>([](float a) { return std::log2(a); }));
  bind("v_sin_", unary<T>([](double turns) { return std::sin(kTurn * std::remainder(turns, 1)); }));
  bind("v_cos_", unary<T>([](double turns) { return std::cos(kTurn * std::remainder(turns, 1)); }));
  bind("v_min3_", ternary<T>(kMin3));
  bind("v_max3_", ternary<T>(kMax3));
  bind("v_med3_", ternary<T>([](float a, float b, float c) {
         return any_nan(a, b, c) ? kMin3(a, b, c) : kMax(kMin(a, b), kMin(kMax(a, b), c));
       }));
  bind("v_minimum3_", ternary<T>(kMinimum3));
  bind("v_maximum3_", ternary<T>(kMaximum3));
  const Semantics mad = op([](T a, T b, T c) { return unfused(a, b, c); });
  for (const char* name : {"v_mad_", "v_madmk_", "v_madak_", "v_mad_legacy_"}) bind(name, mad);
  bind("v_mac_", op([](T c, T a, T b) { return unfused(a, b, c); }));
  for (const char* name : {"v_fmamk_", "v_fmaak_", "v_fma_legacy_"}) bind(name, table["v_fma_" + type]);
}

float dot_f16(u32 a, u32 b, float c) {
  const auto product = [&](int at) {
    return double{from_bits<f16>(a >> at)} * double{from_bits<f16>(b >> at)};
  };
  return static_cast<float>(product(0) + product(16) + c);
}

float dot_bf16(u32 a, u32 b, float c) {
  const auto product = [&](int at) {
    return double{from_bits<float>(a >> at << 16)} * from_bits<float>(b >> at << 16);
  };
  return static_cast<float>(product(0) + product(16) + c);
}

Semantics mixed(Semantics row) {
  row.run = run_mixed;
  return row;
}

}  // namespace

void bind_float_ops(SemanticsTable& table) {
  bind_common<f16>(table, "f16");
  bind_common<float>(table, "f32");
  bind_common<double>(table, "f64");
  bind_narrow<f16>(table, "f16");
  bind_narrow<float>(table, "f32");
  for (const char* name : {"v_fma_f16", "v_mad_f16", "v_mac_f16", "v_madmk_f16", "v_madak_f16"})
    table[name].lane.keeps_other_half = true;

  table.bind("v_rcp_iflag_f32", table["v_rcp_f32"]);
  table.bind("v_exp_legacy_f32", table["v_exp_f32"]);
  table.bind("v_log_legacy_f32", table["v_log_f32"]);
  table.bind("v_div_fixup_legacy_f16",
             op([](f16, f16 divisor, f16 dividend) -> f16 { return dividend / divisor; }));
  table.bind("v_mul_legacy_f32", op([](float a, float b) { return a == 0 || b == 0 ? 0 : a * b; }));
  table.bind("v_mad_legacy_f32",
             op([](float a, float b, float c) { return a == 0 || b == 0 ? c : unfused(a, b, c); }));

  for (const std::string name :
       {"add_f16", "mul_f16", "min_f16", "max_f16", "fma_f16", "add_f32", "mul_f32", "fma_f32"}) {
    table.bind("v_pk_" + name, packed(table["v_" + name]));
  }
  table.bind("v_pk_fmac_f16", packed(op([](f16 c, f16 a, f16 b) { return fused(a, b, c); })));
  table.bind("v_pk_minimum3_f16", packed(ternary<f16>(kMinimum3)));
  table.bind("v_pk_maximum3_f16", packed(ternary<f16>(kMaximum3)));

  const Semantics to_half = keeping_other_half(
      mixed(op([](float a, float b, float c) { return static_cast<f16>(std::fma(a, b, c)); })));
  table.bind("v_fma_mix_f32", mixed(table["v_fma_f32"]));
  table.bind("v_fma_mixlo_f16", to_half);
  table.bind("v_fma_mixhi_f16", with_variant(1, to_half));

  table.bind("v_dot2_f32_f16", op([](u32 a, u32 b, float c) { return dot_f16(a, b, c); }));
  table.bind("v_dot2c_f32_f16", op([](float c, u32 a, u32 b) { return dot_f16(a, b, c); }));
  table.bind("v_dot2_f32_bf16", op([](u32 a, u32 b, float c) { return dot_bf16(a, b, c); }));
  table.bind("v_dot2c_f32_bf16", op([](float c, u32 a, u32 b) { return dot_bf16(a, b, c); }));
}

}  // namespace wavesim::sim
