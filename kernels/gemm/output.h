#pragma once

#include <span>

#include "kernels/common/result_tile.h"
#include "kernels/gemm/work.h"

namespace wavesim::kernels::gemm {

/// The LDS of the epilogue lies over every tile's.
inline constexpr scheduler::Regions kAllRegions = 0xff;

/// sums += terms, element by element, for tuples of VGPRs of the type in which sums are kept.
void add_elements(Builder& b, isa::DataType type, Operand sums, Operand terms);

/// A batch of matrices as kernel arguments, and one tile of it.
class OutputMatrix {
 public:
  /// Adds its arguments to `bindings`, which must be loaded before it is used or moved.
  OutputMatrix(std::vector<Binding>& bindings, const std::string& name, isa::DataType type,
               const MatrixFormulas& formulas);

  /// The tile of matrix `index` of the batch, or of another batch with the same layout at `address`.
  MatrixTile tile(Builder& b, const Tile& tile, Operand index, CacheHint hint, Operand address = {}) const;
  /// A pair of SGPRs: bytes from one matrix to the next.
  Operand stride() const { return stride_; }

 private:
  isa::DataType type_;
  Operand address_, pitch_, stride_;
};

/// Turns sums into results: alpha times the sum, plus beta times C, plus the bias.
/// C is not read if beta is 0.
class Scaling {
 public:
  /// Adds its arguments to `bindings`, which must be loaded before it is used or moved.
  Scaling(std::vector<Binding>& bindings, const Design& design, const Formulas& formulas);

  /// The LDS that holds the tile's part of the bias, and of the idle vectors.
  static int lds_bytes(const Design& design, const std::array<int, 2>& tile_size);
  /// Finds the tile of C, and brings the vectors into LDS from `lds_start` on.
  void prepare(Builder& b, const OutputMatrix& d, const Tile& tile, const std::array<int, 2>& tile_size,
               int lds_start);
  /// `values` are the VGPRs with the cells' sums. C is loaded `width` elements at a time.
  void apply(Builder& b, ThreadPlace place, std::span<const Cell> cells, int width, Operand values) const;

 private:
  void add_c(Builder& b, ThreadPlace place, std::span<const Cell> cells, int width, Operand values) const;
  void add_vectors(Builder& b, ThreadPlace place, std::span<const Cell> cells, int width,
                   Operand values) const;

  const Design& design_;
  isa::DataType sum_type_;
  Operand c_address_, bias_address_, alpha_, beta_;
  Operand scales_, reads_c_;  ///< SGPRs: whether alpha is not 1, and whether beta is not 0
  MatrixTile c_;
  std::vector<int> vector_addresses_;  ///< in LDS
};

/// Whether a bit pattern of the type in which sums are kept stands for zero.
Formula is_zero(const Formula& pattern, isa::DataType type);

}  // namespace wavesim::kernels::gemm
