#pragma once

// Finds 32-bit offsets that wrap in a buffer of more than 4 GiB, and so reach the wrong part of it.
//
// Beside each register goes its ideal value: what sums, products and shifts would have given with no limit on
// their width. Buffers start at multiples of 2^32, so the ideal low dword of an address is an offset into its
// buffer. Code that carries into the high dword gets there, and code that wraps falls short.

#include <array>
#include <bitset>
#include <cstdint>
#include <span>
#include <unordered_map>
#include <vector>

#include "sim/check/finding_log.h"
#include "sim/exec/state/wave.h"

namespace wavesim::sim {

bool can_wrap_within(const isa::Buffer& buffer);

/// Follows one workgroup.
class WrappedOffsets {
 public:
  WrappedOffsets(int waves, FindingLog& log) : waves_(waves), log_(log) {}

  void issue(const Wave& wave, int instruction, const isa::RegisterUse& use);
  /// The access is that of the instruction that issued last, and its addresses and lanes must be known.
  void access(const Wave& wave, const Step& step, const Access& access, const isa::Buffer& buffer);

 private:
  /// They wrap at 2^64, and are read as signed.
  using Ideals = std::array<std::uint64_t, kLanes>;

  struct Shadow {
    std::bitset<isa::kRegCount> followed;  ///< Any other register counts as a signed number.
    std::unordered_map<isa::Reg, Ideals> ideals;
  };

  Ideals ideals_of(const Wave& wave, const isa::Operand& operand) const;
  std::optional<Ideals> result_of(const Wave& wave, const isa::Instruction& instruction) const;
  void note_address(const Wave& wave, const isa::Instruction& instruction);

  std::vector<Shadow> waves_;
  Ideals offsets_{};        ///< of the memory instruction that issued last
  std::int64_t range_ = 0;  ///< of its buffer resource, if it has one
  FindingLog& log_;
};

}  // namespace wavesim::sim
