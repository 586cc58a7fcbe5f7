#pragma once

#include <array>
#include <cstdint>

#include "kernels/gemm/design.h"
#include "models/device.h"

namespace wavesim::kernels::gemm {

/// The sizes of the column-major product.
struct Sizes {
  std::int64_t m = 0, n = 0, k = 0, batch = 1;
  std::array<std::int64_t, 3> ld{};  ///< of A, B and D, where known

  /// How many tiles of this size cover the results. It need not fit 64 bits until the problem is checked.
  double tiles(const std::array<int, 3>& tile) const;
};

/// `asked` with a tile, wave grid and MFMA, with a grid if it is for stream-K, and with a split of K if the
/// tile was open too. The choice is by rule of thumb: `tune` asks the simulator.
Options best_shape(const Kind& kind, const Sizes& sizes, const Options& asked, const models::Device& device);

}  // namespace wavesim::kernels::gemm
