#include "isa/tables/data_type.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <map>

#include "isa/tables/features.h"
#include "support/text.h"

namespace wavesim::isa {
namespace {

/// How a small float spends its patterns on values that are not numbers.
enum class Specials : std::uint8_t {
  ieee,        ///< the top exponent holds infinities and NaNs
  top_is_nan,  ///< only the largest magnitude is a NaN
  minus_zero_is_nan,
  none,
};

struct FloatFormat {
  int exponent_bits = 0, mantissa_bits = 0, bias = 0;
  Specials specials = Specials::none;

  std::uint64_t sign() const { return std::uint64_t{1} << (exponent_bits + mantissa_bits); }
  std::uint64_t infinity() const { return sign() - (std::uint64_t{1} << mantissa_bits); }
  std::uint64_t largest() const {
    if (specials == Specials::ieee) return infinity() - 1;
    return sign() - (specials == Specials::top_is_nan ? 2 : 1);
  }
  std::uint64_t nan() const { return specials == Specials::minus_zero_is_nan ? sign() : sign() - 1; }
};

struct TypeRow {
  std::string_view spellings;  ///< the first is the name
  int bits;
  FloatFormat format;
};

constexpr std::array<TypeRow, 13> kTypes = {{
    {"f64 fp64 double float64 d", 64, {}},
    {"f32 fp32 float float32 single s", 32, {}},
    {"xf32 tf32 xfloat32 x", 32, {}},
    {"f16 fp16 half float16 h", 16, {5, 10, 15, Specials::ieee}},
    {"bf16 bfloat16 b", 16, {8, 7, 127, Specials::ieee}},
    {"fp8 f8 e4m3 float8 f8_fnuz fp8_fnuz float8_e4m3fn float8_e4m3fnuz", 8, {4, 3, 7, Specials::top_is_nan}},
    {"bf8 b8 e5m2 bfloat8 bf8_fnuz float8_e5m2 float8_e5m2fnuz", 8, {5, 2, 15, Specials::ieee}},
    {"fp6 f6 e2m3", 6, {2, 3, 1, Specials::none}},
    {"bf6 e3m2", 6, {3, 2, 3, Specials::none}},
    {"fp4 f4 e2m1 mxfp4 float4_e2m1fn_x2", 4, {2, 1, 1, Specials::none}},
    {"e8m0", 8, {}},
    {"i32 int32 int", 32, {}},
    {"i8 int8", 8, {}},
}};

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr int kScaleBias = 127;
constexpr std::uint64_t kScaleNan = 255;
/// xf32 is stored as an f32, of which the matrix core ignores the low 13 bits.
constexpr std::uint32_t kXf32Mask = ~std::uint32_t{0x1fff};

const TypeRow& row(DataType type) { return kTypes[static_cast<int>(type)]; }

FloatFormat format_of(DataType type, Target target) {
  FloatFormat format = row(type).format;
  if (row(type).bits == 8 && !feature::kOcpFp8.on(target)) {
    ++format.bias;
    format.specials = Specials::minus_zero_is_nan;
  }
  return format;
}

double power_of_two(int exponent) {
  return std::bit_cast<double>(static_cast<std::uint64_t>(exponent + 1023) << 52);
}

double decode_float(const FloatFormat& format, std::uint64_t pattern) {
  const bool negative = (pattern & format.sign()) != 0;
  const std::uint64_t magnitude = pattern & (format.sign() - 1);
  if (format.specials == Specials::minus_zero_is_nan && negative && magnitude == 0) return kNan;
  double value = kNan;
  if (magnitude <= format.largest()) {
    const int exponent = std::max(1, static_cast<int>(magnitude >> format.mantissa_bits));
    const std::uint64_t significand =
        magnitude - (static_cast<std::uint64_t>(exponent - 1) << format.mantissa_bits);
    value = static_cast<double>(significand) * power_of_two(exponent - format.bias - format.mantissa_bits);
  } else if (format.specials == Specials::ieee && magnitude == format.infinity()) {
    value = std::numeric_limits<double>::infinity();
  }
  return negative ? -value : value;
}

/// Formats without an infinity saturate.
std::uint64_t encode_float(const FloatFormat& format, double value) {
  if (std::isnan(value)) return format.nan();
  std::uint64_t magnitude = format.specials == Specials::ieee ? format.infinity() : format.largest();
  if (std::isfinite(value)) {
    const int exponent = std::max(std::ilogb(value), 1 - format.bias);
    const double significand = std::rint(std::abs(value) * power_of_two(format.mantissa_bits - exponent));
    const std::uint64_t binade = static_cast<std::uint64_t>(exponent + format.bias - 1)
                                 << format.mantissa_bits;
    magnitude = std::min(magnitude, binade + static_cast<std::uint64_t>(significand));
  }
  if (magnitude == 0 && format.specials == Specials::minus_zero_is_nan) return 0;
  return std::signbit(value) ? magnitude | format.sign() : magnitude;
}

template <typename Integer>
std::uint64_t encode_integer(double value) {
  if (std::isnan(value)) return 0;
  using Limits = std::numeric_limits<Integer>;
  const auto nearest =
      static_cast<Integer>(std::clamp<double>(std::rint(value), Limits::min(), Limits::max()));
  return static_cast<std::make_unsigned_t<Integer>>(nearest);
}

}  // namespace

std::string_view name(DataType type) { return row(type).spellings.substr(0, row(type).spellings.find(' ')); }

std::optional<DataType> find_data_type(std::string_view name) {
  std::string word = to_lower(name);
  constexpr std::string_view kTorch = "torch.";
  if (word.starts_with(kTorch)) word.erase(0, kTorch.size());
  if (word.ends_with("_r")) word.resize(word.size() - 2);
  static const auto kBySpelling = [] {
    std::map<std::string_view, DataType> types;
    for (std::size_t i = 0; i < kTypes.size(); ++i) {
      for (const std::string_view spelling : split(kTypes[i].spellings, ' '))
        types.emplace(spelling, static_cast<DataType>(i));
    }
    return types;
  }();
  const auto found = kBySpelling.find(word);
  return found == kBySpelling.end() ? std::nullopt : std::optional(found->second);
}

int bits(DataType type) { return row(type).bits; }

double decode(DataType type, std::uint64_t pattern, Target target) {
  const auto dword = static_cast<std::uint32_t>(pattern);
  switch (type) {
    case DataType::f64:
      return std::bit_cast<double>(pattern);
    case DataType::f32:
      return std::bit_cast<float>(dword);
    case DataType::xf32:
      return std::bit_cast<float>(dword & kXf32Mask);
    case DataType::i32:
      return static_cast<std::int32_t>(dword);
    case DataType::i8:
      return static_cast<std::int8_t>(dword);
    case DataType::e8m0:
      return (dword & kScaleNan) == kScaleNan
                 ? kNan
                 : power_of_two(static_cast<int>(dword & kScaleNan) - kScaleBias);
    default:
      return decode_float(format_of(type, target), pattern);
  }
}

std::uint64_t encode(DataType type, double value, Target target) {
  switch (type) {
    case DataType::f64:
      return std::bit_cast<std::uint64_t>(value);
    case DataType::f32:
    case DataType::xf32:
      return std::bit_cast<std::uint32_t>(static_cast<float>(value));
    case DataType::i32:
      return encode_integer<std::int32_t>(value);
    case DataType::i8:
      return encode_integer<std::int8_t>(value);
    case DataType::e8m0:
      if (!(value >= 0)) return kScaleNan;
      return static_cast<std::uint64_t>(
          std::clamp<double>(std::rint(std::log2(value)) + kScaleBias, 0, kScaleNan - 1));
    default:
      return encode_float(format_of(type, target), value);
  }
}

}  // namespace wavesim::isa
