#include "kernels/gemm/shape.h"

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

#include "kernels/gemm/rough_cost.h"
#include "kernels/gemm/storage.h"
#include "support/integers.h"

namespace wavesim::kernels::gemm {
namespace {

constexpr std::array kTileSides = {16, 32, 48, 64, 96, 128, 160, 192, 224, 256};

/// Chooses the first MFMA that divides the tile and the run along K, as far as those are stated.
std::array<int, 3> default_mfma(const Kind& kind, const RequestedOptions& options) {
  const std::vector<const isa::Mfma*> choices = kind.mfmas();
  const auto suits = std::ranges::find_if(choices, [&](const isa::Mfma* mfma) {
    return (!options.tile || (*options.tile)[2] % (mfma->k * options.local_split_k.value_or(1)) == 0) &&
           (!options.k_run ||
            *options.k_run >= std::min(per_lane(*mfma), elements_in(kWidestAccess, kind.type)));
  });
  const isa::Mfma& mfma = suits == choices.end() ? *choices.front() : **suits;
  return {mfma.m, mfma.n, mfma.k};
}

/// Gives each SIMD its waves if the tile allows, each with a part as square as can be. Waves do not share an
/// operand that they load directly.
std::array<int, 2> default_waves(const Shape& shape, const RequestedOptions& options, int waves_per_simd) {
  constexpr int kDirectCost = 100;  // A block that is loaded directly counts as this many through LDS.
  const int most = std::max(waves_per_simd * isa::kSimds / shape.local_split_k, 1);
  const int rows = shape.tile[0] / shape.mfma[0], columns = shape.tile[1] / shape.mfma[1];
  const auto divides = [&](int side, int waves) {
    return shape.tile[side] % (shape.mfma[side] * waves * options.operands[side].interleave.value_or(1)) == 0;
  };
  const int row_cost = options.operands[0].path == Path::direct_to_vgpr ? kDirectCost : 1;
  const int column_cost = options.operands[1].path == Path::direct_to_vgpr ? kDirectCost : 1;
  std::array best = {1, 1};
  const auto merit = [&](const std::array<int, 2>& waves) {
    return std::pair(waves[0] * waves[1], -(row_cost * rows / waves[0] + column_cost * columns / waves[1]));
  };
  for (int m = 1; m <= most; ++m) {
    for (int n = 1; m * n <= most; ++n) {
      if (m * n > isa::kSimds && m * n != most) continue;  // Only whole rounds of the SIMDs are worth having.
      if (divides(0, m) && divides(1, n) && merit({m, n}) > merit(best)) best = {m, n};
    }
  }
  return best;
}

/// The options that are stated need the depth to be a multiple of this.
int depth_unit(const isa::Mfma& mfma, const RequestedOptions& options) {
  const int step = std::max(mfma.k, isa::kLanes / mfma.m * options.k_run.value_or(1));
  return step * options.local_split_k.value_or(1) * std::max(options.prefetch_local.value_or(1), 1);
}

/// Whether 32-bit offsets reach all the lines of a tile in each matrix.
bool is_in_reach(const Kind& kind, const Sizes& sizes, const std::array<int, 3>& tile) {
  const auto reaches = [&](std::int64_t lines, int matrix, isa::DataType type) {
    return 1.0 * lines * sizes.ld[matrix] * isa::bits(type) / 8 < kOutOfRange - kBufferOffsetLimit;
  };
  const auto lines = [&](int operand, std::int64_t size) {
    return kind.k_contiguous[operand] ? std::min<std::int64_t>(size, tile[operand]) : tile[2];
  };
  return reaches(lines(0, sizes.m), 0, kind.type) && reaches(lines(1, sizes.n), 1, kind.type) &&
         reaches(tile[1], 2, kind.out_type);
}

/// Offers each candidate to RoughCost, and keeps the cheapest.
class ShapeSearch {
 public:
  ShapeSearch(const Kind& kind, const Sizes& sizes, const RequestedOptions& asked,
              const models::Device& device, int waves_per_simd)
      : kind_(kind),
        sizes_(sizes),
        asked_(asked),
        device_(device),
        waves_per_simd_(waves_per_simd),
        candidate_{{.mfma = asked.mfma.value_or(default_mfma(kind, asked)),
                    .local_split_k = asked.local_split_k.value_or(1)},
                   asked},
        mfma_(kind.mfma(candidate_.shape.mfma)) {}

  Draft run() && {
    if (asked_.tile) {
      take_tile(*asked_.tile);
      if (asked_.streams()) try_grids();
    } else {
      for (const int rows : sides_for(sizes_.m)) {
        for (const int columns : sides_for(sizes_.n)) try_depths(side(0, rows), side(1, columns));
      }
      // If none will do, the smallest goes on to be refused for the right reason.
      take_tile({side(0, kTileSides.front()), side(1, kTileSides.front()), depth_unit(mfma_, asked_)});
    }
    return best_.value_or(candidate_);
  }

 private:
  /// Lists the sides up to the first that covers the size, or all if the schedule needs room for more waves.
  std::span<const int> sides_for(std::int64_t size) const {
    const auto covering = std::ranges::lower_bound(kTileSides, size);
    if (covering == kTileSides.end() || waves_per_simd_ > 1) return kTileSides;
    return {kTileSides.begin(), covering + 1};
  }

  /// The nearest length that the stated waves and interleave divide.
  int side(int operand, int least) const {
    const int waves = asked_.waves ? (*asked_.waves)[operand] : 1;
    return round_up(least, mfma_.m * waves * asked_.operands[operand].interleave.value_or(1));
  }

  void take_tile(const std::array<int, 3>& tile) {
    candidate_.shape.tile = tile;
    candidate_.shape.waves =
        asked_.waves ? *asked_.waves : default_waves(candidate_.shape, asked_, waves_per_simd_);
  }

  /// Tries depths from half a cache line, or less if offsets reach no further, to what registers and LDS
  /// hold.
  void try_depths(int rows, int columns) {
    constexpr int kShortLineBytes = 64, kMostBytesOfWave = 16 << 10;
    const int unit = depth_unit(mfma_, asked_);
    int depth = round_up(elements_in(kShortLineBytes, kind_.type), unit);
    while (depth % (2 * unit) == 0 && !is_in_reach(kind_, sizes_, {rows, columns, depth})) depth /= 2;
    if (std::max({rows, columns, depth}) > kLargestSide) return;
    take_tile({rows, columns, depth});

    const int waves = candidate_.shape.wave_count(), simds = std::min(waves, isa::kSimds);
    const int sums =
        bytes_of(rows * columns, mfma_.d_type) * asked_.local_split_k.value_or(1) / 4 / isa::kLanes;
    if (sums > simds * kNameableRegisters) return;
    if (!asked_.waves && waves <= (waves_per_simd_ - 1) * isa::kSimds) return;
    const int most_bytes =
        std::min(simds * kMostBytesOfWave, device_.resources().lds_bytes / asked_.lds_buffers.value_or(1));
    for (; is_in_reach(kind_, sizes_, {rows, columns, depth}); depth *= 2) {
      candidate_.shape.tile[2] = depth;
      if (asked_.streams())
        try_grids();
      else
        try_splits();
      if (depth >= sizes_.k || 2 * depth > kLargestSide ||
          bytes_of(2 * depth * (rows + columns), kind_.type) > most_bytes)
        break;
    }
  }

  /// Into how many parts each tile's K can be cut for this many workgroups.
  int parts_for(double workgroups) const {
    constexpr double kMostParts = 256;
    const double iterations = ceil_div(sizes_.k, candidate_.shape.tile[2]);
    return static_cast<int>(std::clamp(std::min(workgroups / tiles(), iterations), 1.0, kMostParts));
  }
  double tiles() const { return std::max(sizes_.tiles(candidate_.shape.tile), 1.0); }

  void try_splits() {
    const RoughCost cost(kind_, candidate_, sizes_, device_);
    for (const double rounds : {0.0, 0.5, 1.0, 2.0, 3.0}) {
      const int parts = asked_.split_k.value_or(parts_for(rounds * device_.resources().compute_units));
      if (parts == candidate_.options.split_k && rounds != 0) continue;
      candidate_.options.split_k = parts;
      offer(cost.split(parts));
    }
  }

  /// Tries a workgroup for each compute unit and, if there are few tiles, the same number for each tile.
  void try_grids() {
    const RoughCost cost(kind_, candidate_, sizes_, device_);
    const auto try_grid = [&](int grid) {
      candidate_.options.stream_k_grid = grid;
      offer(cost.streamed(grid));
    };
    const int units = device_.resources().compute_units;
    try_grid(asked_.stream_k_grid.value_or(units));
    if (asked_.stream_k_grid || tiles() > units) return;
    for (int parts = parts_for(units); parts > 0; parts = parts * 3 / 4)
      try_grid(parts * static_cast<int>(tiles()));
  }

  void offer(double cycles) {
    if (cycles >= fewest_) return;
    fewest_ = cycles;
    best_ = candidate_;
  }

  const Kind& kind_;
  const Sizes& sizes_;
  const RequestedOptions& asked_;
  const models::Device& device_;
  int waves_per_simd_;
  Draft candidate_;
  const isa::Mfma& mfma_;
  std::optional<Draft> best_;
  double fewest_ = HUGE_VAL;
};

}  // namespace

double Sizes::tiles(const std::array<int, 3>& tile) const {
  return 1.0 * ceil_div(m, tile[0]) * ceil_div(n, tile[1]) * batch;
}

Sizes sizes_of(const GemmProblem& problem) {
  Sizes sizes{problem.m,
              problem.n,
              problem.k,
              problem.batch,
              {storage_of_a(problem).ld, storage_of_b(problem).ld, storage_of_c(problem).ld}};
  if (problem.row_major) {
    std::swap(sizes.m, sizes.n);
    std::swap(sizes.ld[0], sizes.ld[1]);
  }
  return sizes;
}

Draft best_shape(const Kind& kind, const Sizes& sizes, const RequestedOptions& asked,
                 const models::Device& device, int waves_per_simd) {
  return ShapeSearch(kind, sizes, asked, device, waves_per_simd).run();
}

}  // namespace wavesim::kernels::gemm
