// The least time that a wave needs for its instructions, whatever else runs beside it. Where a kernel breaks a
// rule of ordering, this tells whether the two instructions are far apart all the same.
#pragma once

#include <cstdint>
#include <vector>

#include "isa/program.h"
#include "models/core_timing.h"

namespace wavesim::sim {

/// When the next instruction of a wave can issue, by what it needs.
struct WaveClock {
  std::int64_t any = 0, matrix = 0, valu = 0, packed = 0, memory = 0, scalar = 0;
};

class LeastTime {
 public:
  /// It goes by the usual device of the program's target, so that a verdict depends on the target alone.
  explicit LeastTime(const isa::Program& program);

  /// Returns the cycle in which the instruction issues at the earliest.
  std::int64_t issue(int instruction, WaveClock& clock) const;
  /// The cycles from one issue to the other on the quickest path between them, or `limit` if that is less.
  int between(int first, int second, int limit) const;

 private:
  /// What an instruction waits for, and how long after its issue each of those is free again.
  struct Pace {
    std::int64_t WaveClock::* needs = &WaveClock::any;
    WaveClock holds;
  };

  const isa::Program& program_;
  std::vector<Pace> paces_;
  int jump_cycles_;
};

/// An LDS instruction is taken to be over this long after its issue. A full queue before the banks, with
/// conflicts, is what could make it longer.
inline constexpr int kLongLdsCycles = 2000;

}  // namespace wavesim::sim
