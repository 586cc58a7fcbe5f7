#pragma once

#include <vector>

#include "isa/tables/features.h"
#include "isa/tables/mfma.h"
#include "kernels/gemm/options.h"
#include "kernels/gemm/problem.h"

namespace wavesim::kernels::gemm {

/// The part of a problem and its device that is compiled into a kernel. A row-major product is computed as
/// its column-major transpose, and from here on M, N, A, B and the options all speak of that.
struct Kind {
  isa::Target target{};
  isa::DataType type{}, out_type{};
  std::array<bool, 2> k_contiguous{};  ///< whether K is contiguous in memory, for A and for B
  bool row_major = false, block_scaled = false, bias = false;

  /// Throws InputError if the target has no such types.
  Kind(const GemmProblem& problem, isa::Target target);

  /// The matrix instructions that serve it, the smallest edge and then the greatest depth first.
  std::vector<const isa::Mfma*> mfmas() const;
  /// Returns the one of this shape. Throws InputError, listing the others, if there is none.
  const isa::Mfma& mfma(const std::array<int, 3>& shape) const;
  /// What the user calls operand 0 or 1.
  std::string operand_name(int operand) const { return (operand == 0) != row_major ? "a" : "b"; }
  /// Turns options as the user states them into those of the column-major product, or back.
  template <typename Options>
  Options oriented(const Options& options) const {
    return row_major ? transposed(options) : options;
  }
  /// Whether the target can transpose elements of this type as it reads them from LDS.
  bool can_read_transposed() const {
    return isa::feature::kTransposingLdsReads.on(target) && isa::bits(type) <= 16;
  }
};

inline constexpr int kScaleBlock = 32;

/// Counts the elements that a lane gives one MFMA.
inline int per_lane(const isa::Mfma& mfma) { return mfma.m * mfma.k / isa::kLanes; }

/// The geometry that follows from a full set of options.
struct Design {
  Kind kind;
  ResolvedOptions options;
  const isa::Mfma* mfma = nullptr;
  std::vector<TileSpec> tiles;  ///< A and B, then their scales if any

  /// Throws InputError for options that contradict each other. It does not ask whether they fit a device.
  Design(const Kind& kind, const ResolvedOptions& options);

  const Axis& m() const { return tiles[0].shape.rows; }
  const Axis& n() const { return tiles[1].shape.rows; }
  std::array<int, 2> size() const { return {m().extent(), n().extent()}; }
  int depth() const { return tiles[0].shape.depth; }
  int steps() const { return tiles[0].shape.steps(); }
  int waves() const { return options.wave_count(); }
  int threads() const { return waves() * isa::kLanes; }
  /// Bytes between columns, and in all, of the LDS through which `store_remap` passes results.
  int remap_pitch() const { return bytes_of(m().extent(), stored_type()) + kWidestAccess; }
  int remap_bytes() const { return options.store_remap == 0 ? 0 : remap_pitch() * n().edge * n().waves; }
  /// With K split among workgroups, the main kernel stores sums as they are, and a second one finishes them.
  bool splits_k() const { return options.split_k > 1; }
  isa::DataType stored_type() const { return splits_k() ? mfma->d_type : kind.out_type; }
};

/// Describes operand 0 or 1 as the MFMAs take it.
FragmentShape fragment_shape(const Kind& kind, const Shape& shape, int k_run, int operand,
                             int interleave = 1);
TileSpec tile_spec(const Kind& kind, const ResolvedOptions& options, int operand);

/// Throws InputError unless the tile divides among the waves and MFMAs.
void check_shape(const Kind& kind, const Shape& shape, int k_run);
/// Throws InputError unless the operand's widths, path and orientation suit each other and the target.
void check_operand(const Kind& kind, const ResolvedOptions& options, int operand);

/// The options, besides the shape, on which it depends whether results can be stored through LDS.
struct ResultOrder {
  bool swap_operands = false, interleaves_b = false, splits_k = false;
};

/// Says why results cannot be stored through LDS at this width. It is empty if they can.
std::string remap_obstacle(const Kind& kind, const Shape& shape, const ResultOrder& order, int width);

}  // namespace wavesim::kernels::gemm
