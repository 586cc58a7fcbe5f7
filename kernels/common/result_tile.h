#pragma once

// Where MFMA results belong in a column-major matrix, and loads and stores of it that mind its edges.

#include <span>
#include <vector>

#include "isa/tables/mfma.h"
#include "kernels/common/buffer.h"
#include "kernels/common/fragments.h"

namespace wavesim::kernels {

/// One element of a thread, placed relative to the thread's own row and column.
struct Cell {
  int row = 0, column = 0;
  Operand value;
};

struct ResultLayout {
  LaneMap row, column;
  std::vector<Cell> cells;  ///< by column, then row
  int run = 1;              ///< cells come in aligned runs of this many neighbouring rows, a power of two
};

/// `accumulators` are by column block, then row block. Lanes lie along the columns, unless the MFMAs took
/// their operands `swapped`.
ResultLayout result_layout(const isa::Mfma& mfma, const Axis& rows, const Axis& columns, bool swapped,
                           std::span<const Operand> accumulators);

/// The part of a matrix that a workgroup's tile covers.
struct MatrixTile {
  Buffer buffer;
  isa::DataType type = isa::DataType::f32;
  Operand pitch;          ///< SGPR: bytes per column
  Operand rows, columns;  ///< SGPRs: how many are inside both the tile and the matrix

  /// Points the descriptor at element (`first_row`, `first_column`) of the matrix at the SGPR pair `matrix`.
  void aim(Builder& b, Operand matrix, Operand first_row, Operand first_column) const;
};

/// VGPRs with a thread's own row and column in the tile.
struct ThreadPlace {
  Operand row, column;
};

/// Stores the cells' values, packed in the registers `data`, `width` at a time. Cells outside the matrix are
/// left out, and a tile whose edge cuts through such a vector is stored element by element.
void store_cells(Builder& b, const MatrixTile& tile, ThreadPlace place, std::span<const Cell> cells,
                 int width, Operand data);

/// Likewise loads them into new VGPRs, packed. Cells outside the matrix are zero.
Operand load_cells(Builder& b, const MatrixTile& tile, ThreadPlace place, std::span<const Cell> cells,
                   int width);

}  // namespace wavesim::kernels
