#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "isa/operand.h"
#include "sim/exec/state/lanes.h"
#include "support/prefetch.h"

namespace wavesim::sim {

/// Up to 64 bits. An unknown value still has bits: a guess, which scalar code carries along.
struct Scalar {
  std::uint64_t bits = 0;
  bool known = true;
};

struct Shape;

/// What is known about a vector register.
struct VectorTag {
  LaneMask known = 0;
  /// Set once the register has served as an address, until it is written: it holds `base + shape->offsets`.
  Shape* shape = nullptr;
  std::uint32_t base = 0;
};

/// Where each vector register is stored. Those that a sliced program never touches share slot 0.
struct VectorSlots {
  std::array<std::uint16_t, isa::kRegCount - isa::kFirstVgpr> slot{};
  int count = 1;
};

struct ScalarFile {
  LaneMask active = 0;
  LaneMask last_known_exec = 0;
  std::array<bool, isa::kFirstVgpr + 1> known{};
  std::array<std::uint32_t, isa::kFirstVgpr + 1> bits{};
};

/// One wave's registers.
class Registers {
 public:
  /// With `exact_lanes`, EXEC's bits hold even when they derive from values marked unknown.
  Registers(const VectorSlots& slots, bool exact_lanes)
      : slots_(&slots), values_(slots.count + 1), tags_(slots.count + 1), exact_lanes_(exact_lanes) {}

  /// Makes every register unknown, but for EXEC.
  void reset(LaneMask exec) {
    scalars.bits.fill(0);
    scalars.known.fill(false);
    for (VectorTag& tag : tags_) tag = {};
    set_pair(isa::kExec, {exec});
  }

  Scalar scalar(unsigned reg) const { return {scalars.bits[reg], scalars.known[reg]}; }
  Scalar pair(unsigned reg) const {
    return {std::uint64_t{scalars.bits[reg + 1]} << 32 | scalars.bits[reg],
            scalars.known[reg] && scalars.known[reg + 1]};
  }
  /// A scalar register or a constant, as 32 bits.
  Scalar scalar(const isa::Operand& operand) const {
    return operand.is_reg() ? scalar(operand.value & 0xff) : Scalar{operand.value};
  }

  void set_scalar(unsigned reg, Scalar value) {
    scalars.bits[reg] = static_cast<std::uint32_t>(value.bits);
    scalars.known[reg] = value.known;
    if ((reg | 1) == (isa::kExec | 1)) follow_exec();
  }
  void set_pair(unsigned reg, Scalar value) {
    scalars.bits[reg + 1] = static_cast<std::uint32_t>(value.bits >> 32);
    scalars.known[reg + 1] = value.known;
    set_scalar(reg, value);
  }

  /// The lanes that run: EXEC, or while that is unknown, its last known value.
  LaneMask active() const { return scalars.active; }
  bool exec_known() const { return scalars.known[isa::kExec] && scalars.known[isa::kExec + 1]; }
  /// Call this after an OR into EXEC. Unknown compares guess an irregular mask, so when the guess has all the
  /// lanes of the last known EXEC again, the divergent paths have joined.
  void rejoin() {
    const LaneMask guess = pair(isa::kExec).bits;
    if ((guess & scalars.last_known_exec) == scalars.last_known_exec) set_pair(isa::kExec, {guess});
  }

  /// The registers of a tuple lie one after the other, and one spare follows the last.
  const Lanes& vector(unsigned reg) const { return values_[slot(reg)]; }
  VectorTag& tag(unsigned reg) { return tags_[slot(reg)]; }
  LaneMask known(unsigned reg) const { return tags_[slot(reg)].known; }

  /// Marks `lanes` as written, and returns the register for the caller to fill.
  Lanes& overwrite(unsigned reg, LaneMask lanes, LaneMask known) {
    VectorTag& written = tag(reg);
    written.known = (written.known & ~lanes) | (known & lanes);
    written.shape = nullptr;
    return values_[slot(reg)];
  }
  void set_vector(unsigned reg, const Lanes& value, LaneMask lanes, LaneMask known) {
    Lanes& destination = overwrite(reg, lanes, known);
    if (lanes == kAllLanes) {
      destination = value;
    } else {
      blend(lanes, value, destination);
    }
  }
  void prefetch_tags() const { prefetch(std::span(tags_)); }

  void forget_shapes() {
    for (VectorTag& tag : tags_) tag.shape = nullptr;
  }

  ScalarFile scalars;  ///< public, so that it can be saved and restored as a whole

 private:
  int slot(unsigned reg) const { return slots_->slot[reg - isa::kFirstVgpr]; }

  void follow_exec() {
    const Scalar exec = pair(isa::kExec);
    if (exec.known) scalars.last_known_exec = exec.bits;
    scalars.active = exact_lanes_ ? exec.bits : scalars.last_known_exec;
  }

  const VectorSlots* slots_;
  std::vector<Lanes> values_;
  std::vector<VectorTag> tags_;
  bool exact_lanes_;
};

}  // namespace wavesim::sim
