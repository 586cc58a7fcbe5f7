#pragma once

#include <vector>

#include "isa/tables/mfma.h"
#include "kernels/attention/flash.h"
#include "kernels/attention/online_softmax.h"
#include "kernels/common/tile_mover.h"

namespace wavesim::kernels::attention {

/// The MFMA of both products.
const isa::Mfma& block_mfma(const Variant& variant);

/// What a workgroup does with one tile of keys and values, as operations of a pipelined loop.
class FlashIteration {
 public:
  /// Takes every register that lasts through the loop, and sets the constants among them.
  FlashIteration(Builder& b, const Variant& variant, const FlashTiling& tiling, const Packer& packer);

  const Axis& queries() const { return queries_; }
  /// The head's dimension, as the output's blocks lie along it.
  const Axis& dimensions() const { return values_.spec().shape.rows; }
  const std::vector<OnlineSoftmax>& softmaxes() const { return softmaxes_; }
  int lds_bytes() const { return keys_.lds_bytes() + values_.lds_bytes(); }

  /// Sets the addresses, and takes the registers that only loads and MFMAs touch. Those come last, as they
  /// can be AGPRs, and they share registers with the temporaries of all code before.
  void initialize(Builder& b, Operand pitch);
  /// Each matrix is a pair of SGPRs, and each count an SGPR. Rows past the count read as zeros.
  void load_queries(Builder& b, Operand matrix, Operand rows, Operand pitch) const;
  void aim(Builder& b, Operand keys, Operand values, Operand rows) const;

  /// One iteration, in this order.
  Operations fetch() const;
  Operations share() const;
  Operations score() const;
  Operations accumulate() const;

 private:
  scheduler::Operation score_mfma(int k, int key_block, int query_block) const;
  scheduler::Operation output_mfma(int k, int block, int query_block) const;
  Operations value_reads(int step) const;
  int score_mfmas_along_k() const { return variant_.head_dim / mfma_.k; }

  Variant variant_;
  FlashTiling tiling_;
  const isa::Mfma& mfma_;
  const Packer& packer_;
  Axis queries_;
  FragmentReader query_reader_;
  GlobalTile query_tile_;
  std::vector<Fragments> query_steps_;
  TileMover keys_, values_;
  std::vector<OnlineSoftmax> softmaxes_;
};

}  // namespace wavesim::kernels::attention
