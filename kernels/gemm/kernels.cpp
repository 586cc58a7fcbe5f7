// Puts the parts together into the main kernel and, for a split K, the kernel that sums its results.
#include "kernels/gemm/kernels.h"

#include <fmt/core.h>

#include <algorithm>

#include "kernels/common/convert.h"
#include "kernels/gemm/epilogue.h"
#include "kernels/gemm/main_loop.h"

namespace wavesim::kernels::gemm {
namespace {

std::string kernel_name(const Design& design, const Formulas& formulas) {
  const Kind& kind = design.kind;
  return fmt::format("{}gemm_{}_{}{}_{}x{}x{}", formulas.prefix, isa::name(kind.type),
                     kind.k_contiguous[0] ? 't' : 'n', kind.k_contiguous[1] ? 'n' : 't', design.m().extent(),
                     design.n().extent(), design.depth());
}

void require_limits(Plan& plan, const Design& design, const Formulas& formulas, const Formula& tasks) {
  const auto require_span = [&](const std::string& name, const Formula& lines, const Formula& ld,
                                isa::DataType type) {
    plan.requirements.push_back({less(lines * ld * isa::bits(type) / 8, kOutOfRange - kBufferOffsetLimit),
                                 fmt::format("one tile of matrix '{}' spans less than 2 GiB", name),
                                 "use a smaller tile or leading dimension"});
  };
  for (std::size_t i = 0; i < design.tiles.size(); ++i) {
    const TileSpec& tile = design.tiles[i];
    // Offsets of rows past the matrix may wrap around, as those rows are not stored. Those past K may not.
    const Formula lines =
        tile.k_contiguous ? min(i % 2 == 0 ? formulas.m : formulas.n, tile.lines()) : tile.lines();
    require_span(tile.name, lines, formulas.inputs[i].ld, tile.shape.type);
  }
  require_span("d", design.n().extent(), formulas.d.ld, design.kind.out_type);
  if (design.splits_k()) require_span("partial sums", design.n().extent(), formulas.m, design.stored_type());
  plan.requirements.push_back(
      {less(tasks, kOutOfRange),
       fmt::format("there are fewer than 2^31 {}", design.options.stream_k ? "shared iterations" : "tiles"),
       "split the problem"});
}

void add_main_kernel(Plan& plan, const Design& design, const Formulas& formulas, const Formulas& stored) {
  const Formula k =
      select(is_zero(formulas.alpha, design.mfma->d_type), 0, formulas.k).named(formulas.prefix + "k_summed");
  const Formula iterations = max(ceil_div(k, design.depth()), 1).named(formulas.prefix + "trips");

  Builder b(kernel_name(design, formulas), design.kind.target, design.waves());
  b.note("arguments");
  Work work(b, design, formulas, iterations);
  MainLoop loop(design);
  const TileWork task = work.begin_task(b);
  loop.emit(b, formulas, k, work, task);
  Epilogue epilogue(b, design, stored, loop.accumulators());
  epilogue.emit(work, task);
  work.end_task(b);

  const bool streams = design.options.stream_k;
  require_limits(
      plan, design, formulas,
      streams ? max(work.tiles(), min(work.tiles(), 2 * work.workgroups()) * iterations) : work.tiles());
  if (streams) {
    const Formula sharing = select(work.tiles() % max(work.workgroups(), 1), work.workgroups(), 0);
    plan.buffers.push_back({Partials::sums_name(formulas), sharing * epilogue.partial_bytes_per_workgroup(),
                            design.mfma->d_type, isa::Buffer::Role::workspace});
    plan.buffers.push_back(
        {Partials::flags_name(formulas), sharing * 4, isa::DataType::i32, isa::Buffer::Role::zeroed});
  }
  const int lds_bytes = std::max({loop.lds_bytes(), epilogue.lds_bytes(), design.options.min_lds_bytes});
  plan.kernels.push_back(std::move(b).finish(work.workgroups(), lds_bytes));
}

/// Each thread adds up four neighbouring elements of the parts, in order, and finishes them.
KernelPlan sum_kernel(const Design& design, const Formulas& formulas, const MatrixFormulas& partial_sums) {
  constexpr int kWaves = 4, kWidth = 4, kLanesDown = 16, kInFlight = 8;
  constexpr std::array kTileSize = {kLanesDown * kWidth, kWaves * isa::kLanes / kLanesDown};
  constexpr std::array<Cell, kWidth> kCells = {{{0}, {1}, {2}, {3}}};
  const isa::DataType type = design.mfma->d_type;
  const int parts = design.options.split_k;

  Builder b(kernel_name(design, formulas) + "_sum", design.kind.target, kWaves);
  b.note("arguments");
  std::vector<Binding> bindings;
  TileOrder order(formulas, kTileSize, 1, 1);
  order.bind(bindings);
  OutputMatrix sums(bindings, "partial_sums", type, partial_sums),
      d(bindings, "d", design.kind.out_type, formulas.d);
  Scaling scaling(bindings, design, formulas);
  b.load_arguments(std::move(bindings));
  const ThreadPlace place{LaneMap{{{1, kLanesDown, kWidth}}}.emit(b),
                          LaneMap{{{kLanesDown, kTileSize[1], 1}}}.emit(b)};
  const Tile tile = order.new_tile(b);
  order.locate(b, tile, kWorkgroupId[0]);
  const MatrixTile part = sums.tile(b, tile, b.scalar("s_mul_i32", tile.batch, parts), {});

  b.note("sum_parts");
  const Operand values = load_cells(b, part, place, kCells, kWidth);
  for (int done = 1; done < parts;) {
    const auto temporaries = b.scope();
    std::vector<Operand> terms;
    for (; done < parts && terms.size() < kInFlight; ++done) {
      b.append(part.buffer.advance(sums.stride()[0], sums.stride()[1]));
      terms.push_back(load_cells(b, part, place, kCells, kWidth));
    }
    for (const Operand term : terms) add_elements(b, type, values, term);
  }

  b.note("store");
  const MatrixTile destination = d.tile(b, tile, tile.batch, design.options.cache_d);
  scaling.prepare(b, d, tile, kTileSize, 0);
  scaling.apply(b, place, kCells, kWidth, values);
  Packer(b, destination.type).pack_in_place(b, values);
  store_cells(b, destination, place, kCells, kWidth, values);
  return std::move(b).finish(order.count(), Scaling::lds_bytes(design, kTileSize));
}

}  // namespace

void add_gemm(Plan& plan, const Design& design, const Formulas& formulas) {
  if (!design.splits_k()) return add_main_kernel(plan, design, formulas, formulas);
  const std::string name = Partials::sums_name(formulas);
  Formulas stored = formulas;
  stored.d = {Formula::parameter(name), formulas.m, formulas.m * formulas.n};
  const isa::DataType type = design.stored_type();
  plan.buffers.push_back({name, stored.d.stride * formulas.batch * design.options.split_k * bytes_of(1, type),
                          type, isa::Buffer::Role::workspace});
  add_main_kernel(plan, design, formulas, stored);
  plan.kernels.push_back(sum_kernel(design, formulas, stored.d));
}

}  // namespace wavesim::kernels::gemm
