#pragma once

// Which data each thread touches, stated once: the generator evaluates it to find immediate offsets and bank
// conflicts, and emits it as the kernel's address arithmetic.

#include <vector>

#include "kernels/common/builder.h"

namespace wavesim::kernels {

/// x / divisor % modulus * scale, for x below 2^18 and a divisor up to 2^14.
struct Digit {
  static constexpr int kUnbounded = 1 << 18;

  int divisor = 1, modulus = 1, scale = 0;

  int operator()(int x) const { return x / divisor % modulus * scale; }
  bool is_zero() const { return modulus == 1 || scale == 0; }
  bool operator==(const Digit&) const = default;

  /// result = base + this digit of x. `base` is a VGPR or an inline constant.
  void emit(Builder& b, Operand result, Operand x, Operand base) const;
};

/// A sum of digits of the thread's index in its workgroup.
struct LaneMap {
  std::vector<Digit> digits;

  int operator()(int thread) const;
  LaneMap operator*(int factor) const;
  /// The divisor must divide every digit's scale.
  LaneMap operator/(int divisor) const;
  LaneMap operator+(const LaneMap& other) const;

  /// Computes it into a new VGPR.
  Operand emit(Builder& b) const;
};

/// A place in a tile that is stored line by line. The column counts bytes.
struct Point {
  int line = 0, column = 0;
};

/// A series of memory instructions: in the i-th, a thread moves `bytes` from its own place plus `points[i]`.
struct Pattern {
  LaneMap line, column;
  int bytes = 0;
  std::vector<Point> points;
};

/// The pattern in which the threads move a whole tile, neighbours along a line. Where they do not divide the
/// tile evenly, it runs on for some more lines.
Pattern cover(int lines, int line_bytes, int bytes, int threads);
/// How many lines that is in all.
int covered_lines(int lines, int line_bytes, int bytes, int threads);

}  // namespace wavesim::kernels
