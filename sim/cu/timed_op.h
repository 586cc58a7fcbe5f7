#pragma once

#include <algorithm>
#include <cstdint>

#include "traces/run.h"

namespace wavesim::sim {

using traces::Cycle;
using traces::kSlot;

/// The first issue slot at or after a cycle.
constexpr Cycle slot_at(Cycle cycle) { return (cycle + kSlot - 1) & -kSlot; }

enum class OpKind : std::uint8_t {
  // These need a unit of their SIMD.
  mfma,
  scaled_mfma,  ///< first loads its scales, in a VALU slot
  valu,
  scalar,
  scalar_load,
  // These do not.
  lds,
  vmem,
  branch,
  wait,
  pause,  ///< s_nop, s_sleep, and whatever only takes its wave's turn
  priority,
  barrier,
};

/// A stamp in each wave, which earlier instructions push back and this one waits for.
enum class Gate : std::uint8_t { none, scalar, lds, vmem, scc_branch, mask_branch };
inline constexpr int kGateCount = static_cast<int>(Gate::mask_branch) + 1;

/// What a wave will come to from a memory instruction before it needs anything else of its SIMD. Knowing this
/// lets its neighbours run further ahead.
enum class Goal : std::uint8_t { unknown, mfma, barrier };
inline constexpr int kGoalCount = static_cast<int>(Goal::barrier) + 1;

/// How an instruction moves through the wave's two blocks of code.
struct FetchStep {
  bool enters_block = false;  ///< it reaches into a new block, and so waits for that
  std::uint8_t interval = 0;  ///< from the arrival of that block to the next one's
  std::uint8_t refill = 0;    ///< from the previous issue, if that finished a block, to the next arrival

  /// Moves on `block`, the arrival of the next block that the wave has not entered.
  void pass(Cycle& block, Cycle previous_issue) const {
    if (enters_block) block += interval;
    if (refill != 0) block = std::max(block, previous_issue + refill);
  }
};

/// One instruction with its costs looked up; models/instruction_cost.h says what they mean. Times are in
/// cycles, and a member is zero where it does not apply.
struct alignas(32) TimedOp {
  OpKind kind = OpKind::pause;
  Gate gate = Gate::none;
  Goal goal = Goal::unknown;
  FetchStep fetch;

  bool packed : 1 = false;         ///< VALU: never overlaps an MFMA
  std::uint8_t leaves : 2 = 0;     ///< VALU: the pipe that it leaves to another wave
  std::uint8_t joins : 2 = 0;      ///< VALU: the pipes in which it can run beside another wave
  bool reads_scalar : 1 = false;   ///< VALU: only one of a pair may
  bool three_sources : 1 = false;  ///< VALU: needs all of the register file's read ports that are left
  bool returns_data : 1 = false;   ///< vector memory

  /// The time on its unit: the VALU, the matrix core, the LDS's path in or the memory bus. For a pause, it is
  /// the time beyond its own slot.
  std::uint16_t busy = 0;

  std::uint8_t scalar_gap = 0, branch_gap = 0;  ///< the interlocks that it sets by writing scalar registers

  std::uint16_t valu_block = 0, packed_block = 0;  ///< MFMA, from its issue
  std::uint8_t memory_block = 0;
  std::uint8_t family = 0;
  std::uint8_t followers = 0;    ///< MFMA: how many of the same shape come right after it
  std::uint8_t read_period = 0;  ///< MFMA: cycles between reads of its accumulators, a power of two

  std::uint8_t return_cycles = 0;  ///< LDS and vector memory: on the path back
  std::uint8_t latency = 0;        ///< LDS

  std::uint8_t vm_count = 0, lgkm_count = 0;  ///< what a wait leaves pending; what a scalar load adds
  std::uint8_t next_block = 0;  ///< from a taken branch to the first block that it must wait for
  std::uint8_t priority = 0;

  bool needs_simd() const { return kind <= OpKind::scalar_load; }
};

}  // namespace wavesim::sim
