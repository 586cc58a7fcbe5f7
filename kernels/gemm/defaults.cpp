#include "kernels/gemm/defaults.h"

#include <algorithm>
#include <numeric>

#include "isa/tables/features.h"

namespace wavesim::kernels::gemm {
namespace {

using Source = FragmentReader::Source;

/// Chooses the widest reads along K that still leave two steps, one to read while the other multiplies.
int default_run(const Kind& kind, const Shape& shape, const RequestedOptions& asked) {
  const isa::Mfma& mfma = kind.mfma(shape.mfma);
  const int widest = elements_in(kWidestAccess, kind.type);
  int run = std::min(per_lane(mfma), widest);
  const auto along_k = [&](int operand) {
    const std::optional<Source> order = asked.operands[operand].lds_order;
    return order ? order == Source::k_contiguous : kind.k_contiguous[operand];
  };
  const int depth = shape.tile[2], lanes_deep = isa::kLanes / mfma.m * shape.local_split_k;
  while ((along_k(0) || along_k(1)) && run < widest && depth % (2 * run * lanes_deep) == 0 &&
         depth / (2 * run * lanes_deep) >= std::max(2, asked.prefetch_local.value_or(1)))
    run *= 2;
  return run;
}

/// Decides how an operand travels, given the shape, `k_run`, `lds_buffers` and `store_remap` in `options`.
/// Its layout is as far as it was asked for.
ResolvedOperand complete_operand(const Kind& kind, const ResolvedOptions& options,
                                 const RequestedOperand& asked, int operand) {
  const FragmentShape shape = fragment_shape(kind, options, options.k_run, operand);
  const bool wide_direct = isa::feature::kWideLoadsToLds.on(kind.target),
             k_in_memory = kind.k_contiguous[operand];
  const int widest = elements_in(kWidestAccess, kind.type), threads = options.wave_count() * isa::kLanes;
  const int even_width =
      elements_in(default_load_bytes(kind, operand, shape.rows.extent(), shape.depth, threads), kind.type);

  const bool transposes =
      kind.can_read_transposed() && asked.interleave.value_or(1) == 1 && asked.path != Path::direct_to_vgpr;
  const Source order = asked.lds_order.value_or(k_in_memory  ? Source::k_contiguous
                                                : transposes ? Source::transposing
                                                             : Source::rows_contiguous);
  const bool direct = wide_direct && options.lds_buffers == 2 &&
                      asked.load_width.value_or(even_width) == widest &&
                      (order == Source::k_contiguous) == k_in_memory && !asked.pad_bytes && !asked.swizzle;
  const Path path = asked.path.value_or(direct ? Path::direct_to_lds : Path::staged);
  const bool narrow_direct = path == Path::direct_to_lds && (!wide_direct || even_width != widest);
  const int load_width = path == Path::direct_to_vgpr ? widest
                         : narrow_direct              ? std::max(elements_in(4, kind.type), 1)
                                                      : even_width;
  // Interleaving widens reads across rows, and for A it widens the stores too.
  const int wanted = order == Source::transposing || options.store_remap != 0 ? 1
                     : order == Source::rows_contiguous                       ? widest
                     : operand == 0 ? elements_in(kWidestAccess, kind.out_type)
                                    : 1;
  return {.path = path,
          .load_width = asked.load_width.value_or(load_width),
          .read_width = asked.read_width.value_or(widest),
          .interleave = asked.interleave.value_or(std::gcd(shape.rows.blocks, wanted)),
          .lds_order = order,
          .layout = {asked.swizzle.value_or(std::vector<Digit>{}), asked.pad_bytes.value_or(0),
                     asked.pad_interval.value_or(0)},
          .cache = asked.cache};
}

LdsLayout complete_layout(const Kind& kind, const ResolvedOptions& options, const RequestedOperand& asked,
                          int operand) {
  const ResolvedOperand& own = options.operands[operand];
  LdsLayout layout = own.layout;
  if (own.path != Path::direct_to_vgpr) {
    const LdsTraffic traffic =
        lds_traffic(tile_spec(kind, options, operand), kind.target, options.wave_count() * isa::kLanes);
    if (layout.pad != 0 && layout.pad_interval == 0)
      layout.pad_interval = own.path == Path::staged ? traffic.pitch : isa::kLanes * traffic.writes.bytes;
    if (asked.choose_swizzle || (!asked.pad_bytes && !asked.swizzle))
      layout = conflict_free_layout(traffic, layout);
  }
  if (layout.pad == 0) layout.pad_interval = 0;
  return layout;
}

void complete_distribution(ResolvedOptions& options, const RequestedOptions& asked,
                           const models::Device& device) {
  constexpr int kBand = 8;
  options.stream_k = asked.streams();
  options.stream_k_grid =
      asked.stream_k_grid.value_or(options.stream_k ? device.resources().compute_units : 0);
  options.split_k = asked.split_k.value_or(1);
  options.mapping = asked.mapping.value_or(kBand);
  options.xcd_remap = asked.xcd_remap.value_or(device.resources().xcds);
  options.xcd_group = asked.xcd_group.value_or(0);
  options.stagger = asked.stagger.value_or(0);
  options.stagger_step = asked.stagger_step.value_or(1);
}

/// Decides how far loads and reads run ahead, given the operands' paths.
void complete_pipeline(const Kind& kind, ResolvedOptions& options, const RequestedOptions& asked) {
  const int steps = fragment_shape(kind, options, options.k_run, 0).steps();
  const bool direct = loads_to_lds(options);
  options.prefetch_global = asked.prefetch_global.value_or(direct ? options.lds_buffers : 2);
  options.prefetch_local = asked.prefetch_local.value_or(asked.fragment_sets == 1 ? 0 : 1);
  const int ahead = options.prefetch_local;
  // The sooner a tile has been read, the sooner its buffer can be refilled.
  const bool refills_early = options.prefetch_global > 0 && (options.lds_buffers == 1 || direct) && ahead > 0;
  options.fragment_sets =
      asked.fragment_sets.value_or(even_fragment_sets(std::max(ahead + 1, refills_early ? steps : 1), steps));
  options.pack_ahead = asked.pack_ahead.value_or(ahead == 1 && options.fragment_sets == 2);
}

}  // namespace

int default_buffers(const Kind& kind, const RequestedOptions& asked, int tile_bytes, int waves,
                    int lds_bytes) {
  const bool direct = isa::feature::kWideLoadsToLds.on(kind.target) || loads_to_lds(asked);
  const bool roomy = 4 * tile_bytes <= lds_bytes;
  return asked.prefetch_global != 0 && (direct || roomy || waves > isa::kSimds) ? 2 : 1;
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

Design complete(const Kind& kind, const Shape& shape, const RequestedOptions& asked,
                const models::Device& device) {
  ResolvedOptions options{shape};
  options.k_run = asked.k_run.value_or(default_run(kind, shape, asked));
  check_shape(kind, shape, options.k_run);
  complete_distribution(options, asked, device);

  const auto [rows, columns, depth] = shape.tile;
  const int tile_bytes = bytes_of((rows + columns) * depth, kind.type);
  options.lds_buffers = asked.lds_buffers.value_or(
      default_buffers(kind, asked, tile_bytes, shape.wave_count(), device.resources().lds_bytes));
  options.store_remap = asked.store_remap.value_or(0);
  for (const int operand : {0, 1})
    options.operands[operand] = complete_operand(kind, options, asked.operands[operand], operand);
  complete_pipeline(kind, options, asked);

  options.swap_operands =
      asked.swap_operands.value_or(options.store_remap == 0 && options.operands[0].interleave > 1);
  options.store_width = asked.store_width.value_or(elements_in(kWidestAccess, kind.out_type));
  options.idle_vectors = asked.idle_vectors.value_or(0);
  options.idle_setup = asked.idle_setup.value_or(0);
  options.min_lds_bytes = asked.min_lds_bytes.value_or(0);
  options.cache_c = asked.cache_c;
  options.cache_d = asked.cache_d;
  for (const int operand : {0, 1}) {
    check_operand(kind, options, operand);
    options.operands[operand].layout = complete_layout(kind, options, asked.operands[operand], operand);
  }
  return {kind, options};
}

}  // namespace wavesim::kernels::gemm
