#include "kernels/reference.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <random>

#include "isa/tables/features.h"
#include "kernels/common/convert.h"
#include "kernels/family.h"
#include "support/error.h"

namespace wavesim::kernels {
namespace {

using isa::DataType;

/// Values from -1 to 1, unless the type is too coarse for that. Scales are powers of two around 1.
double scale_to_type(DataType type, double unit) {
  if (type == DataType::e8m0) return std::exp2(std::round(2 * unit));
  if (type == DataType::i8 || type == DataType::i32) return std::round(127 * unit);
  return type == DataType::fp4 ? 3 * unit : unit;
}

/// Draws from a table of encoded values, as encoding each element would take seconds for a large matrix.
void fill_randomly(std::vector<std::uint8_t>& bytes, DataType type, double magnitude, isa::Target target,
                   std::mt19937_64& random) {
  constexpr int kIndexBits = 10;
  const auto draw = [&] {
    return isa::encode(type, magnitude * scale_to_type(type, 0x1p-63 * random() - 1), target);
  };
  std::array<std::uint64_t, 1 << kIndexBits> table{};
  for (std::uint64_t& entry : table) {
    entry = draw();
    if (isa::bits(type) == 4) entry |= draw() << 4;
  }
  const std::size_t size = std::max(isa::bits(type) / 8, 1);
  for (std::size_t done = 0; done < bytes.size();) {
    std::uint64_t indices = random();
    for (int i = 0; i < 64 / kIndexBits && done < bytes.size(); ++i, indices >>= kIndexBits, done += size)
      std::memcpy(&bytes[done], &table[indices % table.size()], size);
  }
}

/// The most that rounding to the type changes a value: a share of it, or this much among the denormals.
struct Rounding {
  double relative = 0, absolute = 0;
};

Rounding rounding_of(DataType type) {
  switch (type) {
    case DataType::f16:
      return {0x1p-11, 0x1p-25};
    case DataType::bf16:
      return {0x1p-8};
    case DataType::fp8:
      return {0x1p-4, 0x1p-10};
    case DataType::bf8:
      return {0x1p-3, 0x1p-17};
    default:
      return {};  // Sums are kept in these types, so their own error covers it.
  }
}

}  // namespace

std::uint8_t nan_byte(DataType type, isa::Target target) {
  const bool unsigned_zero =
      (type == DataType::fp8 || type == DataType::bf8) && !isa::feature::kOcpFp8.on(target);
  return unsigned_zero ? 0x80 : 0xff;
}

double element(std::span<const std::uint8_t> bytes, DataType type, std::int64_t index, isa::Target target) {
  const int bits = isa::bits(type);
  std::uint64_t pattern = 0;
  std::memcpy(&pattern, &bytes[index * bits / 8], std::max(bits / 8, 1));
  return isa::decode(type, bits == 4 ? pattern >> index % 2 * 4 & 15 : pattern, target);
}

Expected expect(std::int64_t index, double value, double error, DataType type, isa::Target target) {
  if (type == DataType::fp8 || type == DataType::bf8)
    value = std::clamp<double>(value, -saturation(type, target), saturation(type, target));
  if (type == DataType::i32) value = static_cast<std::int32_t>(std::llround(value));
  const Rounding rounding = rounding_of(type);
  return {index, value, error + rounding.relative * (std::abs(value) + error) + rounding.absolute};
}

std::vector<std::int64_t> spread(std::int64_t size, std::int64_t count) {
  std::vector<std::int64_t> indices(std::min(size, std::max<std::int64_t>(count, 2)));
  for (std::int64_t i = 1; i < std::ssize(indices); ++i)
    indices[i] = i * (size - 1) / (std::ssize(indices) - 1);
  return indices;
}

Contents seeded_contents(const Problem& problem, std::span<const isa::Buffer> buffers, isa::Target target) {
  std::mt19937_64 random(1);
  Contents contents;
  for (const isa::Buffer& buffer : buffers) {
    std::vector<std::uint8_t>& bytes = contents[buffer.name];
    bytes.assign(buffer.bytes, buffer.role == isa::Buffer::Role::zeroed ? 0 : nan_byte(buffer.type, target));
    const double magnitude = std::visit([&](const auto& p) { return p.family().magnitude(buffer); }, problem);
    if (buffer.role == isa::Buffer::Role::input) fill_randomly(bytes, buffer.type, magnitude, target, random);
  }
  std::visit([&](const auto& p) { p.family().poison(p, contents, target); }, problem);
  return contents;
}

Reference reference(const Problem& problem, const Contents& contents, isa::Target target,
                    std::int64_t budget) {
  return std::visit([&](const auto& p) { return p.family().reference(p, contents, target, budget); },
                    problem);
}

Comparison compare_with_reference(const Problem& problem, const Contents& after, isa::Target target,
                                  std::int64_t budget) {
  const Reference wanted = reference(problem, after, target, budget);
  const std::vector<std::uint8_t>& bytes = after.at(wanted.buffer);
  Comparison result{.compared = std::ssize(wanted.expected)};
  double largest = 0;
  for (const Expected& expected : wanted.expected) {
    const double actual = element(bytes, wanted.type, expected.index, target);
    const double error = std::isnan(actual) ? HUGE_VAL : std::abs(actual - expected.value);
    largest = std::max(largest, std::abs(expected.value));
    result.max_error = std::max(result.max_error, error);
    result.tolerance = std::max(result.tolerance, expected.allowed);
    if (error > expected.allowed && result.wrong++ == 0)
      result.first_wrong = fmt::format("{}[{}] is {:.6g} and should be {:.6g}", wanted.buffer, expected.index,
                                       actual, expected.value);
  }
  if (largest > 0) {
    result.max_error /= largest;
    result.tolerance /= largest;
  }
  return result;
}

}  // namespace wavesim::kernels
