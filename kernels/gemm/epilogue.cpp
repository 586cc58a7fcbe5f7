#include "kernels/gemm/epilogue.h"

#include <algorithm>
#include <array>

#include "kernels/common/convert.h"
#include "kernels/common/lds.h"
#include "support/integers.h"

namespace wavesim::kernels::gemm {
namespace {

/// Whether each `size` cells lie as the first do.
bool repeats(std::span<const Cell> cells, int size) {
  for (int i = size; i < std::ssize(cells); ++i) {
    const Cell &start = cells[i / size * size], &model = cells[i % size];
    if (cells[i].row - start.row != model.row || cells[i].column - start.column != model.column) return false;
  }
  return true;
}

ThreadPlace shifted(Builder& b, ThreadPlace place, Operand rows, Operand columns) {
  const ThreadPlace result{b.vgpr(), b.vgpr()};
  b.emit("v_add_u32", {result.row, rows, place.row});
  b.emit("v_add_u32", {result.column, columns, place.column});
  return result;
}

}  // namespace

Epilogue::Epilogue(Builder& b, const Design& design, const Formulas& formulas,
                   std::span<const Operand> accumulators)
    : b_(b),
      design_(design),
      formulas_(formulas),
      layout_(
          result_layout(*design.mfma, design.m(), design.n(), design.options.swap_operands, accumulators)),
      width_(std::min(
          {design.options.store_width, layout_.run, kWidestAccess / bytes_of(1, design.stored_type())})) {
  constexpr int kAlwaysAffordable = 48;  // Costs no occupancy to speak of.
  // Persistent workgroups do not share compute units, and each batch costs their fix-up a round trip.
  const int affordable = design.options.stream_k ? b.registers().free_vgprs() : kAlwaysAffordable;
  const int spare = std::min(std::max(b.registers().spare_vgprs(), affordable), b.registers().free_vgprs());
  cells_.assign(layout_.cells.begin(), layout_.cells.begin() + batch_size(spare));
  registers_ = round_up(static_cast<int>(cells_.size()) * cells_.front().value.count, 4);
}

/// The most cells that the registers hold twice over, once for C, and that repeat through the tile.
int Epilogue::batch_size(int spare_registers) const {
  constexpr int kAddressRegisters = 16, kMostRegisters = 64, kMostLdsBytes = 16 << 10;
  const int total = static_cast<int>(layout_.cells.size());
  if (design_.options.store_remap != 0) return total / design_.n().blocks;
  int registers = std::min((spare_registers - kAddressRegisters) / 2, kMostRegisters);
  if (design_.options.local_split_k > 1)
    registers = std::min(registers, kMostLdsBytes / 4 / design_.threads());
  for (int size = registers / layout_.cells.front().value.count / width_ * width_; size > width_;
       size -= width_) {
    if (total % size == 0 && repeats(layout_.cells, size)) return size;
  }
  return width_;
}

int Epilogue::lds_bytes() const {
  return scratch_bytes() + (scaling_ ? Scaling::lds_bytes(design_, design_.size()) : 0);
}

int Epilogue::scratch_bytes() const {
  return design_.options.local_split_k > 1 ? registers_ * 4 * design_.threads() : design_.remap_bytes();
}

/// Finds the batch among those from `first` to before `end` by bisection, and copies its sums to the values.
void Epilogue::fetch(int first, int end, scheduler::Label fetched) {
  if (end - first > 1) {
    const int middle = (first + end) / 2;
    const scheduler::Label upper = b_.label();
    b_.branch_if("s_cmp_ge_u32", batch_, middle, upper);
    fetch(first, middle, fetched);
    b_.place(upper);
    return fetch(middle, end, fetched);
  }
  const auto cells = std::span(layout_.cells).subspan(first * cells_.size(), cells_.size());
  b_.emit("s_mov_b32", {batch_row_, cells.front().row});
  b_.emit("s_mov_b32", {batch_column_, cells.front().column});
  int next = 0;
  for (const Cell& cell : cells) {
    for (int i = 0; i < cell.value.count; ++i)
      b_.emit(cell.value.is_agpr() ? "v_accvgpr_read_b32" : "v_mov_b32", {values_[next++], cell.value[i]});
  }
  if (end < batches()) b_.branch("s_branch", fetched);
}

/// The waves that share a part of the tile hand their values to the first of them, and go on to `given`.
void Epilogue::sum_across_waves(scheduler::Label given) {
  b_.note("sum_across_waves");
  const auto temporaries = b_.scope();
  const int parts = design_.options.local_split_k, vector_bytes = design_.threads() * kWidestAccess;
  const Operand address = b_.vgpr(), terms = b_.vgpr(registers_);
  b_.emit("v_mul_u32_u24", {address, kWidestAccess, kThreadId});
  b_.emit("s_barrier");
  for (int i = 0; i < registers_ / 4; ++i)
    b_.emit(lds_write(kWidestAccess, values_.slice(4 * i, 4), {address, i * vector_bytes}), kAllRegions);
  b_.emit("s_barrier");
  b_.branch_if("s_cmp_ge_u32", b_.wave_index(), design_.waves() / parts, given);
  for (int part = 1; part < parts; ++part) {
    for (int i = 0; i < registers_ / 4; ++i) {
      const LdsPlace place = {address, i * vector_bytes + part * vector_bytes / parts};
      b_.emit(lds_read(kWidestAccess, terms.slice(4 * i, 4), place), kAllRegions);
    }
    add_elements(b_, design_.mfma->d_type, values_, terms);
  }
}

/// A batch is then whole columns of the tile, which the threads take from LDS in the order of memory.
void Epilogue::store_through_lds(const MatrixTile& destination) {
  const int size = bytes_of(1, destination.type), width = design_.options.store_remap;
  const int pitch = design_.remap_pitch(), threads = design_.threads();
  const auto addresses = [&](const Pattern& pattern) {
    LdsAddresses result(pattern, pitch, {}, std::array{0}, threads);
    result.allocate(b_.registers());
    result.initialize(b_);
    return result;
  };
  const int run = std::min(layout_.run, kWidestAccess / size);
  Pattern writes{layout_.column, layout_.row * size, run * size};
  for (int i = 0; i < std::ssize(cells_); i += run) writes.points.push_back({0, cells_[i].row * size});
  const Pattern reads =
      cover(design_.n().edge * design_.n().waves, design_.m().extent() * size, width * size, threads);
  const LdsAddresses write_addresses = addresses(writes), read_addresses = addresses(reads);

  b_.emit("s_barrier");
  for (int i = 0; i < std::ssize(writes.points); ++i) {
    const Operand data = values_.slice(i * writes.bytes / 4, writes.bytes / 4);
    b_.emit(lds_write(writes.bytes, data, write_addresses.at(0, i)), kAllRegions);
  }
  b_.emit("s_barrier");
  std::vector<Cell> cells;
  for (int i = 0; i < std::ssize(reads.points); ++i) {
    const Operand data = values_.slice(i * reads.bytes / 4, reads.bytes / 4);
    b_.emit(lds_read(reads.bytes, data, read_addresses.at(0, i)), kAllRegions);
    for (int j = 0; j < width; ++j)
      cells.push_back({reads.points[i].column / size + j, reads.points[i].line});
  }
  const ThreadPlace place{(reads.column / size).emit(b_), reads.line.emit(b_)};
  b_.emit("v_add_u32", {place.column, batch_column_, place.column});
  store_cells(b_, destination, place, cells, width, values_);
}

void Epilogue::store(const MatrixTile& destination) {
  b_.note("store");
  const auto temporaries = b_.scope();
  const ThreadPlace place = shifted(b_, lane_place_, batch_row_, batch_column_);
  if (scaling_) scaling_->apply(b_, place, cells_, width_, values_);
  Packer(b_, destination.type).pack_in_place(b_, values_);
  if (design_.options.store_remap != 0)
    store_through_lds(destination);
  else
    store_cells(b_, destination, place, cells_, width_, values_);
}

void Epilogue::emit(const Work& work, const TileWork& task) {
  b_.note("epilogue");
  const auto temporaries = b_.scope();
  const ResolvedOptions& options = design_.options;
  std::vector<Binding> bindings;
  OutputMatrix output(bindings, design_.splits_k() ? "partial_sums" : "d", design_.stored_type(),
                      formulas_.d);
  if (!design_.splits_k()) scaling_.emplace(bindings, design_, formulas_);
  if (options.stream_k) partials_.emplace(bindings, design_, formulas_, batches(), registers_);
  b_.load_arguments(std::move(bindings));
  lane_place_ = {layout_.row.emit(b_), layout_.column.emit(b_)};

  const Tile& tile = task.tile;
  Operand matrix = tile.batch;
  if (design_.splits_k()) {
    matrix = b_.scalar("s_mul_i32", tile.batch, options.split_k);
    b_.emit("s_add_u32", {matrix, matrix, tile.part});
  }
  const MatrixTile destination = output.tile(b_, tile, matrix, scaling_ ? options.cache_d : CacheHint{});
  if (scaling_) scaling_->prepare(b_, output, tile, design_.size(), scratch_bytes());
  if (partials_) partials_->await(b_, work, task);

  b_.note("read_accumulators");
  batch_ = b_.scalar("s_mov_b32", 0);
  batch_row_ = b_.sgpr();
  batch_column_ = b_.sgpr();
  values_ = b_.vgpr(registers_);
  const scheduler::Label next = b_.label(), fetched = b_.label(), stored = b_.label();
  b_.place(next);
  fetch(0, batches(), fetched);
  b_.place(fetched);
  if (options.local_split_k > 1) sum_across_waves(stored);
  if (partials_) partials_->exchange(b_, batch_, values_, stored);
  store(destination);
  b_.place(stored);
  if (batches() > 1) {
    b_.emit("s_add_u32", {batch_, batch_, 1});
    b_.branch_if("s_cmp_lt_u32", batch_, batches(), next);
  }
  if (partials_) partials_->announce(b_);
}

}  // namespace wavesim::kernels::gemm
