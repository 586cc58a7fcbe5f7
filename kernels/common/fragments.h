#pragma once

#include <array>
#include <vector>

#include "isa/tables/data_type.h"
#include "kernels/common/lanes.h"

namespace wavesim::kernels {

/// How one side of a tile is dealt out to waves, and within a wave to MFMA blocks.
struct Axis {
  int edge = 16;   ///< rows of one block
  int blocks = 1;  ///< of one wave
  /// This many blocks take turns row by row, so that a lane has neighbouring rows. It divides `blocks`.
  int interleave = 1;
  int waves = 1;
  int wave_stride = 1;  ///< between the indices of waves that are neighbours along this side

  int extent() const { return edge * blocks * waves; }
  /// A block's row i is the tile's row `wave_start + block_start(block) + i * interleave`.
  LaneMap wave_start() const { return {{{isa::kLanes * wave_stride, waves, edge * interleave}}}; }
  int block_start(int block) const {
    return block / interleave * waves * edge * interleave + block % interleave;
  }
  /// The row of a lane of an MFMA's input, less its block's start.
  LaneMap lane_row() const { return wave_start() + LaneMap{{{1, edge, interleave}}}; }
};

/// One operand's tile, `rows` by `depth`, as MFMAs take it. A step is what one round of reads supplies: one
/// MFMA along K, or several if `run` is longer than `per_mfma`.
struct FragmentShape {
  isa::DataType type = isa::DataType::bf16;
  Axis rows;
  int depth = 0;
  int per_mfma = 1;  ///< elements that a lane gives one MFMA
  /// Lane groups take turns along K, this many elements each.
  /// Any order of K will do if both operands share it.
  int run = 1;
  int depth_waves = 1, depth_wave_stride = 1;  ///< waves that split K

  int groups() const { return isa::kLanes / rows.edge; }
  int per_step() const { return run > per_mfma ? run : per_mfma; }
  int step_depth() const { return groups() * per_step() * depth_waves; }
  int steps() const { return depth / step_depth(); }
  int mfmas_per_step() const { return per_step() / per_mfma; }
};

/// The registers of one step.
struct Fragments {
  std::vector<Operand> reads;     ///< where each read goes
  std::vector<Operand> operands;  ///< by block, then MFMA along K
};

/// The reads, from LDS or from memory, that bring a tile into MFMA operands, and the packing that those need
/// when narrow elements of one lane are not neighbours there.
class FragmentReader {
 public:
  enum class Source : std::uint8_t {
    k_contiguous,
    rows_contiguous,
    transposing,  ///< rows contiguous, through gfx950's transposing reads; no interleave
  };

  FragmentReader() = default;
  FragmentReader(const FragmentShape& shape, Source source, int widest_read);

  /// The reads of all steps, in a tile whose lines run along its contiguous side.
  const Pattern& pattern() const { return pattern_; }
  int reads_per_step() const { return static_cast<int>(pattern_.points.size()) / shape_.steps(); }
  /// How many of them, from the first on, the first block needs.
  int reads_per_block() const { return reads_per_step() * blocks_per_read_ / shape_.rows.blocks; }
  bool packs() const;

  /// Takes the SGPRs that packing needs, and then sets them.
  void allocate(Registers& registers);
  void initialize(Builder& b) const;

  /// Registers for `count` steps in flight. Where packing moves data, the sets share their operands; or with
  /// `pack_ahead` their reads. `vgprs_only` keeps them within reach of the vector ALU.
  std::vector<Fragments> allocate_sets(Registers& registers, int count, bool pack_ahead,
                                       bool vgprs_only) const;

  /// What fills each dword of one operand, if `packs`.
  std::vector<Statements> pack(const Fragments& fragments, int block, int k) const;

 private:
  int lane_k(int element) const;
  void read_along_k(int widest_read);
  void read_along_rows(int widest_read);
  void read_transposing();
  Fragments allocate_tuples(Registers& registers, bool vgprs_only) const;
  std::vector<Operand> allocate_reads(Registers& registers, bool vgprs_only) const;

  FragmentShape shape_;
  Source source_ = Source::k_contiguous;
  Pattern pattern_;
  int blocks_per_read_ = 1;
  std::array<Operand, 5> selectors_;  ///< of v_perm_b32: for each element of a dword, then to join two halves
  Operand scratch_;
};

}  // namespace wavesim::kernels
