// The least time that a wave needs for its instructions, whatever else runs beside it. Where a kernel breaks
// a rule of ordering, this tells whether the two instructions are far apart all the same.
#pragma once

#include <cstdint>
#include <vector>

#include "isa/program.h"
#include "models/device.h"

namespace wavesim::sim {

/// When the next instruction of a wave can issue, by what it needs.
struct WaveClock {
  std::int64_t any = 0, matrix = 0, valu = 0, packed = 0, memory = 0, scalar = 0, branch = 0;
};

class LeastTime {
 public:
  explicit LeastTime(const isa::Program& program);

  /// Returns the cycle in which the instruction issues at the earliest.
  std::int64_t issue(int instruction, WaveClock& clock) const;
  /// Whether the quickest path from the issue of one instruction to that of the other takes this long.
  bool has_passed(int first, int second, int cycles) const;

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

/// The two queues before the LDS banks hold 16 instructions. Behind full queues of 128-bit accesses without
/// conflicts, an instruction has passed the banks, and then has its result, this long after its issue.
inline constexpr int kLdsQueueCycles = 160, kLdsReturnCycles = 384;

/// The device by which kernels of a target are judged, so that a verdict depends on the target alone.
const models::Device& usual_device(isa::Target target);

}  // namespace wavesim::sim
