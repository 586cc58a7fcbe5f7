#pragma once

#include "kernels/gemm/shape.h"

namespace wavesim::kernels::gemm {

/// A rule of thumb for the cycles that a tile takes over a whole problem. It ranks the thousand or so
/// candidates for a default kernel, and decides which tiles `tune` simulates first. No time that Wavesim
/// reports comes from it.
class RoughCost {
 public:
  RoughCost(const Kind& kind, const Draft& draft, const Sizes& sizes, const models::Device& device);

  /// Estimates the cycles if each tile's K is split among `parts` workgroups, whose sums a second kernel
  /// adds.
  double split(int parts) const;
  /// Estimates the cycles under stream-K, with this many workgroups.
  double streamed(int grid) const;

 private:
  /// These give a workgroup's cycles for one iteration, and outside the loop, if `overlap` workgroups share
  /// a compute unit.
  double iteration(double overlap) const;
  double ends(double overlap) const;
  double through_fabric(double bytes) const;

  const models::Device& device_;
  double tiles_, iterations_;
  double all_sum_bytes_ = 0;  ///< the size of the sums of the whole problem
  int waves_, tile_bytes_, sum_bytes_ = 0;
  bool has_tail_;
  int resident_ = 1;  ///< workgroups that fit a compute unit
  /// An iteration's cycles on the matrix cores and for issuing memory instructions, summed over the waves.
  double multiply_ = 0, issue_ = 0;
  double lds_ = 0, fetch_ = 0;  ///< an iteration's cycles in the LDS, and on the way from the L2
  double store_ = 0;            ///< cycles to store a tile
};

}  // namespace wavesim::kernels::gemm
