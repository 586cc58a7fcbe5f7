#include "kernels/attention/reference.h"

#include <algorithm>
#include <cmath>

#include "support/parallel.h"

namespace wavesim::kernels::attention {
namespace {

using std::int64_t;

/// Of f32 sums and exponentials, as a share of the magnitudes that go into them.
constexpr double kArithmeticError = 0x1p-20;

/// One head of K and V.
class Head {
 public:
  Head(const AttentionProblem& problem, const Contents& inputs, isa::Target target, int64_t index)
      : p_(problem), inputs_(inputs), target_(target) {
    keys_ = rows("k", index * p_.seq_kv, p_.seq_kv);
    values_ = rows("v", index * p_.seq_kv, p_.seq_kv);
  }

  /// The output for a row of Q, counted over all heads.
  void attend(int64_t row, std::span<Expected> output) const {
    const int64_t visible =
        p_.causal ? std::max<int64_t>(row % p_.seq_q + 1 + p_.seq_kv - p_.seq_q, 0) : p_.seq_kv;
    const auto [weights, relative_error] = softmax(rows("q", row, 1), visible);
    std::vector<double> sums(p_.head_dim), magnitudes(p_.head_dim);
    for (int64_t key = 0; key < visible; ++key) {
      for (int64_t d = 0; d < p_.head_dim; ++d) {
        const double term = weights[key] * values_[key * p_.head_dim + d];
        sums[d] += term;
        magnitudes[d] += std::abs(term);
      }
    }
    for (int64_t d = 0; d < p_.head_dim; ++d)
      output[d] =
          expect(row * p_.head_dim + d, sums[d], relative_error * magnitudes[d] + kFlushed, p_.type, target_);
  }

 private:
  /// gfx90a's matrix cores take subnormal f16 inputs as zero.
  static constexpr double kFlushed = 0x1p-14;

  struct Weights {
    std::vector<double> values;
    double relative_error = 0;  ///< that a kernel may have in each: from its score, and from its rounding
  };

  std::vector<double> rows(std::string_view tensor, int64_t first, int64_t count) const {
    const std::vector<std::uint8_t>& bytes = inputs_.find(tensor)->second;
    std::vector<double> values(count * p_.head_dim);
    for (int64_t i = 0; i < std::ssize(values); ++i)
      values[i] = element(bytes, p_.type, first * p_.head_dim + i, target_);
    return values;
  }

  Weights softmax(const std::vector<double>& query, int64_t visible) const {
    const double scale = 1 / std::sqrt(p_.head_dim);
    std::vector<double> weights(visible);
    double largest = -HUGE_VAL, largest_magnitude = 1, sum = 0;
    for (int64_t key = 0; key < visible; ++key) {
      double score = 0, magnitude = 0;
      for (int64_t d = 0; d < p_.head_dim; ++d) {
        const double term = query[d] * keys_[key * p_.head_dim + d];
        score += term;
        magnitude += std::abs(term);
      }
      weights[key] = score * scale;
      largest = std::max(largest, weights[key]);
      largest_magnitude = std::max(largest_magnitude, magnitude * scale);
    }
    for (double& weight : weights) sum += weight = std::exp(weight - largest);
    for (double& weight : weights) weight /= sum;
    return {std::move(weights), expect(0, 1, kArithmeticError * largest_magnitude, p_.type, target_).allowed};
  }

  const AttentionProblem& p_;
  const Contents& inputs_;
  isa::Target target_;
  std::vector<double> keys_, values_;
};

}  // namespace

Reference reference(const AttentionProblem& p, const Contents& inputs, isa::Target target, int64_t budget) {
  constexpr int64_t kLeastRows = 64;  // of a head, whose decoding costs as much
  const int64_t affordable = std::min(budget / (2 * p.seq_kv), kMostExpected) / p.head_dim;
  const int64_t head_rows = p.heads / p.kv_heads * p.seq_q;
  const auto heads = spread(p.batch * p.kv_heads, affordable / std::clamp<int64_t>(head_rows, 1, kLeastRows));
  const auto rows = spread(head_rows, affordable / std::max<int64_t>(std::ssize(heads), 1));

  Reference result{"o", p.type};
  for (const int64_t index : heads) {
    const Head head(p, inputs, target, index);
    const std::size_t first = result.expected.size();
    result.expected.resize(first + rows.size() * p.head_dim);
    parallel_for(rows.size(), [&](std::size_t i) {
      head.attend(index * head_rows + rows[i], std::span(result.expected).subspan(first + i * p.head_dim));
    });
  }
  return result;
}

}  // namespace wavesim::kernels::attention
