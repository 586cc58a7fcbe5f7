#include "kernels/gemm/defaults.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <utility>

#include "support/integers.h"

namespace wavesim::kernels::gemm {
namespace {

using Source = FragmentReader::Source;

template <typename T>
const T& fill(std::optional<T>& option, const std::type_identity_t<T>& value) {
  if (!option) option = value;
  return *option;
}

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
  const int most = std::max(options.waves_per_simd * isa::kSimds / options.local_split_k.value_or(1), 1);
  const int rows = (*options.tile)[0] / (*options.mfma)[0], columns = (*options.tile)[1] / (*options.mfma)[1];
  const auto divides = [&](int side, int waves) {
    return (*options.tile)[side] %
               ((*options.mfma)[side] * waves * options.operands[side].interleave.value_or(1)) ==
           0;
  };
  const int row_cost = options.operands[0].path == Path::direct_to_vgpr ? 100 : 1;
  const int column_cost = options.operands[1].path == Path::direct_to_vgpr ? 100 : 1;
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

/// Whole cache lines along K, and more for small tiles, so that enough loads are in flight. Less where K
/// is too short to fill the pipeline.
int default_depth(const Kind& kind, const Options& options, int sides, std::int64_t k) {
  constexpr int kLineBytes = 128, kTileBytes = 16 << 10, kDeepest = 512;
  const int unit = depth_unit(options);
  int depth = round_up(elements_in(kLineBytes, kind.type), unit);
  while (bytes_of(2 * depth * sides, kind.type) <= kTileBytes && 2 * depth <= kDeepest && 8 * depth <= k)
    depth *= 2;
  while (depth % (2 * unit) == 0 && 4 * depth > k && bytes_of(depth, kind.type) > kLineBytes / 2) depth /= 2;
  return depth;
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

double rough_cycles(const Kind& kind, const isa::Mfma& mfma, const Sizes& sizes, const Options& options,
                    const models::Resources& resources) {
  constexpr double kBytesPerCycle = 32, kLatency = 600, kStartAndEnd = 3000, kCyclesPerSum = 32,
                   kSecondLaunch = 8000;
  constexpr int kSimdRegisters = 512, kOtherRegisters = 64, kMostOverlap = 4;
  const auto [rows, columns, depth] = *options.tile;
  const int split = options.split_k.value_or(1);
  const int waves = (*options.waves)[0] * (*options.waves)[1] * options.local_split_k.value_or(1);
  const int sums = bytes_of(rows * columns, mfma.d_type) / 4 / isa::kLanes / waves;  // registers of each wave
  const int tile_bytes = bytes_of((rows + columns) * depth, kind.type);

  const double groups = 1.0 * ceil_div(sizes.m, rows) * ceil_div(sizes.n, columns) * sizes.batch * split;
  const double per_unit = groups / resources.compute_units;
  const double rounds = options.stream_k.value_or(false) ? per_unit : std::ceil(per_unit);
  // Workgroups that share a compute unit hide each other's latency.
  const int resident = std::min(
      {kSimdRegisters / (sums * 3 / 2 + kOtherRegisters), resources.lds_bytes / tile_bytes, kMostOverlap});
  const double overlap = std::max(std::min<double>(rounds, resident), 1.0);

  const double multiply =
      1.0 * rows / mfma.m * columns / mfma.n * depth / mfma.k * mfma.cycles / std::min(waves, isa::kSimds);
  const double load = tile_bytes / kBytesPerCycle;
  const double trip = std::max({multiply, load, kLatency / overlap}) + std::min(multiply, load) / 4;
  const double store = bytes_of(rows * columns, mfma.d_type) / kBytesPerCycle * (split > 1 ? 2 : 0.5);
  const double ends = (kStartAndEnd + sums * kCyclesPerSum) / overlap + store;
  return rounds * (ceil_div(sizes.k, depth * split) * trip + ends) + (split > 1 ? kSecondLaunch : 0);
}

/// Two, unless that would leave no room for a second workgroup and nothing needs them.
int default_buffers(const Kind& kind, const Options& options, int threads, int lds_bytes) {
  const auto [rows, columns, depth] = *options.tile;
  const bool direct = kind.target >= isa::Target::gfx950 || loads_to_lds(options);
  const bool roomy = 4 * bytes_of((rows + columns) * depth, kind.type) <= lds_bytes;
  return options.prefetch_global != 0 && (direct || roomy || threads > isa::kSimds * isa::kLanes) ? 2 : 1;
}

/// The widest reads along K that still leave two steps, one to read while the other multiplies.
int default_run(const Kind& kind, const Options& options) {
  const isa::Mfma& mfma = kind.mfma(*options.mfma);
  const int widest = elements_in(kWidestAccess, kind.type);
  int run = std::min(per_lane(mfma), widest);
  const auto along_k = [&](int operand) {
    const std::optional<Source> order = options.operands[operand].lds_order;
    return order ? order == Source::k_contiguous : kind.k_contiguous[operand];
  };
  const int depth = (*options.tile)[2], lanes_deep = isa::kLanes / mfma.m * *options.local_split_k;
  while ((along_k(0) || along_k(1)) && run < widest && depth % (2 * run * lanes_deep) == 0 &&
         depth / (2 * run * lanes_deep) >= std::max(2, options.prefetch_local.value_or(1)))
    run *= 2;
  return run;
}

/// The widest loads that the threads can share evenly, but no narrower than a dword for that.
int default_load_width(const Kind& kind, const FragmentShape& shape, int operand, int threads) {
  const int rows = shape.rows.extent();
  const int lines = kind.k_contiguous[operand] ? rows : shape.depth;
  const int line_bytes = bytes_of(kind.k_contiguous[operand] ? shape.depth : rows, kind.type);
  int bytes = std::gcd(kWidestAccess, line_bytes);
  while (bytes > std::max(4, bytes_of(1, kind.type)) &&
         covered_lines(lines, line_bytes, bytes, threads) != lines)
    bytes /= 2;
  return elements_in(bytes, kind.type);
}

void complete_operand(const Kind& kind, Options& options, int operand, int threads) {
  OperandOptions& own = options.operands[operand];
  const FragmentShape shape = fragment_shape(kind, options, operand);
  const bool gfx950 = kind.target >= isa::Target::gfx950, k_in_memory = kind.k_contiguous[operand];
  const int widest = elements_in(kWidestAccess, kind.type);
  const int even_width = default_load_width(kind, shape, operand, threads);

  const bool transposes = gfx950 && isa::bits(kind.type) <= 16 && own.interleave.value_or(1) == 1 &&
                          own.path != Path::direct_to_vgpr;
  const Source order = fill(own.lds_order, k_in_memory  ? Source::k_contiguous
                                           : transposes ? Source::transposing
                                                        : Source::rows_contiguous);
  const bool direct = gfx950 && *options.lds_buffers == 2 && own.load_width.value_or(even_width) == widest &&
                      (order == Source::k_contiguous) == k_in_memory && !own.pad_bytes && !own.swizzle;
  const Path path = fill(own.path, direct ? Path::direct_to_lds : Path::staged);
  const bool narrow_direct = path == Path::direct_to_lds && (!gfx950 || even_width != widest);
  fill(own.load_width, path == Path::direct_to_vgpr ? widest
                       : narrow_direct              ? std::max(elements_in(4, kind.type), 1)
                                                    : even_width);
  fill(own.read_width, widest);
  // Interleaving widens reads across rows, and for A it widens the stores too.
  const bool stores_through_lds = options.store_remap.value_or(0) != 0;
  const int wanted = order == Source::transposing || stores_through_lds ? 1
                     : order == Source::rows_contiguous                 ? widest
                     : operand == 0 ? elements_in(kWidestAccess, kind.out_type)
                                    : 1;
  fill(own.interleave, std::gcd(shape.rows.blocks, wanted));
}

void complete_layout(const Kind& kind, Options& options, int operand, int threads) {
  OperandOptions& own = options.operands[operand];
  const bool searches = std::exchange(own.choose_swizzle, false) || (!own.pad_bytes && !own.swizzle);
  LdsLayout layout{own.swizzle.value_or(std::vector<Digit>{}), own.pad_bytes.value_or(0),
                   own.pad_interval.value_or(0)};
  if (own.path != Path::direct_to_vgpr) {
    const LdsTraffic traffic = lds_traffic(tile_spec(kind, options, operand), kind.target, threads);
    if (layout.pad != 0 && layout.pad_interval == 0)
      layout.pad_interval = own.path == Path::staged ? traffic.pitch : isa::kLanes * traffic.writes.bytes;
    if (searches) layout = conflict_free_layout(traffic, layout);
  }
  own.swizzle = layout.swizzle;
  own.pad_bytes = layout.pad;
  own.pad_interval = layout.pad == 0 ? 0 : layout.pad_interval;
}

void complete_distribution(Options& options, const models::Device& device) {
  constexpr int kBand = 8;
  if (fill(options.stream_k, options.stream_k_grid.has_value()))
    fill(options.stream_k_grid, device.resources().compute_units);
  fill(options.split_k, 1);
  fill(options.mapping, kBand);
  fill(options.xcd_remap, device.resources().xcds);
  fill(options.xcd_group, 0);
  fill(options.stagger, 0);
  fill(options.stagger_step, 1);
}

}  // namespace

Options best_shape(const Kind& kind, const Sizes& sizes, const Options& asked, const models::Device& device) {
  constexpr std::array kSides = {16, 32, 64, 96, 128, 192, 256};
  constexpr int kMostSums = 256 * 256 * 4, kLargestSplit = 64;
  Options options = asked;
  const isa::Mfma& mfma = kind.mfma(fill(options.mfma, default_mfma(kind, options)));
  if (options.tile) {
    fill(options.waves, default_waves(options));
    return options;
  }
  const std::array grid = asked.waves.value_or(std::array{1, 1});
  const bool may_split = !asked.split_k && !asked.stream_k.value_or(asked.stream_k_grid.has_value());
  std::optional<Options> best;
  double fewest = HUGE_VAL;
  for (const int rows : kSides) {
    for (const int columns : kSides) {
      if (bytes_of(rows * columns, mfma.d_type) > kMostSums) continue;
      const int m = round_up(rows, mfma.m * grid[0] * asked.operands[0].interleave.value_or(1));
      const int n = round_up(columns, mfma.n * grid[1] * asked.operands[1].interleave.value_or(1));
      options.tile = {m, n, default_depth(kind, options, m + n, sizes.k)};
      int& depth = (*options.tile)[2];
      while (!is_in_reach(kind, sizes, *options.tile) && depth % (2 * depth_unit(options)) == 0) depth /= 2;
      options.waves = asked.waves.value_or(default_waves(options));
      const int waves = (*options.waves)[0] * (*options.waves)[1] * asked.local_split_k.value_or(1);
      if (!is_in_reach(kind, sizes, *options.tile)) continue;
      if (!asked.waves && waves <= (asked.waves_per_simd - 1) * isa::kSimds) continue;
      for (int split = 1; split <= (may_split ? kLargestSplit : 1); split *= 2) {
        if (may_split) options.split_k = split;
        const double cycles = rough_cycles(kind, mfma, sizes, options, device.resources());
        if (cycles < fewest) best = options;
        fewest = std::min(fewest, cycles);
      }
    }
  }
  return best.value_or(options);
}

int even_fragment_sets(int least, int steps) {
  while (least < 2 * steps && 2 * steps % least != 0) ++least;
  return least;
}

Design complete(const Kind& kind, Options options, const models::Device& device) {
  fill(options.local_split_k, 1);
  fill(options.k_run, default_run(kind, options));
  check_shape(kind, options);
  complete_distribution(options, device);

  const int threads = (*options.waves)[0] * (*options.waves)[1] * *options.local_split_k * isa::kLanes;
  const int steps = fragment_shape(kind, options, 0).steps();
  const int buffers =
      fill(options.lds_buffers, default_buffers(kind, options, threads, device.resources().lds_bytes));
  for (const int operand : {0, 1}) complete_operand(kind, options, operand, threads);
  const bool direct = loads_to_lds(options);
  fill(options.prefetch_global, direct ? buffers : 2);
  const int ahead = fill(options.prefetch_local, options.fragment_sets == 1 ? 0 : 1);
  // The sooner a tile has been read, the sooner its buffer can be refilled.
  const bool refills_early = *options.prefetch_global > 0 && (buffers == 1 || direct) && ahead > 0;
  fill(options.fragment_sets, even_fragment_sets(std::max(ahead + 1, refills_early ? steps : 1), steps));
  fill(options.pack_ahead, ahead == 1 && *options.fragment_sets == 2);

  fill(options.swap_operands, fill(options.store_remap, 0) == 0 && *options.operands[0].interleave > 1);
  fill(options.store_width, elements_in(kWidestAccess, kind.out_type));
  fill(options.idle_vectors, 0);
  fill(options.idle_setup, 0);
  fill(options.min_lds_bytes, 0);
  for (const int operand : {0, 1}) {
    check_operand(kind, options, operand);
    complete_layout(kind, options, operand, threads);
  }
  return {kind, options};
}

}  // namespace wavesim::kernels::gemm
