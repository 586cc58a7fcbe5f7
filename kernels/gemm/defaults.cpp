#include "kernels/gemm/defaults.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace wavesim::kernels::gemm {
namespace {

using Source = FragmentReader::Source;

template <typename T>
const T& fill(std::optional<T>& option, const std::type_identity_t<T>& value) {
  if (!option) option = value;
  return *option;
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

void complete_operand(const Kind& kind, Options& options, int operand, int threads) {
  OperandOptions& own = options.operands[operand];
  const FragmentShape shape = fragment_shape(kind, options, operand);
  const bool gfx950 = kind.target >= isa::Target::gfx950, k_in_memory = kind.k_contiguous[operand];
  const int widest = elements_in(kWidestAccess, kind.type);
  const int even_width =
      elements_in(default_load_bytes(kind, operand, shape.rows.extent(), shape.depth, threads), kind.type);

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

int default_buffers(const Kind& kind, const Options& options, int tile_bytes, int waves, int lds_bytes) {
  const bool direct = kind.target >= isa::Target::gfx950 || loads_to_lds(options);
  const bool roomy = 4 * tile_bytes <= lds_bytes;
  return options.prefetch_global != 0 && (direct || roomy || waves > isa::kSimds) ? 2 : 1;
}

int default_load_bytes(const Kind& kind, int operand, int rows, int depth, int threads) {
  const int lines = kind.k_contiguous[operand] ? rows : depth;
  const int line_bytes = bytes_of(kind.k_contiguous[operand] ? depth : rows, kind.type);
  int bytes = std::gcd(kWidestAccess, line_bytes);
  while (bytes > std::max(4, bytes_of(1, kind.type)) &&
         covered_lines(lines, line_bytes, bytes, threads) != lines)
    bytes /= 2;
  return bytes;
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

  const int waves = wave_count(options), threads = waves * isa::kLanes;
  const auto [rows, columns, depth] = *options.tile;
  const int tile_bytes = bytes_of((rows + columns) * depth, kind.type);
  const int steps = fragment_shape(kind, options, 0).steps();
  const int buffers = fill(options.lds_buffers,
                           default_buffers(kind, options, tile_bytes, waves, device.resources().lds_bytes));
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
