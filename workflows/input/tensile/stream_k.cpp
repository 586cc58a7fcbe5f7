#include "workflows/input/tensile/stream_k.h"

#include <algorithm>
#include <cmath>

namespace wavesim::workflows::tensile {
namespace {

using std::int64_t;

/// Each workgroup gets the same number of whole tiles, and perhaps a simple fraction of one more.
int64_t grid_for_many_tiles(const StreamKWork& work) {
  constexpr int64_t kMostWorkspace = 128 << 20, kLineBytes = 128;
  const Tiling& tiling = work.tiling;
  const int64_t places = work.compute_units * work.occupancy;
  const auto whole = static_cast<double>(std::max<int64_t>(tiling.tiles / places, 1));
  for (const double fraction : {0.0, 1 / 2.0, 1 / 8.0, 1 / 5.0, 1 / 4.0, 1 / 3.0}) {
    const int64_t grid = std::llround(static_cast<double>(tiling.tiles) / (whole + fraction));
    const bool has_room = tiling.tiles % grid == 0 || grid * work.tile_bytes <= kMostWorkspace;
    const int64_t left_over = ceil_div(tiling.tiles * tiling.iterations, grid) % tiling.iterations;
    if (grid <= places && has_room && left_over * work.iteration_bytes % kLineBytes == 0) return grid;
  }
  return tiling.tiles;
}

/// Each tile is split evenly, as far as there are compute units and iterations for it.
int64_t grid_for_few_tiles(const StreamKWork& work, bool parallel_reduction) {
  constexpr int64_t kLeastIterations = 8;
  const int64_t tiles = work.tiling.tiles;
  const int64_t most = std::min(work.compute_units / tiles, work.tiling.iterations / kLeastIterations);
  if (parallel_reduction) return tiles * most;
  for (const int64_t split : {16, 12, 8, 6, 4, 3, 2}) {
    if (split <= most) return tiles * split;
  }
  return tiles;
}

}  // namespace

bool wants_parallel_reduction(const StreamKWork& work) {
  constexpr int64_t kLeastIterations = 64;
  return work.tiling.tiles <= work.compute_units / 4 && work.tiling.iterations >= kLeastIterations;
}

bool divides_exactly(const Tiling& tiling, int64_t workgroups) {
  const int64_t total = tiling.tiles * tiling.iterations;
  return tiling.iterations < 1 << 16 && total / workgroups < 1 << 16 && total < 1 << 24;
}

int64_t stream_k_grid(const StreamKWork& work, bool parallel_reduction) {
  const int64_t grid = work.tiling.tiles > work.compute_units ? grid_for_many_tiles(work)
                                                              : grid_for_few_tiles(work, parallel_reduction);
  return divides_exactly(work.tiling, grid) ? grid : work.tiling.tiles;
}

}  // namespace wavesim::workflows::tensile
