#pragma once

#include <span>
#include <vector>

#include "kernels/common/buffer.h"
#include "kernels/common/lds.h"

namespace wavesim::kernels {

/// The loads that fetch a tile of a matrix from global memory, with their descriptor and offsets.
class GlobalTile {
 public:
  GlobalTile() = default;
  /// Loads in a given pattern.
  GlobalTile(const Pattern& pattern, CacheHint hint);
  /// Loads whose threads, in order, fill consecutive LDS addresses. So the swizzle is applied to what they
  /// fetch.
  GlobalTile(int lines, int line_bytes, int bytes, int threads, const LdsLayout& layout, CacheHint hint);

  int loads() const { return static_cast<int>(loads_.size()); }
  int bytes() const { return pattern_.bytes; }
  const Buffer& buffer() const { return buffer_; }

  void allocate(Registers& registers);
  /// `pitch` is an SGPR with the matrix's bytes per line.
  void initialize(Builder& b, Operand pitch) const;

  isa::Instruction load(int index, Operand data) const;
  isa::Instruction load_to_lds(int index) const;

  /// For a partial tile, whose loads from `first` on went to the VGPRs `data`: a dword that straddles the end
  /// of the range came back as zero, and this fetches its elements. It skips itself if there is none.
  void mend_last_dword(Builder& b, int first, std::span<const Operand> data, int element_bytes,
                       Operand line_bytes, Operand pitch) const;
  /// Likewise, zeroes what lies past `line_bytes` (an SGPR) in each line.
  void clear_line_ends(Builder& b, int first, std::span<const Operand> data, Operand line_bytes) const;

 private:
  /// A VGPR with the offset of the thread's own place plus `point`. Each `shift` has its own such places.
  struct Offset {
    int shift = 0;
    Point point;
    Operand vgpr;
  };
  struct Load {
    int offset = 0;  ///< index in offsets_
    int immediate = 0;
  };
  struct LanePlace {
    Operand line, column;
  };

  void add_load(int shift, Point point);
  LanePlace emit_lane_place(Builder& b, int shift) const;

  Pattern pattern_;
  /// If not 0, the pattern's column is a position in `layout_`, to be cut into lines this long.
  int fold_ = 0;
  LdsLayout layout_;
  Buffer buffer_;
  std::vector<Offset> offsets_;
  std::vector<Load> loads_;
};

}  // namespace wavesim::kernels
