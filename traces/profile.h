#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "traces/run.h"

namespace wavesim::traces {

/// Cycles split by cause. Cause::none holds the slots in which an instruction issued, so the parts add up.
struct Breakdown {
  std::array<double, kCauseCount> cycles{};

  double& operator[](Cause cause) { return cycles[static_cast<int>(cause)]; }
  double operator[](Cause cause) const { return cycles[static_cast<int>(cause)]; }
  Breakdown& operator+=(const Breakdown& other);
  Breakdown& operator*=(double factor);

  double total() const;
  double stalled() const { return total() - (*this)[Cause::none]; }
  /// The largest cause of stalls; Cause::none if there is no stall.
  Cause worst() const;
  /// The causes that have any cycles, Cause::none included, largest first.
  std::vector<Cause> ranked() const;
};

/// What one instruction cost. The cycles before an issue belong to the instruction that was held up.
struct InstructionCost {
  int instruction = 0;
  double executions = 0;
  Breakdown cycles;
};

struct SourceCost {
  std::string source;  ///< as in isa::Origin
  Breakdown cycles;
};

/// A loop that some wave entered.
struct LoopSummary {
  int number = 0;                   ///< from 1, in the order of isa::ControlFlow::loops
  int header = 0;                   ///< instruction
  int instructions = 0, mfmas = 0;  ///< in the code, without inner loops
  int waves = 0;                    ///< that entered it
  double trip_count = 0;            ///< mean over those waves
  double share = 0;                 ///< of all waves' time, without inner loops
  bool main = false;
};

/// One instruction of the main loop, as a mean over the steady iterations.
struct ListedInstruction {
  int instruction = 0;
  double executions = 0;  ///< per iteration
  double issue = 0;       ///< cycles from the start of the iteration
  Breakdown cycles;       ///< per iteration; `stalled()` is its stall and `worst()` the cause
  int waited_for = -1;    ///< for a wait: the instruction that it blocked on for longest
  double hidden = 0;      ///< the share of its issues that fell while its SIMD's matrix core was busy
  int lds_access = -1;    ///< index in Run::lds_accesses
};

/// Iteration `number` of a wave, from 0: issues [begin, end).
struct Iteration {
  int wave = 0, number = 0;
  int begin = 0, end = 0;
  Cycle cycles = 0;
  bool steady = false;  ///< not among the first iterations, nor the last, unless there are no others
};

/// Twin loops that waves choose between, and masked copies, count as one. Cycles are per steady iteration.
struct MainLoop {
  int header = 0;            ///< of the copy that ran most
  std::vector<int> headers;  ///< of all copies
  double trip_count = 0;     ///< per wave that entered it
  double cycles_per_iteration = 0;
  double instructions = 0, mfmas = 0;  ///< that one wave issues in an iteration
  double mfma_cycles = 0;              ///< for which those hold the matrix core
  double mfma_utilization = 0;         ///< the busy share of one SIMD's matrix core, from all its waves
  Breakdown stalls;                    ///< of one wave; the total is `cycles_per_iteration`

  /// The matrix core's idle cycles, (1 - mfma_utilization) x cycles_per_iteration in all. Each is charged to
  /// what the wave that ended the gap was doing; Cause::none means that it was issuing other instructions.
  /// Empty for a loop without MFMAs.
  Breakdown mfma_idle;
  std::vector<InstructionCost> mfma_idle_by_instruction;  ///< largest total first

  std::vector<ListedInstruction> steps;  ///< of the copy at `header`, in order of issue
  /// VALU instructions per iteration, other than MFMAs, that issued beside an MFMA and that did not.
  double hidden_valu = 0, exposed_valu = 0;

  std::vector<Iteration> iterations;  ///< the recorded ones, by wave and then in order
  int typical = 0;                    ///< index in `iterations` of the steady one nearest to the mean
};

/// Where the time of a run went. Cycles are means over its waves, skipped iterations included.
struct Profile {
  int waves = 0;
  int waves_per_simd = 0;  ///< the most that were resident together
  double wave_cycles = 0;  ///< from a wave's start to its end
  /// These add up to `wave_cycles`. The epilogue is all that follows the first iteration and is not the loop.
  double prologue_cycles = 0, loop_cycles = 0, epilogue_cycles = 0;
  double mfma_cycles = 0;  ///< for which one wave holds the matrix core

  Breakdown stalls;                           ///< the total is `wave_cycles`
  std::vector<InstructionCost> instructions;  ///< those that ran, most stalled first
  std::vector<SourceCost> sources;            ///< most stalled first; empty without debug information

  std::vector<LoopSummary> loops;
  std::optional<MainLoop> loop;  ///< absent if no loop was entered
};

/// The main loop is the one with the most MFMA work, else the most time, unless `loop_number` names another
/// (see LoopSummary::number). Throws InputError if no wave entered that one.
Profile profile(const Run& run, std::optional<int> loop_number = std::nullopt);

}  // namespace wavesim::traces
