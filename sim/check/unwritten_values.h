#pragma once

// Follows the values that nothing has written, lane by lane, through one wave's registers. Where an
// instruction might hide such a value, it is taken to, so that what is left is sure.

#include <array>
#include <bitset>
#include <utility>

#include "sim/exec/state/wave.h"

namespace wavesim::sim {

/// The lanes of a register that hold something unwritten.
struct Unwritten {
  /// Where it was first read.
  struct Source {
    int instruction = -1;  ///< -1 while it is still in its register
    isa::Reg reg = 0;
    Space space = Space::global;  ///< `global` stands for the register
  };

  LaneMask whole = 0;  ///< All of the dword is unwritten. Only this passes through arithmetic.
  LaneMask some = 0;   ///< at least a part
  Source source;

  static Unwritten in(LaneMask lanes, Source source) { return {lanes, lanes, source}; }
  Unwritten only(LaneMask lanes) const { return {whole & lanes, some & lanes, source}; }
  Unwritten wholly() const { return in(whole, source); }
  Unwritten operator|(const Unwritten& other) const {
    return {whole | other.whole, some | other.some, some != 0 ? source : other.source};
  }
  Unwritten operator&(const Unwritten& other) const {
    return {whole & other.whole, some & other.some, source};
  }
  /// All lanes if each of `lanes` is unwritten, and otherwise none.
  Unwritten throughout(LaneMask lanes) const {
    return in(all_if(lanes != 0 && (lanes & ~whole) == 0), source);
  }
};

class UnwrittenRegisters {
 public:
  /// The registers that the descriptor of the wave's kernel leaves without a value.
  explicit UnwrittenRegisters(const Wave& wave);

  /// Whether any of the registers holds something unwritten.
  bool touches(const isa::RegList& registers) const;
  /// A dword of an operand of an instruction. A scalar is unwritten in all lanes or in none.
  Unwritten read(const isa::Operand& operand, int dword, int instruction) const;
  /// A pair of scalar registers, as a bit for each lane.
  Unwritten read_mask(const isa::Operand& operand, int instruction) const;
  /// A vector register changes only in `lanes`. A scalar takes the first of them.
  void write(int reg, const Unwritten& value, LaneMask lanes);
  void define(const isa::RegList& registers, LaneMask lanes);
  void define_all() { any_.reset(); }

  /// Carries out an ALU or matrix instruction. Returns what it writes to EXEC, which then counts as written.
  Unwritten compute(const Wave& wave, int instruction, const isa::RegisterUse& use);

  /// Whether, since the last call, a vector instruction was taken to hide something unwritten.
  bool take_doubt() { return std::exchange(doubt_, false); }

  /// Whether the instruction takes from v0 the id of an axis that is in use but that the descriptor leaves
  /// out.
  bool extracts_missing_id(const Wave& wave, const isa::Instruction& instruction) const;

 private:
  class Computation;

  void write_mask(const isa::Operand& operand, const Unwritten& value);

  std::bitset<isa::kRegCount> any_;               ///< Only these have a valid entry in `values_`.
  std::array<Unwritten, isa::kRegCount> values_;  ///< A scalar register has its 32 bits in place of lanes.
  bool doubt_ = false;
  bool has_ids_ = true;  ///< v0 is as it was at the start.
};

}  // namespace wavesim::sim
