#pragma once

#include <array>
#include <cstdint>

#include "kernels/gemm/design.h"
#include "models/device.h"

namespace wavesim::kernels::gemm {

/// The sizes of the column-major product.
struct Sizes {
  std::int64_t m = 0, n = 0, k = 0, batch = 1;
  std::array<std::int64_t, 3> ld{};  ///< the leading dimensions of A, B and D, where they are known

  /// How many tiles of this size cover the results. It need not fit 64 bits until the problem is checked.
  double tiles(const std::array<int, 3>& tile) const;
};

/// Returns the sizes of the column-major product that computes the problem.
Sizes sizes_of(const GemmProblem& problem);

/// A kernel whose shape is decided, and whose other options are still requests.
struct Draft {
  Shape shape;
  RequestedOptions options;  ///< `shape` overrules its tile, waves and MFMA
};

/// Chooses a shape. The draft's options are `asked`, with a grid if they are for stream-K, and with a split
/// of K if the tile was open too. If the waves are open, each SIMD gets `waves_per_simd` of them. The choice
/// is by rule of thumb; `tune` asks the simulator.
Draft best_shape(const Kind& kind, const Sizes& sizes, const RequestedOptions& asked,
                 const models::Device& device, int waves_per_simd = 1);

}  // namespace wavesim::kernels::gemm
