#include "kernels/gemm/reference.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "kernels/gemm/design.h"
#include "kernels/gemm/storage.h"
#include "support/integers.h"
#include "support/parallel.h"

namespace wavesim::kernels::gemm {
namespace {

using isa::DataType;
using std::int64_t;

void keep_only_lines(std::vector<std::uint8_t>& bytes, const Storage& storage, int64_t batch, DataType type,
                     isa::Target target) {
  const auto size = [&](int64_t elements) { return elements * isa::bits(type) / 8; };
  if (batch > 0 && size(storage.length * storage.lines * batch) == std::ssize(bytes)) return;
  std::vector<std::uint8_t> kept(bytes.size(), nan_byte(type, target));
  for (int64_t line = 0; line < batch * storage.lines && !bytes.empty(); ++line) {
    const int64_t start = size(line / storage.lines * storage.stride + line % storage.lines * storage.ld);
    std::copy_n(bytes.begin() + start, size(storage.length), kept.begin() + start);
  }
  bytes = std::move(kept);
}

/// One element of each of several lines. The host works on them at once, in vector registers.
constexpr std::size_t kGroupLines = 4;
using Group = std::array<double, kGroupLines>;

/// Rows of op(A), or columns of op(B), scaled: the K elements of one group of lines after another.
std::vector<Group> gather(const GemmProblem& problem, const Contents& contents, isa::Target target, bool is_a,
                          int64_t batch, const std::vector<int64_t>& lines) {
  const Storage storage = is_a ? storage_of_a(problem) : storage_of_b(problem);
  const auto& bytes = contents.at(is_a ? "a" : "b");
  const auto* scales = problem.block_scaled ? &contents.at(is_a ? "scale_a" : "scale_b") : nullptr;
  const int64_t blocks = ceil_div(problem.k, kScaleBlock);
  const int64_t first_line = storage.stride == 0 ? 0 : batch * (is_a ? problem.m : problem.n);
  std::vector<Group> values(ceil_div(lines.size(), kGroupLines) * problem.k);
  for (std::size_t i = 0; i < lines.size(); ++i) {
    const int64_t line = lines[i];
    for (int64_t k = 0; k < problem.k; ++k) {
      const double scale =
          scales == nullptr
              ? 1
              : element(*scales, DataType::e8m0, (first_line + line) * blocks + k / kScaleBlock, target);
      const int64_t index = is_a ? storage.index(batch, line, k) : storage.index(batch, k, line);
      values[i / kGroupLines * problem.k + k][i % kGroupLines] =
          scale * element(bytes, problem.type, index, target);
    }
  }
  return values;
}

struct Dots {
  Group sums{}, magnitudes{};  ///< of the products, and of their absolute values
};

/// A group of rows times one line of a group of columns.
Dots dots(std::span<const Group> rows, std::span<const Group> columns, std::size_t line) {
  Dots result;
  for (std::size_t k = 0; k < rows.size(); ++k) {
#pragma GCC unroll 4
    for (std::size_t i = 0; i < kGroupLines; ++i) {
      const double product = rows[k][i] * columns[k][line];
      result.sums[i] += product;
      result.magnitudes[i] += std::abs(product);
    }
  }
  return result;
}

/// The rounding that sums may gather, as a share of the sum of their terms' magnitudes. Matrix cores add
/// narrow types with truncated alignment, so this is more than f32's own.
double summing_error(DataType type) {
  return type == DataType::i8 ? 0 : type == DataType::f64 ? 0x1p-46 : 0x1p-18;
}

}  // namespace

void poison(const GemmProblem& problem, Contents& contents, isa::Target target) {
  const int64_t multiplied = problem.alpha == 0 ? 0 : problem.batch;
  keep_only_lines(contents.at("a"), storage_of_a(problem), multiplied, problem.type, target);
  keep_only_lines(contents.at("b"), storage_of_b(problem), multiplied, problem.type, target);
  keep_only_lines(contents.at("c"), storage_of_c(problem), problem.beta == 0 ? 0 : problem.batch,
                  problem.out_type, target);
}

Reference reference(const GemmProblem& stated, const Contents& contents, isa::Target target, int64_t budget) {
  GemmProblem problem = stated;
  if (problem.alpha == 0) problem.k = 0;
  const int64_t outputs = std::clamp<int64_t>(budget / std::max<int64_t>(problem.k, 1), 1, kMostExpected);
  const auto batches = spread(problem.batch, outputs / std::max<int64_t>(problem.m * problem.n, 1));
  const int64_t each = outputs / std::max<int64_t>(std::ssize(batches), 1);
  const auto rows = spread(
      problem.m, std::max<int64_t>(std::llround(std::sqrt(each)), each / std::max<int64_t>(problem.n, 1)));
  const auto columns = spread(problem.n, each / std::max<int64_t>(std::ssize(rows), 1));

  const Storage stored = storage_of_c(problem);
  Reference result{"d", problem.out_type};
  for (const int64_t batch : batches) {
    const auto a = gather(problem, contents, target, true, batch, rows);
    const auto b = gather(problem, contents, target, false, batch, columns);
    const std::size_t first = result.expected.size();
    result.expected.resize(first + rows.size() * columns.size());
    const auto group_of = [&](std::span<const Group> groups, std::size_t line) {
      return groups.subspan(line / kGroupLines * problem.k, problem.k);
    };
    parallel_for(columns.size(), [&](std::size_t j) {
      Dots group;
      for (std::size_t i = 0; i < rows.size(); ++i) {
        if (i % kGroupLines == 0) group = dots(group_of(a, i), group_of(b, j), j % kGroupLines);
        const double sum = group.sums[i % kGroupLines];
        const int64_t index = stored.index(batch, rows[i], columns[j]);
        const double c =
            problem.beta == 0 ? 0 : problem.beta * element(contents.at("c"), problem.out_type, index, target);
        const double bias =
            problem.bias ? element(contents.at("bias"), problem.out_type, rows[i], target) : 0;
        const double magnitude =
            std::abs(problem.alpha) * group.magnitudes[i % kGroupLines] + std::abs(c) + std::abs(bias);
        result.expected[first + j * rows.size() + i] =
            expect(index, problem.alpha * sum + c + bias, summing_error(problem.type) * magnitude,
                   problem.out_type, target);
      }
    });
  }
  return result;
}

}  // namespace wavesim::kernels::gemm
