#include "kernels/common/lanes.h"

#include <numeric>

#include "support/integers.h"

namespace wavesim::kernels {
namespace {

void emit_quotient(Builder& b, Operand result, Operand x, int divisor) {
  if (is_power_of_two(divisor))
    b.emit("v_lshrrev_b32", {result, log2_of(divisor), x});
  else
    b.emit("v_mul_hi_u32", {result, x, b.constant(ceil_div(std::int64_t{1} << 32, divisor))});
}

}  // namespace

void Digit::emit(Builder& b, Operand result, Operand x, Operand base) const {
  const auto temporaries = b.scope();
  const Operand digit = b.vgpr();
  if (is_power_of_two(divisor) && is_power_of_two(modulus)) {
    b.emit("v_bfe_u32", {digit, x, log2_of(divisor), log2_of(modulus)});
  } else {
    emit_quotient(b, digit, x, divisor);
    if (modulus != kUnbounded) {
      const Operand wraps = b.vgpr();
      emit_quotient(b, wraps, digit, modulus);
      b.emit("v_mad_i32_i24", {digit, wraps, b.constant(-modulus), digit});
    }
  }
  if (is_power_of_two(scale))
    b.emit("v_lshl_add_u32", {result, digit, log2_of(scale), base});
  else
    b.emit("v_mad_u32_u24", {result, digit, b.constant(scale), base});
}

int LaneMap::operator()(int thread) const {
  int sum = 0;
  for (const Digit& digit : digits) sum += digit(thread);
  return sum;
}

LaneMap LaneMap::operator*(int factor) const {
  LaneMap product = *this;
  for (Digit& digit : product.digits) digit.scale *= factor;
  return product;
}

LaneMap LaneMap::operator/(int divisor) const {
  LaneMap quotient = *this;
  for (Digit& digit : quotient.digits) digit.scale /= divisor;
  return quotient;
}

LaneMap LaneMap::operator+(const LaneMap& other) const {
  LaneMap sum = *this;
  sum.digits.insert(sum.digits.end(), other.digits.begin(), other.digits.end());
  return sum;
}

Operand LaneMap::emit(Builder& b) const {
  const Operand result = b.vgpr();
  Operand sum = 0;
  for (const Digit& digit : digits) {
    if (digit.is_zero()) continue;
    digit.emit(b, result, kThreadId, sum);
    sum = result;
  }
  if (!sum.is_reg()) b.emit("v_mov_b32", {result, 0});
  return result;
}

Pattern cover(int lines, int line_bytes, int bytes, int threads) {
  const int across = std::gcd(line_bytes / bytes, threads);
  const int down = threads / across;
  Pattern pattern{
      .line = {{{across, Digit::kUnbounded, 1}}}, .column = {{{1, across, bytes}}}, .bytes = bytes};
  for (int line = 0; line < lines; line += down) {
    for (int column = 0; column < line_bytes; column += across * bytes)
      pattern.points.push_back({line, column});
  }
  return pattern;
}

int covered_lines(int lines, int line_bytes, int bytes, int threads) {
  return round_up(lines, threads / std::gcd(line_bytes / bytes, threads));
}

}  // namespace wavesim::kernels
