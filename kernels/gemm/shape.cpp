#include "kernels/gemm/shape.h"

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

#include "kernels/gemm/rough_cost.h"
#include "support/integers.h"

namespace wavesim::kernels::gemm {
namespace {

constexpr std::array kTileSides = {16, 32, 48, 64, 96, 128, 160, 192, 224, 256};

/// The first that divides the tile and the run along K, as far as those are stated.
std::array<int, 3> default_mfma(const Kind& kind, const Options& options) {
  const std::vector<const isa::Mfma*> choices = kind.mfmas();
  const auto suits = std::ranges::find_if(choices, [&](const isa::Mfma* mfma) {
    return (!options.tile || (*options.tile)[2] % (mfma->k * options.local_split_k.value_or(1)) == 0) &&
           (!options.k_run ||
            *options.k_run >= std::min(per_lane(*mfma), elements_in(kWidestAccess, kind.type)));
  });
  const isa::Mfma& mfma = suits == choices.end() ? *choices.front() : **suits;
  return {mfma.m, mfma.n, mfma.k};
}

/// A wave for each SIMD if the tile allows, each with a part as square as can be. Waves do not share an
/// operand that they load directly.
std::array<int, 2> default_waves(const Options& options) {
  constexpr int kDirectCost = 100;  // of a block, against one that comes through LDS
  const int most = std::max(options.waves_per_simd * isa::kSimds / options.local_split_k.value_or(1), 1);
  const int rows = (*options.tile)[0] / (*options.mfma)[0], columns = (*options.tile)[1] / (*options.mfma)[1];
  const auto divides = [&](int side, int waves) {
    return (*options.tile)[side] %
               ((*options.mfma)[side] * waves * options.operands[side].interleave.value_or(1)) ==
           0;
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

/// What the options that are stated need the depth to be a multiple of.
int depth_unit(const Options& options) {
  const int step = std::max((*options.mfma)[2], isa::kLanes / (*options.mfma)[0] * options.k_run.value_or(1));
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
  /// `asked` has an MFMA.
  ShapeSearch(const Kind& kind, const Sizes& sizes, const Options& asked, const models::Device& device)
      : kind_(kind),
        sizes_(sizes),
        asked_(asked),
        device_(device),
        mfma_(kind.mfma(*asked.mfma)),
        candidate_(asked) {}

  Options run() && {
    if (asked_.tile) {
      take_tile(*asked_.tile);
      if (streams()) try_grids();
    } else {
      for (const int rows : sides_for(sizes_.m)) {
        for (const int columns : sides_for(sizes_.n)) try_depths(side(0, rows), side(1, columns));
      }
      // If none will do, the smallest goes on to be refused for the right reason.
      take_tile({side(0, kTileSides.front()), side(1, kTileSides.front()), depth_unit(asked_)});
    }
    return best_.value_or(candidate_);
  }

 private:
  bool streams() const { return asked_.stream_k.value_or(asked_.stream_k_grid.has_value()); }

  /// Up to the first that covers the size, unless the schedule needs more waves than that has room for.
  std::span<const int> sides_for(std::int64_t size) const {
    const auto covering = std::ranges::lower_bound(kTileSides, size);
    if (covering == kTileSides.end() || asked_.waves_per_simd > 1) return kTileSides;
    return {kTileSides.begin(), covering + 1};
  }

  /// The nearest length that the stated waves and interleave divide.
  int side(int operand, int least) const {
    const int waves = asked_.waves ? (*asked_.waves)[operand] : 1;
    return round_up(least, mfma_.m * waves * asked_.operands[operand].interleave.value_or(1));
  }

  void take_tile(const std::array<int, 3>& tile) {
    candidate_.tile = tile;
    candidate_.waves = asked_.waves ? *asked_.waves : default_waves(candidate_);
  }

  /// From half a cache line along K, or less if offsets reach no further, to what registers and LDS hold.
  void try_depths(int rows, int columns) {
    constexpr int kShortLineBytes = 64, kMostBytesOfWave = 16 << 10;
    const int unit = depth_unit(asked_);
    int depth = round_up(elements_in(kShortLineBytes, kind_.type), unit);
    while (depth % (2 * unit) == 0 && !is_in_reach(kind_, sizes_, {rows, columns, depth})) depth /= 2;
    if (std::max({rows, columns, depth}) > kLargestSide) return;
    take_tile({rows, columns, depth});

    const int waves = wave_count(candidate_), simds = std::min(waves, isa::kSimds);
    const int sums =
        bytes_of(rows * columns, mfma_.d_type) * asked_.local_split_k.value_or(1) / 4 / isa::kLanes;
    if (sums > simds * kNameableRegisters) return;
    if (!asked_.waves && waves <= (asked_.waves_per_simd - 1) * isa::kSimds) return;
    const int most_bytes =
        std::min(simds * kMostBytesOfWave, device_.resources().lds_bytes / asked_.lds_buffers.value_or(1));
    for (; is_in_reach(kind_, sizes_, {rows, columns, depth}); depth *= 2) {
      (*candidate_.tile)[2] = depth;
      if (streams())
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
    const double iterations = ceil_div(sizes_.k, (*candidate_.tile)[2]);
    return static_cast<int>(std::clamp(std::min(workgroups / tiles(), iterations), 1.0, kMostParts));
  }
  double tiles() const { return std::max(sizes_.tiles(*candidate_.tile), 1.0); }

  void try_splits() {
    const RoughCost cost(kind_, mfma_, candidate_, sizes_, device_);
    for (const double rounds : {0.0, 0.5, 1.0, 2.0, 3.0}) {
      const int parts = asked_.split_k.value_or(parts_for(rounds * device_.resources().compute_units));
      if (parts == candidate_.split_k && rounds != 0) continue;
      candidate_.split_k = parts;
      offer(cost.split(parts));
    }
  }

  /// A workgroup for each compute unit; or with few tiles, the same number for each of them.
  void try_grids() {
    const RoughCost cost(kind_, mfma_, candidate_, sizes_, device_);
    const auto try_grid = [&](int grid) {
      candidate_.stream_k_grid = grid;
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
  const Options& asked_;
  const models::Device& device_;
  const isa::Mfma& mfma_;
  Options candidate_;
  std::optional<Options> best_;
  double fewest_ = HUGE_VAL;
};

}  // namespace

double Sizes::tiles(const std::array<int, 3>& tile) const {
  return 1.0 * ceil_div(m, tile[0]) * ceil_div(n, tile[1]) * batch;
}

Options best_shape(const Kind& kind, const Sizes& sizes, const Options& asked, const models::Device& device) {
  Options options = asked;
  if (!options.mfma) options.mfma = default_mfma(kind, options);
  return ShapeSearch(kind, sizes, options, device).run();
}

}  // namespace wavesim::kernels::gemm
