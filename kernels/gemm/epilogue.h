#pragma once

#include <optional>
#include <span>

#include "kernels/gemm/output.h"
#include "kernels/gemm/partials.h"

namespace wavesim::kernels::gemm {

/// Takes a task's sums from the accumulators to memory. It works in batches that differ only in which
/// accumulators they read and where they lie, so all else is one loop body, and the code stays small.
class Epilogue {
 public:
  /// `formulas.d` is where the sums go as they are, if the design splits K among workgroups.
  Epilogue(Builder& b, const Design& design, const Formulas& formulas, std::span<const Operand> accumulators);

  void emit(const Work& work, const TileWork& task);

  int lds_bytes() const;
  /// Stream-K's workspace, after `emit`.
  int partial_bytes_per_workgroup() const { return partials_->bytes_per_workgroup(); }

 private:
  int batch_size(int spare_registers) const;
  /// The LDS through which a batch passes.
  int scratch_bytes() const;
  int batches() const { return static_cast<int>(layout_.cells.size() / cells_.size()); }
  void fetch(int first, int end, scheduler::Label fetched);
  void sum_across_waves(scheduler::Label given);
  void store(const MatrixTile& destination);
  void store_through_lds(const MatrixTile& destination);

  Builder& b_;
  const Design& design_;
  const Formulas& formulas_;
  ResultLayout layout_;
  int width_;
  std::vector<Cell> cells_;  ///< of any batch, relative to its start
  int registers_ = 0;        ///< that hold a batch's values: a multiple of 4
  std::optional<Scaling> scaling_;
  std::optional<Partials> partials_;
  Operand batch_, batch_row_, batch_column_;  ///< SGPRs
  Operand values_;
  ThreadPlace lane_place_;
};

}  // namespace wavesim::kernels::gemm
