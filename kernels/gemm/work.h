#pragma once

// Which workgroup computes what.

#include <functional>

#include "kernels/common/shares.h"
#include "kernels/gemm/design.h"
#include "kernels/gemm/formulas.h"

namespace wavesim::kernels::gemm {

/// A tile of the result, in SGPRs.
struct Tile {
  Operand batch;
  Operand part;                  ///< which of the workgroups that split its K this is
  Operand row_index;             ///< in tiles
  std::array<Operand, 2> first;  ///< row and column
  std::array<Operand, 2> count;  ///< of rows and columns inside the matrix
};

/// Numbers the tiles of a batch of results: down each column of tiles, or in bands for the sake of the L2.
class TileOrder {
 public:
  TileOrder(const Formulas& formulas, std::array<int, 2> size, int mapping, int parts);

  /// Tiles, times parts.
  Formula count() const;
  /// Adds its arguments to `bindings`, which must be loaded before `locate`.
  void bind(std::vector<Binding>& bindings);
  Tile new_tile(Builder& b) const;
  void locate(Builder& b, const Tile& tile, Operand index) const;

 private:
  Formula tiles(int side) const;
  void walk_in_bands(Builder& b, const std::array<Operand, 2>& place) const;

  const Formulas& formulas_;
  std::array<int, 2> size_;
  int mapping_, parts_;
  std::array<Operand, 2> extent_;
  std::array<Divisor, 2> tiles_;
  Divisor last_band_;
};

/// A tile and the iterations along K that a workgroup does for it, from `begin` to before `end`.
struct TileWork {
  Tile tile;
  Operand begin, end;
};

/// Gives each workgroup one task, or under stream-K a series of them: first whole tiles, then an equal share
/// of the iterations of the last one to two rounds of tiles.
class Work {
 public:
  /// `iterations` is the number of each tile, at least 1.
  Work(Builder& b, const Design& design, const Formulas& formulas, const Formula& iterations);

  const Formula& workgroups() const { return workgroups_; }
  Formula tiles() const { return order_.count(); }
  /// SGPRs. The id is the one after remapping.
  Operand id() const { return kWorkgroupId[0]; }
  Operand iterations() const { return iterations_.value; }
  const Shares& shares() const { return shares_; }

  /// The code from here to `end_task` runs once for each task. The task's SGPRs are set after `locate`.
  TileWork begin_task(Builder& b);
  /// `meanwhile` emits code to run while the arguments for this are on their way.
  void locate(Builder& b, const TileWork& task, const std::function<void()>& meanwhile);
  void end_task(Builder& b) const;

 private:
  TileWork begin_streamed_task(Builder& b);

  const ResolvedOptions& options_;
  TileOrder order_;
  Formula workgroups_;
  Operand grid_, whole_tiles_;
  Divisor iterations_;
  Shares shares_;
  Operand tile_index_;
  Operand next_tile_, position_, stop_;  ///< a stream-K workgroup's progress
  scheduler::Label next_task_, done_;
};

}  // namespace wavesim::kernels::gemm
