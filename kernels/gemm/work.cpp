#include "kernels/gemm/work.h"

#include <cstdlib>
#include <utility>

namespace wavesim::kernels::gemm {

TileOrder::TileOrder(const Formulas& formulas, std::array<int, 2> size, int mapping, int parts)
    : formulas_(formulas), size_(size), mapping_(mapping), parts_(parts) {}

Formula TileOrder::tiles(int side) const {
  return ceil_div(side == 0 ? formulas_.m : formulas_.n, size_[side]);
}

Formula TileOrder::count() const { return tiles(0) * tiles(1) * formulas_.batch * parts_; }

void TileOrder::bind(std::vector<Binding>& bindings) {
  bindings.push_back({&extent_[0], "m", ValueType::u32, formulas_.m});
  bindings.push_back({&extent_[1], "n", ValueType::u32, formulas_.n});
  tiles_[0].bind(bindings, "tiles_m", tiles(0));
  tiles_[1].bind(bindings, "tiles_n", tiles(1));
  if (std::abs(mapping_) > 1)
    last_band_.bind(bindings, "last_band", tiles(mapping_ > 0 ? 1 : 0) % std::abs(mapping_));
}

/// A band is `mapping` columns of tiles, walked row by row; or that many rows, if it is negative.
void TileOrder::walk_in_bands(Builder& b, const std::array<Operand, 2>& place) const {
  const auto temporaries = b.scope();
  const int width = std::abs(mapping_), banded = mapping_ > 0 ? 1 : 0;
  const Operand along = place[1 - banded], across = place[banded];
  const Operand serial = b.sgpr();
  b.divide(across, serial, across, Divisor::constant(width));
  b.emit("s_mul_i32", {serial, serial, tiles_[1 - banded].value});
  b.emit("s_add_u32", {serial, serial, along});
  b.emit("s_mul_i32", {across, across, width});

  const Divisor full = Divisor::constant(width);
  b.emit("s_cmp_gt_u32", {b.scalar("s_add_u32", across, width), tiles_[banded].value});
  const Divisor band = {b.scalar("s_cselect_b32", last_band_.value, full.value),
                        b.scalar("s_cselect_b32", last_band_.reciprocal, full.reciprocal)};
  b.divide(along, serial, serial, band);
  b.emit("s_add_u32", {across, across, serial});
}

Tile TileOrder::new_tile(Builder& b) const {
  return {b.sgpr(), parts_ > 1 ? b.sgpr() : Operand(0), b.sgpr(), {b.sgpr(), b.sgpr()}, {b.sgpr(), b.sgpr()}};
}

void TileOrder::locate(Builder& b, const Tile& tile, Operand index) const {
  const std::array place = {tile.row_index, tile.first[1]};
  const int fast = mapping_ < -1 ? 1 : 0;
  b.divide(tile.batch, place[fast], index, tiles_[fast]);
  if (parts_ > 1) b.divide(tile.batch, tile.part, tile.batch, Divisor::constant(parts_));
  b.divide(tile.batch, place[1 - fast], tile.batch, tiles_[1 - fast]);
  if (std::abs(mapping_) > 1) walk_in_bands(b, place);
  for (const int side : {0, 1}) {
    b.emit("s_mul_i32", {tile.first[side], place[side], size_[side]});
    b.emit("s_sub_u32", {tile.count[side], extent_[side], tile.first[side]});
    b.emit("s_min_u32", {tile.count[side], tile.count[side], size_[side]});
  }
}

Work::Work(Builder& b, const Design& design, const Formulas& formulas, const Formula& iterations)
    : options_(design.options),
      order_(formulas, design.size(), options_.mapping, options_.split_k),
      workgroups_(order_.count()),
      tile_index_(id()) {
  std::vector<Binding> bindings;
  if (options_.stream_k) {
    constexpr int kFewestIterations = 4;  // A shorter share is not worth its partial tile.
    const Formula tiles = order_.count().named(formulas.prefix + "tiles");
    workgroups_ = min(options_.stream_k_grid, max(tiles, tiles * iterations / kFewestIterations))
                      .named(formulas.prefix + "grid");
    const Formula rest = tiles % max(workgroups_, 1);
    const Formula streamed =
        select(rest, min(tiles, workgroups_ + rest), 0).named(formulas.prefix + "streamed_tiles");
    bindings.push_back({&whole_tiles_, "whole_tiles", ValueType::u32, tiles - streamed});
    shares_.bind(bindings, streamed * iterations, workgroups_);
    iterations_.bind(bindings, "trips", iterations);
  } else if (design.splits_k()) {
    shares_.bind(bindings, iterations, options_.split_k);
  } else {
    bindings.push_back({&iterations_.value, "trips", ValueType::u32, iterations});
  }
  if (options_.stream_k || options_.xcd_remap > 1)
    bindings.push_back({&grid_, "workgroups", ValueType::u32, workgroups_});
  b.load_arguments(std::move(bindings));
}

TileWork Work::begin_streamed_task(Builder& b) {
  spread_over_xcds(b, id(), grid_, options_.xcd_remap, options_.xcd_group);
  next_tile_ = b.scalar("s_mov_b32", id());
  position_ = b.sgpr();
  stop_ = b.scalar("s_add_u32", id(), 1);
  shares_.start(b, position_, id());
  shares_.start(b, stop_, stop_);
  next_task_ = b.label();
  done_ = b.label();
  const scheduler::Label found = b.label();

  b.place(next_task_);
  const Operand index = tile_index_ = b.scalar("s_mov_b32", next_tile_);
  const Operand begin = b.scalar("s_mov_b32", 0), end = b.scalar("s_mov_b32", iterations());
  b.emit("s_add_u32", {next_tile_, next_tile_, grid_});
  b.branch_if("s_cmp_lt_u32", index, whole_tiles_, found);
  b.branch_if("s_cmp_ge_u32", position_, stop_, done_);
  b.divide(index, begin, position_, iterations_);
  b.emit("s_add_u32", {index, index, whole_tiles_});
  b.emit("s_sub_u32", {position_, position_, begin});
  b.emit("s_sub_u32", {end, stop_, position_});
  b.emit("s_min_u32", {end, end, iterations()});
  b.emit("s_add_u32", {position_, position_, end});
  b.place(found);
  b.emit("s_barrier");  // Other waves may still be reading LDS for the last task.
  return {order_.new_tile(b), begin, end};
}

TileWork Work::begin_task(Builder& b) {
  if (options_.stream_k) return begin_streamed_task(b);
  return options_.split_k == 1 ? TileWork{order_.new_tile(b), 0, iterations()}
                               : TileWork{order_.new_tile(b), b.sgpr(), b.sgpr()};
}

void Work::locate(Builder& b, const TileWork& task, const std::function<void()>& meanwhile) {
  const auto temporaries = b.scope();
  std::vector<Binding> bindings;
  order_.bind(bindings);
  b.load_arguments(std::move(bindings));
  meanwhile();
  b.note("find_tile");
  if (!options_.stream_k) spread_over_xcds(b, id(), grid_, options_.xcd_remap, options_.xcd_group);
  order_.locate(b, task.tile, tile_index_);
  if (options_.split_k == 1) return;
  shares_.start(b, task.begin, task.tile.part);
  shares_.start(b, task.end, b.scalar("s_add_u32", task.tile.part, 1));
}

void Work::end_task(Builder& b) const {
  if (!options_.stream_k) return;
  b.branch("s_branch", next_task_);
  b.place(done_);
}

}  // namespace wavesim::kernels::gemm
