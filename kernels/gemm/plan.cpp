#include "kernels/gemm/plan.h"

#include <algorithm>
#include <cmath>

#include "kernels/gemm/kernels.h"
#include "kernels/gemm/storage.h"
#include "support/error.h"

namespace wavesim::kernels::gemm {
namespace {

using isa::DataType;

/// Leaves room to round a size up to whole tiles in 31 bits.
constexpr std::int64_t kLargestSize = (std::int64_t{1} << 31) - (1 << 12);
constexpr std::int64_t kLargestSpan = std::int64_t{1} << 40;

Formula parameter(const std::string& name) { return Formula::parameter(name); }

Formula within(const Formula& least, const Formula& value, const Formula& most) {
  return at_most(least, value) && at_most(value, most);
}

/// Elements from the first of a batch to just past the last.
Formula span_of(const MatrixFormulas& matrix, const Formula& length, const Formula& lines,
                const Formula& batch) {
  return select(length && lines && batch, (batch - 1) * matrix.stride + (lines - 1) * matrix.ld + length, 0);
}

class PlanBuilder {
 public:
  PlanBuilder(const Design& design, const std::vector<std::string>& uncached)
      : kind_(design.kind),
        uncached_(uncached),
        sides_{kind_.row_major ? "n" : "m", kind_.row_major ? "m" : "n"} {
    formulas_ = {.m = parameter(sides_[0]),
                 .n = parameter(sides_[1]),
                 .k = parameter("k"),
                 .batch = parameter("batch"),
                 .c = parameter("c"),
                 .bias = parameter("bias"),
                 .alpha = parameter("alpha"),
                 .beta = parameter("beta")};
    for (const char* size : {"m", "n", "k", "batch"}) {
      plan_.parameters.push_back({size});
      plan_.requirements.push_back(in_range(size, 0, kLargestSize));
    }
    const int a = kind_.row_major ? 1 : 0;
    for (const int operand : {a, 1 - a}) add_input(operand);
    add_results();
    for (const int operand : {a, 1 - a}) add_scales(operand);
    const DataType sum = design.mfma->d_type;
    for (const char* factor : {"alpha", "beta"})
      plan_.parameters.push_back({factor, sum == DataType::f64   ? ValueType::f64
                                          : sum == DataType::f32 ? ValueType::f32
                                                                 : ValueType::u32});
    add_gemm(plan_, design, formulas_);
  }

  Plan take() && { return std::move(plan_); }

 private:
  void require(const Formula& holds, std::string text) {
    plan_.requirements.push_back({holds, std::move(text)});
  }

  void add_buffer(const std::string& name, const Formula& elements, DataType type,
                  isa::Buffer::Role role = isa::Buffer::Role::input) {
    plan_.buffers.push_back({name, elements * isa::bits(type) / 8, type, role,
                             std::ranges::find(uncached_, name) != uncached_.end()});
  }

  /// Declares the leading dimension and stride of a matrix whose contiguous side is the parameter `length`.
  MatrixFormulas add_layout(const std::string& name, const std::string& length, const Formula& lines) {
    const MatrixFormulas matrix{parameter(name), parameter("ld" + name), parameter("stride_" + name)};
    plan_.parameters.push_back({"ld" + name});
    plan_.parameters.push_back({"stride_" + name});
    require(within(parameter(length), matrix.ld, kLargestSize),
            fmt::format("ld{} is at least {}, and at most {}", name, length, kLargestSize));
    require(at_most(matrix.ld * lines, kLargestSpan) &&
                within(0, matrix.stride, kLargestSpan / max(formulas_.batch, 1)),
            fmt::format("stride_{0} is not negative, and {0} spans at most 2^40 elements", name));
    return matrix;
  }

  void add_input(int operand) {
    const std::string name = kind_.operand_name(operand);
    const bool along_k = kind_.k_contiguous[operand];
    const std::string length = along_k ? "k" : sides_[operand];
    const Formula lines = parameter(along_k ? sides_[operand] : "k");
    const MatrixFormulas& matrix = formulas_.inputs[operand] = add_layout(name, length, lines);
    add_buffer(name, span_of(matrix, parameter(length), lines, formulas_.batch), kind_.type);
    if (kind_.type == DataType::fp4) {
      require(equal(formulas_.k % 2 + matrix.ld % 2 + matrix.stride % 2, 0),
              fmt::format("k, ld{0} and stride_{0} are even, for fp4", name));
    }
  }

  /// Scales are packed with K contiguous, and broadcast over the batch if their operand is.
  void add_scales(int operand) {
    if (!kind_.block_scaled) return;
    const std::string name = "scale_" + kind_.operand_name(operand);
    const Formula blocks = ceil_div(formulas_.k, kScaleBlock), lines = parameter(sides_[operand]);
    const MatrixFormulas scales{parameter(name), blocks,
                                select(formulas_.inputs[operand].stride, blocks * lines, 0)};
    formulas_.inputs[2 + operand] = scales;
    add_buffer(name, span_of(scales, blocks, lines, formulas_.batch), DataType::e8m0);
  }

  void add_results() {
    const Formula &m = formulas_.m, &n = formulas_.n, &batch = formulas_.batch;
    MatrixFormulas& d = formulas_.d = add_layout("c", sides_[0], n);
    d.address = parameter("d");
    const Formula interleaved = at_most(m, d.stride) && at_most((batch - 1) * d.stride + m, d.ld);
    require(at_most(batch, 1) || at_most(span_of(d, m, n, 1), d.stride) || interleaved,
            "stride_c keeps the results of a batch apart");
    add_buffer("c", span_of(d, m, n, batch), kind_.out_type);
    add_buffer("d", span_of(d, m, n, batch), kind_.out_type, isa::Buffer::Role::output);
    if (kind_.bias) add_buffer("bias", parameter("m"), kind_.out_type);
  }

  const Kind& kind_;
  const std::vector<std::string>& uncached_;
  std::array<std::string, 2> sides_;  ///< the parameters that are M and N of the column-major product
  Plan plan_;
  Formulas formulas_;
};

std::int64_t factor_pattern(const char* name, double value, const Design& design) {
  const DataType type = design.mfma->d_type;
  if (type == DataType::i32 && (value != std::trunc(value) || value < INT32_MIN || value > INT32_MAX))
    fail("problem.{}: must be a 32-bit integer for a product of integers", name);
  const std::uint64_t pattern = isa::encode(type, value, design.kind.target);
  const double kept = isa::decode(type, pattern, design.kind.target);
  if (!std::isfinite(kept) || (kept == 0) != (value == 0))
    fail("problem.{}: {} is outside the range of {}, in which sums are kept", name, value, isa::name(type));
  return static_cast<std::int64_t>(pattern);
}

}  // namespace

Plan gemm_plan(const Design& design, const std::vector<std::string>& uncached) {
  return PlanBuilder(design, uncached).take();
}

Values gemm_values(const GemmProblem& problem, const Design& design) {
  const Storage a = storage_of_a(problem), b = storage_of_b(problem), c = storage_of_c(problem);
  return {{"m", problem.m},
          {"n", problem.n},
          {"k", problem.k},
          {"batch", problem.batch},
          {"lda", a.ld},
          {"ldb", b.ld},
          {"ldc", c.ld},
          {"stride_a", a.stride},
          {"stride_b", b.stride},
          {"stride_c", c.stride},
          {"alpha", factor_pattern("alpha", problem.alpha, design)},
          {"beta", factor_pattern("beta", problem.beta, design)}};
}

}  // namespace wavesim::kernels::gemm
