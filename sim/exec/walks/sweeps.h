#pragma once

// A wave's vector memory accesses in short: a loop that moves an access by a constant stride is one entry.

#include <cstdint>
#include <vector>

#include "sim/exec/timing/timed_wave.h"

namespace wavesim::sim {

/// Executions of one instruction, whose footprints lie a constant stride apart.
struct Sweep {
  std::uint32_t instruction = 0;
  Footprint first;
  std::int64_t stride = 0;  ///< in sectors
  std::int64_t count = 1;
  std::int64_t begin = 0, end = 0;        ///< the wave's Work::span at the first and the last
  std::int64_t iteration = 0, every = 0;  ///< of the loop around it: that of the first, and those between two
  std::int32_t earlier = -1;              ///< the instruction's previous sweep

  std::int64_t last_iteration() const { return iteration + (count - 1) * every; }
};

/// Executes a wave for its addresses alone. Where a loop's accesses keep their strides it skips ahead, and
/// then checks that they are where the strides lead.
class SweepFinder {
 public:
  explicit SweepFinder(TimedWave& wave);

  /// Call this after the wave has restarted.
  void restart();
  /// Takes the wave a little further.
  void advance();

  const std::vector<Sweep>& sweeps() const { return sweeps_; }
  /// The accesses that were really executed.
  std::int64_t executed() const { return executed_; }

 private:
  Sweep* continued_by(const Step& step, const Footprint& footprint, std::int64_t iteration);
  void add(const Step& step, const Footprint& footprint);
  bool find_moving(int loop);
  bool skip(int loop, std::int64_t count);
  void try_skip(int loop);

  TimedWave& wave_;
  std::vector<Sweep> sweeps_;
  std::vector<std::int32_t> latest_;  ///< by instruction: its latest sweep, or -1
  std::int64_t executed_ = 0;
  /// Any two accesses lie a stride apart. That is trusted until it has once misled.
  std::int64_t least_count_ = 2;
  PassMemo memo_;

  // These concern the present pass through an innermost loop.
  std::size_t first_sweep_ = 0;
  std::int64_t next_try_ = 0;
  std::int64_t accesses_at_header_ = 0, accesses_per_iteration_ = 0;
  std::vector<std::size_t> moving_;  ///< the sweeps that its next iterations would continue
};

}  // namespace wavesim::sim
