#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "sim/cu/resident_wave.h"
#include "traces/run.h"

namespace wavesim::sim {

/// Listens to the core and keeps every issue with its causes. It cannot affect timing.
class Recorder {
 public:
  explicit Recorder(std::int64_t limit) : room_(limit) {}

  void start(const ResidentWave& wave, std::int64_t workgroup, Cycle begin);
  void finish(const ResidentWave& wave, Cycle end);
  /// Notes the iterations that were fast-forwarded before the wave's new chunk.
  void skip(const ResidentWave& wave, const Stream& stream);

  /// The wave's current instruction issues, and has not changed the wave yet. `stall` says why it is late, if
  /// it is. `latency` is until its unit or counter is released.
  void issue(const ResidentWave& wave, Cycle cycle, traces::Cause stall, Cycle latency = 0);
  /// Does the work of `issue` for a wait that ends in `cycle`, and notes what it waited for.
  void wait(const ResidentWave& wave, Cycle cycle, Cycle conflicts_end);

  void take(traces::Run& run, int engine, int cu);

 private:
  struct Track {
    std::size_t run = 0;  ///< index in `runs_`
    OpKind previous = OpKind::pause;
    std::vector<std::int32_t> vm_issues, lgkm_issues;  ///< indices in WaveRun::issues
  };

  Track& track_of(const ResidentWave& wave);

  std::int64_t room_;
  std::size_t usual_issues_ = 0;  ///< The next wave reserves as many as the last one had.
  bool cut_ = false;
  std::array<Track, kMaxWaves> tracks_;
  std::vector<traces::WaveRun> runs_;
};

}  // namespace wavesim::sim
