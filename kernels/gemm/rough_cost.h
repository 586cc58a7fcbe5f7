#pragma once

#include "kernels/gemm/shape.h"

namespace wavesim::kernels::gemm {

/// A rule of thumb for the cycles that a tile takes over a whole problem. It ranks the thousand or so
/// candidates for a default kernel, and no time that Wavesim reports comes from it.
class RoughCost {
 public:
  /// `options` have a tile and waves, for this MFMA.
  RoughCost(const Kind& kind, const isa::Mfma& mfma, const Options& options, const Sizes& sizes,
            const models::Device& device);

  /// With each tile's K split among `parts` workgroups, whose sums a second kernel adds.
  double split(int parts) const;
  /// Under stream-K, with this many workgroups.
  double streamed(int grid) const;

 private:
  /// When `overlap` workgroups share a compute unit: each one's cycles for an iteration, and for all else.
  double iteration(double overlap) const;
  double ends(double overlap) const;
  double through_fabric(double bytes) const;

  const models::Device& device_;
  double tiles_, iterations_;
  double all_sum_bytes_;  ///< of the problem
  int waves_, tile_bytes_, sum_bytes_;
  bool has_tail_;
  int resident_ = 1;  ///< workgroups that fit a compute unit
  /// An iteration's cycles on the matrix cores and for issuing memory instructions, summed over the waves.
  double multiply_ = 0, issue_ = 0;
  double lds_ = 0, fetch_ = 0;  ///< and those in the LDS and on the way from the L2
  double store_ = 0;            ///< cycles to store a tile
};

}  // namespace wavesim::kernels::gemm
