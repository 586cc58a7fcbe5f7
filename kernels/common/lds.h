#pragma once

#include <span>
#include <vector>

#include "kernels/common/lanes.h"

namespace wavesim::kernels {

/// The most bytes between pads, or between the phases of a swizzle.
inline constexpr int kLongestStride = 1 << 14;

/// Where each byte of a tile lies in LDS, given its position x in the tile stored line by line.
struct LdsLayout {
  /// x is XORed with each of these digits of itself. Moduli and scales are powers of two, and `mixed_bytes`
  /// divides every divisor, so the swizzle is its own inverse.
  std::vector<Digit> swizzle;
  /// Then `pad` bytes follow every `pad_interval` bytes.
  int pad = 0, pad_interval = 0;

  int swizzled(int x) const;
  int padded(int x) const { return pad == 0 ? x : x + x / pad_interval * pad; }
  int address(int x) const { return padded(swizzled(x)); }
  /// The same two steps, on a VGPR in place.
  void emit_swizzled(Builder& b, Operand x) const;
  void emit_padded(Builder& b, Operand x) const;

  /// The swizzle permutes aligned blocks of this size.
  int mixed_bytes() const;
  bool has_valid_swizzle() const;
  /// The LDS that a tile takes.
  int footprint(int tile_bytes) const;
  /// The widest access that stays aligned and contiguous.
  int widest_access() const;
  /// Positions this far apart have addresses a fixed distance apart.
  int period() const;

  bool operator==(const LdsLayout&) const = default;
};

/// One LDS instruction's place: a VGPR and an immediate offset.
struct LdsPlace {
  Operand base;
  int offset = 0;
};

isa::Instruction lds_read(int bytes, Operand data, LdsPlace place);
/// One or two bytes come from the register's low half, or from its high one.
isa::Instruction lds_write(int bytes, Operand data, LdsPlace place, bool high_half = false);

/// The addresses of a pattern in each copy of a tile, in as few VGPRs as the layout allows.
class LdsAddresses {
 public:
  LdsAddresses() = default;
  /// `starts` are the addresses of the copies, and `pitch` is the tile's bytes per line.
  LdsAddresses(const Pattern& pattern, int pitch, const LdsLayout& layout, std::span<const int> starts,
               int threads);

  void allocate(Registers& registers);
  void initialize(Builder& b) const;
  LdsPlace at(int copy, int point) const;

 private:
  /// A VGPR that holds `start` plus the address of the thread's position plus `position`.
  struct Base {
    int position = 0, start = 0;
    int family = 0;  ///< positions of one family differ in address by the same amount in every thread
    Operand vgpr;
  };
  struct Use {
    int base = 0, offset = 0;
  };

  Use find_base(const Base& wanted);

  LaneMap lane_position_;
  LdsLayout layout_;
  std::vector<Base> bases_;
  std::vector<std::vector<Use>> uses_;  ///< by copy, then point
};

/// How a tile is written and read, for choosing its layout.
struct LdsTraffic {
  isa::Target target{};
  int pitch = 0;
  Pattern writes, reads;  ///< no writes if the tile is loaded directly, which rules out padding too
};

/// Cycles that bank conflicts add to a sample of the instructions.
int conflict_cycles(const LdsTraffic& traffic, const LdsLayout& layout);

/// The simplest layout without bank conflicts, or else the one with the fewest. Swizzles come before padding,
/// as they take no space. Padding that `start` has is kept.
LdsLayout conflict_free_layout(const LdsTraffic& traffic, const LdsLayout& start = {});

}  // namespace wavesim::kernels
