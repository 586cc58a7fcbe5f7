#include "kernels/gemm/design.h"

#include <algorithm>
#include <tuple>

#include "isa/tables/features.h"
#include "support/error.h"
#include "support/text.h"

namespace wavesim::kernels::gemm {
namespace {

using isa::DataType;
using isa::Target;
using Source = FragmentReader::Source;

constexpr int kMostWaves = 16;
constexpr std::array kSides = {"M", "N"};

bool can_store(DataType sum, DataType out, Target target) {
  if (sum != DataType::f32) return out == sum;
  if (out == DataType::fp8 || out == DataType::bf8) return isa::feature::kFp8Conversions.on(target);
  return out == DataType::f32 || out == DataType::f16 || out == DataType::bf16;
}

void check_width(const std::string& key, int width, DataType type) {
  const int bits = width * isa::bits(type);
  if (!is_power_of_two(width) || bits < 8 || bits > 8 * kWidestAccess)
    fail("{} is {}; it must be a power of two that makes 1 to 16 bytes of {}", key, width, isa::name(type));
}

void check_layout(const TileSpec& tile, int threads) {
  const LdsLayout& layout = tile.layout;
  const int unit = std::max(4, bytes_of(1, tile.shape.type));
  if (layout.pad % unit != 0 || (layout.pad != 0 && layout.pad_interval % unit != 0))
    fail("{0}.pad_bytes and {0}.pad_interval must be multiples of {1}", tile.name, unit);
  if (layout.pad > 4 * layout.pad_interval)
    fail("{0}.pad_bytes is over four times {0}.pad_interval", tile.name);
  if (!layout.has_valid_swizzle() || layout.widest_access() < unit) {
    fail(
        "in each [stride, phases, chunk] of {}.swizzle, phases and chunk (at least {} bytes) must be "
        "powers of two whose product divides every stride",
        tile.name, unit);
  }
  if (tile.lds_source == Source::transposing && layout.widest_access() < 8)
    fail("transposing reads of {} need padding and swizzle in multiples of 8 bytes", tile.name);
  if (tile.path != Path::direct_to_lds) return;
  const int wave_bytes = isa::kLanes * tile.load_bytes, load_bytes = threads * tile.load_bytes;
  const bool between_waves =
      layout.pad == 0 || (layout.pad_interval % wave_bytes == 0 &&
                          (load_bytes % layout.pad_interval == 0 || layout.pad_interval % load_bytes == 0));
  if (!between_waves || layout.widest_access() < tile.load_bytes) {
    fail(
        "a wave loads {1} bytes of {0} directly to LDS as one block: use a {0}.pad_interval of {1}, "
        "and pad or swizzle by multiples of {2} bytes",
        tile.name, wave_bytes, tile.load_bytes);
  }
}

void check_hint(const Kind& kind, const std::string& name, CacheHint hint) {
  if (hint.sc1 && !isa::feature::kScopeBits.on(kind.target))
    fail("{}.cache: {} has no sc1; its glc is sc0 and its slc is nt", name, isa::name(kind.target));
}

void check_pipeline(const Design& design) {
  const ResolvedOptions& options = design.options;
  const int steps = design.steps(), ahead = options.prefetch_local, sets = options.fragment_sets;
  if (ahead > steps) fail("prefetch_local is {}, but a tile has only {} steps of LDS reads", ahead, steps);
  if (sets <= ahead || 2 * steps % sets != 0) {
    fail("fragment_sets is {}; it must exceed prefetch_local ({}) and divide twice the tile's {} steps", sets,
         ahead, steps);
  }
  if (loads_to_lds(options) && options.prefetch_global > options.lds_buffers)
    fail("direct_to_lds with prefetch_global 2 needs lds_buffers 2");
  if (options.stream_k && design.splits_k())
    fail("stream_k and split_k both split K among workgroups; choose one");
  if (options.stagger != 0 && !is_power_of_two(options.stagger)) fail("stagger must be 0 or a power of two");
  if (!is_power_of_two(options.store_width)) fail("store_width must be a power of two");
  const ResultOrder order{options.swap_operands, options.operands[1].interleave > 1, design.splits_k()};
  if (const std::string obstacle = remap_obstacle(design.kind, options, order, options.store_remap);
      !obstacle.empty())
    fail("store_remap {}", obstacle);
}

/// An operand's scales go through LDS like a tile of their own, one byte for each block.
TileSpec scale_spec(const TileSpec& operand, int threads, int fragment_sets) {
  TileSpec scales{.name = "scale_" + operand.name,
                  .shape = operand.shape,
                  .lds_buffers = operand.lds_buffers,
                  .fragment_sets = fragment_sets};
  scales.shape.type = DataType::e8m0;
  scales.shape.depth /= kScaleBlock;
  scales.shape.per_mfma = scales.shape.run = 1;
  const int share = scales.lines() * scales.line_bytes() / threads;
  while (scales.line_bytes() % scales.load_bytes != 0 || scales.load_bytes > std::max(share, 4))
    scales.load_bytes /= 2;
  return scales;
}

}  // namespace

Kind::Kind(const GemmProblem& problem, Target target)
    : target(target),
      type(problem.type),
      out_type(problem.out_type),
      k_contiguous(problem.row_major ? std::array{problem.trans_b, !problem.trans_a}
                                     : std::array{problem.trans_a, !problem.trans_b}),
      row_major(problem.row_major),
      block_scaled(problem.block_scaled),
      bias(problem.bias) {
  const std::vector<const isa::Mfma*> choices = mfmas();
  if (isa::bits(type) == 6) fail("no kernel multiplies 6-bit floats");
  if (choices.empty())
    fail("{} has no matrix instruction for {}{}", isa::name(target), block_scaled ? "block-scaled " : "",
         isa::name(type));
  if (!can_store(choices.front()->d_type, out_type, target))
    fail("no kernel on {} stores a product of {} as {}", isa::name(target), isa::name(type),
         isa::name(out_type));
  if (type == DataType::fp4 && !(k_contiguous[0] && k_contiguous[1]))
    fail("fp4 packs two elements along K into a byte, so it needs trans {}", row_major ? "NT" : "TN");
}

std::vector<const isa::Mfma*> Kind::mfmas() const {
  std::vector<const isa::Mfma*> choices;
  for (const isa::Mfma& row : isa::mfmas(target)) {
    if (row.a_type == type && row.b_type == type && row.blocks == 1 && !row.sparse &&
        row.scaled == block_scaled)
      choices.push_back(&row);
  }
  std::ranges::sort(choices, {}, [](const isa::Mfma* row) { return std::tuple(row->m, -row->k); });
  return choices;
}

const isa::Mfma& Kind::mfma(const std::array<int, 3>& shape) const {
  std::vector<std::string> shapes;
  for (const isa::Mfma* row : mfmas()) {
    if (shape == std::array{row->m, row->n, row->k}) return *row;
    shapes.push_back(fmt::format("[{}, {}, {}]", row->m, row->n, row->k));
  }
  fail("{} has no {}x{}x{} MFMA for {}; mfma can be {}", isa::name(target), shape[0], shape[1], shape[2],
       isa::name(type), join(shapes, " or "));
}

FragmentShape fragment_shape(const Kind& kind, const Shape& shape, int k_run, int operand, int interleave) {
  const isa::Mfma& mfma = kind.mfma(shape.mfma);
  const std::array<int, 2>& waves = shape.waves;
  return {.type = kind.type,
          .rows = {.edge = mfma.m,
                   .blocks = shape.tile[operand] / mfma.m / waves[operand],
                   .interleave = interleave,
                   .waves = waves[operand],
                   .wave_stride = operand == 0 ? 1 : waves[0]},
          .depth = shape.tile[2],
          .per_mfma = per_lane(mfma),
          .run = k_run,
          .depth_waves = shape.local_split_k,
          .depth_wave_stride = waves[0] * waves[1]};
}

TileSpec tile_spec(const Kind& kind, const ResolvedOptions& options, int operand) {
  const ResolvedOperand& own = options.operands[operand];
  TileSpec tile{.name = kind.operand_name(operand),
                .shape = fragment_shape(kind, options, options.k_run, operand, own.interleave),
                .k_contiguous = kind.k_contiguous[operand],
                .path = own.path,
                .load_bytes = bytes_of(own.load_width, kind.type),
                .read_bytes = bytes_of(own.read_width, kind.type),
                .hint = own.cache,
                .lds_source = own.lds_order,
                .layout = own.layout,
                .lds_buffers = options.lds_buffers,
                .fragment_sets = options.fragment_sets,
                .pack_ahead = options.pack_ahead};
  if (tile.path == Path::direct_to_vgpr) {
    tile.fragment_sets = tile.shape.steps() * (options.prefetch_global == 0 ? 1 : 2);
    tile.pack_ahead = false;
  }
  return tile;
}

void check_shape(const Kind& kind, const Shape& shape, int k_run) {
  const isa::Mfma& mfma = kind.mfma(shape.mfma);
  const auto& tile = shape.tile;
  const auto& waves = shape.waves;
  if (const int count = shape.wave_count(); count > kMostWaves)
    fail("a workgroup has at most {} waves, and waves and local_split_k make {}", kMostWaves, count);
  for (const int side : {0, 1}) {
    if (const int unit = mfma.m * waves[side]; tile[side] % unit != 0) {
      fail("the tile's {} of {} is not a multiple of {} (waves times the MFMA's edge); the nearest is {}",
           kSides[side != kind.row_major], tile[side], unit,
           std::max((tile[side] + unit / 2) / unit, 1) * unit);
    }
  }
  const int widest = elements_in(kWidestAccess, kind.type);
  const int least = std::min(per_lane(mfma), widest), most = mfma.scaled ? least : widest;
  if (!is_power_of_two(k_run) || k_run < least || k_run > most)
    fail("k_run is {}; for this MFMA it must be a power of two from {} to {}", k_run, least, most);
  if (const int step = fragment_shape(kind, shape, k_run, 0).step_depth(); tile[2] % step != 0)
    fail("the tile's K of {} is not a multiple of {}, which mfma, k_run and local_split_k take at a step",
         tile[2], step);
}

void check_operand(const Kind& kind, const ResolvedOptions& options, int operand) {
  const ResolvedOperand& own = options.operands[operand];
  const std::string name = kind.operand_name(operand);
  check_width(name + ".load_width", own.load_width, kind.type);
  check_width(name + ".read_width", own.read_width, kind.type);
  check_hint(kind, name, own.cache);
  const TileSpec tile = tile_spec(kind, options, operand);
  if (tile.shape.rows.blocks % own.interleave != 0)
    fail("{}.interleave must divide a wave's {} blocks", name, tile.shape.rows.blocks);
  if (tile.path == Path::direct_to_vgpr) {
    if (tile.k_contiguous && tile.load_bytes < 4)
      fail("{}.load_width must make at least 4 bytes for direct_to_vgpr", name);
    return;
  }
  if (tile.line_bytes() % tile.load_bytes != 0)
    fail("{}.load_width must divide the tile's contiguous side", name);
  const bool k_in_lds = tile.lds_source == Source::k_contiguous;
  if (k_in_lds && tile.read_bytes < 4) fail("{}.read_width must make at least 4 bytes along K", name);
  if (k_in_lds != tile.k_contiguous && (tile.path == Path::direct_to_lds || kind.type == DataType::fp4))
    fail("{}.lds_order must be as in memory for direct_to_lds and for fp4", name);
  const bool wide_direct = isa::feature::kWideLoadsToLds.on(kind.target);
  if (tile.path == Path::direct_to_lds && !wide_direct && kind.type == DataType::f64)
    fail("{} cannot load f64 directly to LDS, as it moves 4 bytes a lane; drop direct_to_lds",
         isa::name(kind.target));
  if (tile.path == Path::direct_to_lds && tile.load_bytes != 4 &&
      !(wide_direct && tile.load_bytes == kWidestAccess)) {
    fail("on {}, direct_to_lds loads {} bytes a lane, and {}.load_width makes {}", isa::name(kind.target),
         wide_direct ? "4 or 16" : "4", name, tile.load_bytes);
  }
  if (tile.lds_source == Source::transposing && (!kind.can_read_transposed() || own.interleave != 1))
    fail("transposing reads of {} need gfx950, a type of 8 or 16 bits and no interleave", name);
}

std::string remap_obstacle(const Kind& kind, const Shape& shape, const ResultOrder& order, int width) {
  constexpr int kMostRegisters = 64;
  if (width == 0) return "";
  if (order.swap_operands || shape.local_split_k > 1 || order.interleaves_b)
    return fmt::format("excludes swap_operands, local_split_k and {}.interleave", kind.operand_name(1));
  const isa::Mfma& mfma = kind.mfma(shape.mfma);
  const Axis rows = fragment_shape(kind, shape, 1, 0).rows;  // The rows do not depend on k_run.
  if (rows.blocks * mfma.d_regs > kMostRegisters)
    return "needs a wave's column of blocks to fit 64 registers";
  const int size = bytes_of(1, order.splits_k ? mfma.d_type : kind.out_type);
  const int columns = mfma.n * shape.waves[1], threads = rows.waves * shape.waves[1] * isa::kLanes;
  if (!is_power_of_two(width) || width * size < 4 || width * size > kWidestAccess ||
      covered_lines(columns, rows.extent() * size, width * size, threads) != columns)
    return "must be a power of two that makes 4 to 16 bytes, "
           "and divide a column of blocks evenly among the threads";
  return "";
}

Design::Design(const Kind& kind, const ResolvedOptions& options)
    : kind(kind), options(options), mfma(&kind.mfma(options.mfma)) {
  for (const int operand : {0, 1}) tiles.push_back(tile_spec(kind, options, operand));
  for (const TileSpec& tile : tiles) {
    if (tile.path != Path::direct_to_vgpr) check_layout(tile, threads());
  }
  check_pipeline(*this);
  check_hint(kind, "c", options.cache_c);
  check_hint(kind, "d", options.cache_d);
  for (int operand = 0; operand < 2 && kind.block_scaled; ++operand)
    tiles.push_back(scale_spec(tiles[operand], threads(), options.fragment_sets));
}

}  // namespace wavesim::kernels::gemm
