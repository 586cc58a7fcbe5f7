#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "sim/cu/timed_program.h"
#include "sim/exec/stream.h"
#include "sim/memory/memory_port.h"
#include "traces/run.h"

namespace wavesim::sim {

inline constexpr Cycle kForever = std::numeric_limits<Cycle>::max() / 4;
/// The most wave slots that the core can model on one SIMD.
inline constexpr int kSlotsPerSimd = 16;

/// The order in which traces show a workgroup's waves going to SIMDs. Where it starts varies.
inline constexpr std::array kSimdOrder = {2, 1, 3, 0};

/// A wave of a workgroup that is about to start.
struct WaveStart {
  StreamSource* source = nullptr;  ///< must last until the workgroup ends
  /// Negative values choose the SIMD with the fewest waves, and its lowest free slot.
  int simd = -1, slot = -1;
  Cycle delay = 0;  ///< after the workgroup's start
};

/// One visit of a wave to the watched instruction, which is usually a loop's header.
struct IterationStamp {
  Cycle cycle = 0;
  Cycle mfma_cycles = 0;  ///< matrix-core work issued on the wave's SIMD so far, by any wave
};

/// What is known of a wave even without a recording.
struct WaveTotals {
  Cycle end = 0;
  std::vector<IterationStamp> iterations;
};

struct FinishedWorkgroup {
  std::int64_t id = 0;
  Cycle begin = 0, end = 0;
  std::vector<WaveTotals> waves;
};

struct CoreOptions {
  int watched_instruction = -1;  ///< stamps each wave's visits to it
  /// Keeps every issue with its causes. It costs 32 bytes for each instruction and about half the speed.
  bool record = false;
  /// Recording stops after this many instructions, and the record says that it was cut.
  std::int64_t record_limit = 20'000'000;
  /// Lets `run` go past `until`, up to the next memory access or end of a wave, which saves turns among many
  /// units. It is not for sources that read flags, nor for a caller that adds workgroups other than when one
  /// ends.
  bool overruns = false;
};

/// The timing core of one compute unit: four SIMDs, the LDS and the vector memory path up to the L1.
/// It is event-driven and deterministic, and cheap to construct. It does not check that workgroups fit the
/// registers and the LDS.
class ComputeUnit {
 public:
  /// The program and the port must outlive the unit.
  ComputeUnit(const TimedProgram& program, MemoryPort& memory, const CoreOptions& options = {});
  ComputeUnit(ComputeUnit&&) noexcept;
  ~ComputeUnit();

  /// Starts a workgroup at `cycle`, or now if that has passed.
  void add_workgroup(std::int64_t id, std::span<const WaveStart> waves, Cycle cycle);

  /// Issues what can issue before `until`, but returns as soon as a workgroup has ended, with that workgroup.
  /// Also returns once the unit is empty.
  std::optional<FinishedWorkgroup> run(Cycle until = kForever);

  /// Starts to bring the unit's state into the host's cache, for a caller that takes turns among many units.
  void prefetch() const;

  /// When `run` next has something to do; kForever if the unit is empty.
  Cycle next_event() const;

  /// Instructions issued so far.
  std::int64_t instructions() const;
  /// The cycles for which those have used the banks of the LDS.
  Cycle lds_cycles() const;

  /// Ends the recording, and moves its waves, those still resident included, to `run` under these numbers.
  void take_record(traces::Run& run, int engine = 0, int cu = 0);

  class Core;  // sim/cu/core.h

 private:
  std::unique_ptr<Core> core_;
};

}  // namespace wavesim::sim
