#pragma once

#include <array>
#include <bit>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "sim/cu/compute_unit.h"
#include "sim/cu/issue_throttle.h"
#include "sim/cu/lds.h"
#include "sim/cu/recorder.h"
#include "sim/cu/resident_wave.h"
#include "sim/cu/simd.h"
#include "sim/cu/vector_memory.h"
#include "sim/cu/wheel.h"

namespace wavesim::sim {

/// The state behind ComputeUnit, and how workgroups come and go. issue.cpp adds how their waves run.
class ComputeUnit::Core {
 public:
  static std::unique_ptr<Core> create(const TimedProgram& program, MemoryPort& memory,
                                      const CoreOptions& options);

  Core(const TimedProgram& program, MemoryPort& memory, const CoreOptions& options);
  virtual ~Core() = default;

 protected:
  friend class ComputeUnit;

  /// Stops after the slot in which a workgroup ends.
  virtual void run(Cycle until) = 0;

  void add_workgroup(std::int64_t id, std::span<const WaveStart> starts, Cycle cycle);
  int place(const WaveStart& start);
  ResidentWave& launch(int place, StreamSource& source, Cycle begin);
  void refill(ResidentWave& wave);
  void stamp(ResidentWave& wave);
  void finish(ResidentWave& wave);
  void arrive(ResidentWave& wave);
  void open_barrier(WaveMask waves);

  ResidentWave& wave_at(WaveMask waves) const {
    return *waves_[static_cast<unsigned>(std::countr_zero(waves))];
  }
  WaveMask& bound_for(Goal goal) { return bound_for_[static_cast<int>(goal)]; }
  WaveMask bound_for(Goal goal) const { return bound_for_[static_cast<int>(goal)]; }
  WaveRange each(WaveMask waves) const { return {waves_.data(), waves}; }

  const TimedOp* ops_;
  std::unique_ptr<Recorder> recorder_;
  std::uint32_t watched_;
  bool overruns_;
  models::CoreTiming timing_;
  WaveMask resident_ = 0;
  WaveMask at_barrier_ = 0, finishing_ = 0;
  WaveMask want_lds_ = 0, want_vmem_ = 0, want_matrix_ = 0, want_scales_ = 0, want_scalar_ = 0;
  std::array<WaveMask, kGoalCount> bound_for_{};  ///< waves that wait for memory, by their goal
  WaveMask undecided_ = 0;                        ///< woken for memory in this slot, and not yet arbitrated
  WaveMask deferred_ = 0;                         ///< waves that must wait for `undecided_` to be arbitrated
  Wheel wheel_;
  std::array<Simd, isa::kSimds> simds_;
  std::array<std::unique_ptr<ResidentWave>, kMaxWaves> waves_;  ///< kept for the next wave in the slot
  std::array<unsigned, Lds::kPairs> lds_turn_ = {0, 2};         ///< by pair, the SIMD that goes next
  IssueThrottle throttle_;
  Lds lds_;
  VectorMemory vmem_;

  Stream incoming_;
  std::vector<std::optional<FinishedWorkgroup>> groups_;  ///< the totals so far of those that are resident
  std::vector<FinishedWorkgroup> finished_;
  std::int64_t waves_started_ = 0;
  std::int64_t instructions_streamed_ = 0;
};

}  // namespace wavesim::sim
