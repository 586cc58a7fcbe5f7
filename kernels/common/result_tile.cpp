#include "kernels/common/result_tile.h"

#include <algorithm>
#include <numeric>
#include <tuple>

namespace wavesim::kernels {
namespace {

/// Emits the offsets of one cell after another. A column past the matrix is past the range by itself.
class CellOffsets {
 public:
  CellOffsets(Builder& b, const MatrixTile& tile, ThreadPlace place)
      : b_(b),
        tile_(tile),
        start_(b.vgpr()),
        last_row_(b.vgpr()),
        past_rows_(b.vgpr()),
        column_start_(b.vgpr()),
        offset_(b.vgpr()),
        step_(b.sgpr()),
        out_of_range_(b.constant(kOutOfRange)) {
    b.emit("v_mul_lo_u32", {start_, place.column, tile.pitch});
    b.emit("v_mad_u32_u24", {start_, place.row, bytes_of(1, tile.type), start_});
    b.emit("s_sub_u32", {step_, tile.rows, 1});
    b.emit("v_sub_u32", {last_row_, step_, place.row});
  }

  /// Calls `access(index, offset VGPR, immediate offset)` for every `width`th cell.
  template <typename Access>
  void for_each(std::span<const Cell> cells, int width, const Access& access) {
    for (int i = 0; i < std::ssize(cells); i += width) {
      const Cell& cell = cells[i];
      if (i == 0 || cell.column != cells[i - width].column) {
        b_.emit("s_mul_i32", {step_, tile_.pitch, cell.column});
        b_.emit("v_add_u32", {column_start_, step_, start_});
      }
      if (i == 0 || cell.row != cells[i - width].row)
        b_.emit("v_subrev_u32", {past_rows_, cell.row, last_row_});
      b_.emit("v_and_or_b32", {offset_, past_rows_, out_of_range_, column_start_});
      const int bytes = bytes_of(cell.row, tile_.type);
      const int immediate = bytes % kBufferOffsetLimit;
      if (bytes != immediate) b_.emit("v_add_u32", {offset_, bytes - immediate, offset_});
      access(i, offset_, immediate);
    }
  }

 private:
  Builder& b_;
  const MatrixTile& tile_;
  Operand start_, last_row_;
  Operand past_rows_;  ///< negative if the cell's row is outside
  Operand column_start_, offset_, step_, out_of_range_;
};

/// Emits `access(width)` and, for tiles whose edge cuts through a vector, `access(1)`.
template <typename Access>
void by_width(Builder& b, const MatrixTile& tile, int width, const Access& access) {
  width = std::min(width, kWidestAccess / bytes_of(1, tile.type));
  if (width == 1) return access(1);
  const scheduler::Label whole = b.label(), done = b.label();
  b.scalar("s_and_b32", tile.rows, width - 1);
  b.branch("s_cbranch_scc0", whole);
  access(1);
  b.branch("s_branch", done);
  b.place(whole);
  access(width);
  b.place(done);
}

}  // namespace

ResultLayout result_layout(const isa::Mfma& mfma, const Axis& rows, const Axis& columns, bool swapped,
                           std::span<const Operand> accumulators) {
  // A lane holds part of one of the MFMA's result columns: rows in runs of `held`, taking turns with the
  // other lane groups.
  const int size = isa::bits(mfma.d_type) / 32;
  const int held = size == 1 ? 4 : 1;
  const int groups = isa::kLanes / mfma.n;
  const Axis& spread = swapped ? columns : rows;
  const LaneMap spread_start = spread.wave_start() + LaneMap{{{mfma.n, groups, held * spread.interleave}}};

  ResultLayout layout{.row = swapped ? rows.lane_row() : spread_start,
                      .column = swapped ? spread_start : columns.lane_row(),
                      .run = std::gcd(rows.interleave * (swapped ? 1 : held), kWidestAccess)};
  for (int j = 0; j < columns.blocks; ++j) {
    for (int i = 0; i < rows.blocks; ++i) {
      for (int element = 0; element < mfma.d_regs / size; ++element) {
        const int along = (element / held * groups * held + element % held) * spread.interleave;
        layout.cells.push_back({rows.block_start(i) + (swapped ? 0 : along),
                                columns.block_start(j) + (swapped ? along : 0),
                                accumulators[j * rows.blocks + i].slice(element * size, size)});
      }
    }
  }
  std::ranges::sort(layout.cells, {}, [](const Cell& cell) { return std::tuple(cell.column, cell.row); });
  return layout;
}

void MatrixTile::aim(Builder& b, Operand matrix, Operand first_row, Operand first_column) const {
  const auto temporaries = b.scope();
  b.add_product(buffer.address(), matrix, first_column, pitch);
  b.add_product(buffer.address(), buffer.address(), first_row, bytes_of(1, type));
  buffer.set_range(b, columns, b.scalar("s_mul_i32", rows, bytes_of(1, type)), pitch);
}

void store_cells(Builder& b, const MatrixTile& tile, ThreadPlace place, std::span<const Cell> cells,
                 int width, Operand data) {
  const auto temporaries = b.scope();
  CellOffsets offsets(b, tile, place);
  const int size = bytes_of(1, tile.type);
  const Operand scratch = size == 1 ? b.vgpr() : isa::kOff;
  by_width(b, tile, width, [&](int count) {
    offsets.for_each(cells, count, [&](int index, Operand offset, int immediate) {
      const StoreData stored = store_data(data, index * size, count * size, scratch);
      b.append(stored.preparation);
      b.emit(tile.buffer.store(count * size, stored.registers, offset, stored.high_half)).offset(immediate);
    });
  });
}

Operand load_cells(Builder& b, const MatrixTile& tile, ThreadPlace place, std::span<const Cell> cells,
                   int width) {
  const int size = bytes_of(1, tile.type);
  const Operand packed = b.vgpr(registers_for(static_cast<int>(cells.size()) * size));
  const auto temporaries = b.scope();
  CellOffsets offsets(b, tile, place);
  by_width(b, tile, width, [&](int count) {
    const auto stores = b.scope();
    Statements merges;  // Held back until all the loads are on their way.
    offsets.for_each(cells, count, [&](int index, Operand offset, int immediate) {
      const int byte = index * size;
      const Operand home = packed.slice(byte / 4, registers_for(count * size));
      const Operand data = byte % 4 == 0 ? home : b.vgpr();
      b.emit(tile.buffer.load(count * size, data, offset)).offset(immediate);
      if (data != home) merges.push_back({{"v_lshl_or_b32", {home, data, byte % 4 * 8, home}}});
    });
    b.append(merges);
  });
  return packed;
}

}  // namespace wavesim::kernels
