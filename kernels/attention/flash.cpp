// The flash attention kernel around its iterations. Tiles of keys that every query of the workgroup sees in
// full go through the pipelined loop. The few that the causal diagonal or the end of the sequence cuts follow
// in a plain loop, so the pipelined one spends nothing on masks.
#include "kernels/attention/flash.h"

#include <algorithm>
#include <iterator>

#include "kernels/attention/flash_iteration.h"
#include "kernels/common/result_tile.h"
#include "kernels/common/shares.h"

namespace wavesim::kernels::attention {
namespace {

/// How the queries are dealt out to workgroups.
struct Grid {
  Formula rows, group;  ///< the queries of a head, and the heads that share K and V
  Formula tiles;        ///< of a head
  Formula workgroups;
  Formula regrouped;  ///< how many, from the first on, are renumbered so that a head of K and V shares an L2
  Formula side_by_side;  ///< heads of K and V that take turns: one, or all
};

Grid grid_of(const Variant& variant, const FlashTiling& tiling) {
  constexpr int kFewRounds = 4;
  const Sizes sizes;
  // Single queries all see every key, so those of a group are one head's rows, and K and V are read once.
  const Formula decoding = equal(sizes.seq_q, 1), key_heads = sizes.batch * sizes.kv_heads;
  const Formula rows = select(decoding, sizes.group, sizes.seq_q).named("head_rows");
  const Formula group = select(decoding, 1, sizes.group).named("sharing_heads");
  const Formula tiles = ceil_div(rows, tiling.queries).named("query_tiles");
  const Formula workgroups = key_heads * group * tiles;
  if (!variant.causal) return {rows, group, tiles, workgroups, workgroups, 1};

  // Under a causal mask workgroups differ in length. So an XCD gets only whole heads; and a grid of a few
  // rounds, where the tail costs more than sharing gains, starts with the longest of every head.
  const Formula few = at_most(workgroups, kFewRounds * tiling.compute_units).named("few_rounds");
  const Formula whole_heads = key_heads / tiling.xcds * tiling.xcds * group * tiles;
  return {rows, group, tiles, workgroups, select(few, 0, whole_heads), select(few, key_heads, 1)};
}

class FlashKernel {
 public:
  FlashKernel(const Variant& variant, const FlashTiling& tiling)
      : variant_(variant), tiling_(tiling), b_("flash", variant.target, tiling.waves) {}

  KernelPlan generate() && {
    const Grid grid = grid_of(variant_, tiling_);
    load_arguments(grid);
    const Packer packer(b_, variant_.type);
    FlashIteration iteration(b_, variant_, tiling_, packer);
    visible_ = b_.vgpr();
    pitch_ = b_.scalar("s_mov_b32", bytes_of(variant_.head_dim, variant_.type));
    wave_ = b_.wave_index();
    {
      const auto loop_registers = b_.scope();
      iteration.initialize(b_, pitch_);
      locate();
      iteration.load_queries(b_, q_, rows_, pitch_);
      iteration.aim(b_, k_, v_, last_keys_);
      whole_tiles(iteration);
      cut_tiles(iteration);
    }
    store(iteration, packer);
    return std::move(b_).finish(grid.workgroups, iteration.lds_bytes());
  }

 private:
  void load_arguments(const Grid& grid) {
    const Sizes sizes;
    std::vector<Binding> bindings = {{&seq_q_, "seq_q", ValueType::u32, sizes.seq_q},
                                     {&seq_kv_, "seq_kv", ValueType::u32, sizes.seq_kv},
                                     {&last_tile_, "last_tile", ValueType::u32, grid.tiles - 1},
                                     {&head_rows_, "head_rows", ValueType::u32, grid.rows},
                                     {&regrouped_, "regrouped", ValueType::u32, grid.regrouped}};
    for (const auto& [operand, name] : {std::pair(&q_, "q"), {&k_, "k"}, {&v_, "v"}, {&o_, "o"}})
      bindings.push_back({operand, name, ValueType::pointer, Formula::parameter(name)});
    side_by_side_.bind(bindings, "side_by_side", grid.side_by_side);
    group_.bind(bindings, "group", grid.group);
    per_key_head_.bind(bindings, "per_key_head", grid.group * grid.tiles);
    b_.note("prologue");
    b_.load_arguments(bindings);
    for (Operand* scalar : {&first_query_, &rows_}) *scalar = b_.sgpr();
  }

  Operand visible_keys(Operand query) { return emit_visible_keys(b_, variant_, query, seq_q_, seq_kv_); }

  /// Within a head the last queries come first: under a causal mask they take longest.
  void locate() {
    const Operand id = kWorkgroupId[0], key_head = b_.sgpr(), member = b_.sgpr();
    const scheduler::Label numbered = b_.label();
    b_.branch_if("s_cmp_ge_u32", id, regrouped_, numbered);
    spread_over_xcds(b_, id, regrouped_, tiling_.xcds);
    b_.place(numbered);
    b_.divide(id, member, id, side_by_side_);
    b_.divide(key_head, id, id, per_key_head_);
    b_.emit("s_add_u32", {key_head, key_head, member});
    b_.divide(id, member, id, group_);
    b_.emit("s_sub_u32", {id, last_tile_, id});
    b_.emit("s_mul_i32", {first_query_, id, tiling_.queries});
    b_.emit("s_min_u32", {rows_, b_.scalar("s_sub_u32", head_rows_, first_query_), tiling_.queries});

    const Operand head = b_.scalar("s_add_u32", b_.scalar("s_mul_i32", key_head, group_.value), member);
    const Operand query_row = b_.scalar("s_add_u32", b_.scalar("s_mul_i32", head, head_rows_), first_query_);
    const Operand key_row = b_.scalar("s_mul_i32", key_head, seq_kv_);
    for (const Operand tensor : {q_, o_}) b_.add_product(tensor, tensor, query_row, pitch_);
    for (const Operand tensor : {k_, v_}) b_.add_product(tensor, tensor, key_row, pitch_);
    first_keys_ = visible_keys(first_query_);
    last_keys_ = visible_keys(b_.scalar("s_add_u32", first_query_, tiling_.queries - 1));
  }

  void whole_tiles(const FlashIteration& iteration) {
    scheduler::Loop loop{.iterations = b_.scalar("s_lshr_b32", first_keys_, log2_of(tiling_.keys)),
                         .wave = wave_};
    for (Operations part : {iteration.fetch(), iteration.share(), iteration.score(), iteration.accumulate()})
      extend(loop.operations, std::move(part));
    for (const OnlineSoftmax& softmax : iteration.softmaxes())
      std::ranges::copy(softmax.reset(), std::back_inserter(loop.setup));
    b_.place_loop(std::move(loop));
  }

  /// The first of this wave's queries in one of its blocks.
  Operand block_query(const FlashIteration& iteration, int block) {
    const Operand query = b_.scalar("s_mul_i32", wave_, kBlock);
    b_.emit("s_add_u32", {query, query, first_query_});
    b_.emit("s_add_u32", {query, query, iteration.queries().block_start(block)});
    return query;
  }

  void mask(const FlashIteration& iteration, int block, Operand key) {
    const auto temporaries = b_.scope();
    const Operand remaining = b_.scalar("s_sub_i32", seq_kv_, key);
    if (variant_.causal) {
      const Operand first_lane = b_.scalar("s_sub_i32", block_query(iteration, block), seq_q_);
      b_.emit("s_add_i32", {first_lane, first_lane, remaining});
      b_.emit("v_and_b32", {visible_, kBlock - 1, kThreadId});
      b_.emit("v_add3_u32", {visible_, visible_, first_lane, 1});
      b_.emit("v_min_i32", {visible_, remaining, visible_});
    } else {
      b_.emit("v_mov_b32", {visible_, remaining});
    }
    iteration.softmaxes()[block].mask(b_, visible_);
  }

  /// A wave whose queries see nothing of a tile only helps to move it.
  void cut_tiles(const FlashIteration& iteration) {
    const scheduler::Label next = b_.label(), seen = b_.label(), done = b_.label();
    b_.note("masked tiles");
    const Operand key = b_.scalar("s_andn2_b32", first_keys_, tiling_.keys - 1);
    b_.branch_if("s_cmp_ge_u32", key, last_keys_, done);
    b_.run(iteration.fetch());
    const Operand last_block = block_query(iteration, iteration.queries().blocks - 1);
    const Operand wave_keys = visible_keys(b_.scalar("s_add_u32", last_block, kBlock - 1));

    b_.place(next);
    b_.emit("s_barrier");
    b_.run(iteration.share());
    b_.run(iteration.fetch());
    b_.emit("s_barrier");
    b_.branch_if("s_cmp_ge_u32", key, wave_keys, seen);
    b_.run(iteration.score());
    for (int block = 0; block < iteration.queries().blocks; ++block) mask(iteration, block, key);
    b_.run(iteration.accumulate());
    b_.place(seen);
    b_.emit("s_add_u32", {key, key, tiling_.keys});
    b_.branch_if("s_cmp_lt_u32", key, last_keys_, next);
    b_.place(done);
  }

  void store(const FlashIteration& iteration, const Packer& packer) {
    b_.note("epilogue");
    std::vector<Operand> accumulators, factors;
    for (const OnlineSoftmax& softmax : iteration.softmaxes()) {
      accumulators.insert(accumulators.end(), softmax.output().begin(), softmax.output().end());
      factors.push_back(softmax.inverse_sum(b_));
    }
    const ResultLayout layout =
        result_layout(block_mfma(variant_), iteration.dimensions(), iteration.queries(), false, accumulators);
    const MatrixTile tile{new_buffer(b_), variant_.type, pitch_, variant_.head_dim, rows_};
    tile.aim(b_, o_, 0, 0);
    const ThreadPlace place{layout.row.emit(b_), layout.column.emit(b_)};

    const std::size_t per_query = layout.cells.size() / factors.size();
    for (std::size_t first = 0; first < layout.cells.size(); first += kBlockRegisters) {
      const auto temporaries = b_.scope();
      const std::span<const Cell> cells = std::span(layout.cells).subspan(first, kBlockRegisters);
      const Operand data = iteration.softmaxes()[0].spare(static_cast<int>(first) / kBlockRegisters);
      for (int i = 0; i < data.count; ++i) {
        const bool apart = cells[i].value.is_agpr();
        if (apart) b_.emit("v_accvgpr_read_b32", {data[i], cells[i].value});
        b_.emit("v_mul_f32", {data[i], factors[first / per_query], apart ? data[i] : cells[i].value});
      }
      packer.pack_in_place(b_, data);
      store_cells(b_, tile, place, cells, layout.run, data);
    }
  }

  Variant variant_;
  FlashTiling tiling_;
  Builder b_;
  Operand q_, k_, v_, o_;  ///< the tensors, and after `locate` the workgroup's part of them
  Operand seq_q_, seq_kv_, head_rows_, last_tile_, regrouped_;
  Divisor side_by_side_, group_, per_key_head_;
  Operand pitch_, wave_, first_query_, rows_;
  Operand first_keys_, last_keys_;  ///< how many keys the workgroup's first and last queries see
  Operand visible_;
};

}  // namespace

Plan flash_plan(const Variant& variant, const FlashTiling& tiling) {
  Plan plan = plan_of_tensors(variant);
  plan.kernels.push_back(FlashKernel(variant, tiling).generate());
  return plan;
}

}  // namespace wavesim::kernels::attention
