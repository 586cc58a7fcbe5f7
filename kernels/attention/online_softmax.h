#pragma once

// Flash attention's vector work for one block of 32 queries. Scores come from K Q^T, so a lane holds half the
// keys of one query, and lane l + 32 the other half. That is also how the second product takes its operand,
// so probabilities are packed where the scores were and never pass through LDS.

#include <array>
#include <string>
#include <vector>

#include "kernels/attention/flash.h"
#include "kernels/common/convert.h"

namespace wavesim::kernels::attention {

/// Pipeline stages. A tile is multiplied by V one pass after it is scored, so each product has the other
/// tile's vector work to hide.
inline constexpr int kScoreStage = 2;
inline constexpr int kOutputStage = 3;
inline constexpr int kScoreSets = kOutputStage - kScoreStage + 1;

class OnlineSoftmax {
 public:
  /// Takes its registers and sets its constants. `late_exponentials` of a tile's move to the output stage.
  OnlineSoftmax(Builder& b, const Variant& variant, int index, int key_blocks, int late_exponentials);

  /// Where the first product leaves a block of scores, and where the second accumulates.
  Operand scores(int iteration, int key_block) const;
  const std::vector<Operand>& output() const { return output_; }
  /// The `count` packed probabilities from a lane's `first` on.
  Operand probabilities(int iteration, int first, int count) const;

  /// Before the first tile.
  Statements reset() const;

  /// One tile, in this order. Before the first product and after it, gfx908 has to move scores to and from
  /// its accumulator registers.
  Operations clear_scores() const;
  Operations fetch_scores() const;
  /// Hides the first iteration's scores from key `visible` (a VGPR, which it overwrites) of the tile on.
  void mask(Builder& b, Operand visible) const;
  Operations exponentiate() const;
  Operations rescale_output() const;
  Operations sum_and_pack(const Packer& packer) const;

  /// After the last tile: the VGPR with one over each query's sum.
  Operand inverse_sum(Builder& b) const;
  /// After the last tile: one block of the VGPRs that held scores, a different one each `turn`.
  Operand spare(int turn) const { return scores_[turn % kScoreSets].slice(0, kBlockRegisters); }

 private:
  /// Appends a vector operation, whose instruction for an iteration is `make(iteration)`.
  template <typename Make>
  void add(Operations& operations, std::string_view what, int number, int stage, const Make& make) const;
  Operand score(int iteration, int index) const { return scores_[iteration % kScoreSets][index]; }
  int score_count() const { return scores_[0].count; }
  /// Leaves the two halves' values in `value` and `other`, in either order.
  Statements exchange_halves(Operand value, Operand other) const;
  void update_maximum(Operations& operations) const;

  Variant variant_;
  int index_, late_exponentials_;
  bool accumulates_apart_;  ///< MFMA results are out of the vector ALU's reach
  std::array<Operand, kScoreSets> scores_, correction_;
  Operand raw_scores_;
  std::vector<Operand> output_;
  Operand maximum_;  ///< of the scaled scores so far
  Operand sum_;      ///< of this lane's probabilities so far
  Operand peak_, other_peak_, partner_address_, moves_;
  Operand scale_;
};

}  // namespace wavesim::kernels::attention
