#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "traces/run.h"

// What follows from a run's issues without being stored in it.

namespace wavesim::traces {

/// The first slot in which the wave could have issued its `index`th instruction.
inline Cycle ready_at(const WaveRun& wave, std::size_t index) {
  return index == 0 ? wave.begin : wave.issues[index - 1].issue + kSlot;
}

/// What remains after the wave's last instruction is the wait for its stores.
inline Cycle drain_cycles(const WaveRun& wave) {
  return std::max<Cycle>(wave.end - ready_at(wave, wave.issues.size()), 0);
}

/// What the wave's skipped iterations stand for, together.
double skipped_cycles(const WaveRun& wave);
/// Makes them stand for `cycles`, each in its present proportion.
void scale_skips(WaveRun& wave, double cycles);

/// The cycles for which each instruction holds the matrix core: 0 for all but MFMAs.
std::vector<int> matrix_cycles(const isa::Program& program);

/// One MFMA on a matrix core.
struct MatrixSpan {
  Cycle begin = 0, end = 0;
  std::int32_t wave = 0;   ///< index in Run::waves
  std::int32_t issue = 0;  ///< index in that wave's issues
};

struct SimdActivity {
  std::vector<int> waves;          ///< indices in Run::waves
  std::vector<MatrixSpan> matrix;  ///< in order, and disjoint
};

/// The SIMDs that ran any wave, in order of engine, compute unit and number.
std::vector<SimdActivity> simd_activity(const Run& run);

/// For each issue of the wave, the index of the first s_waitcnt that could not pass before it had finished;
/// -1 if there is none, as for every instruction that no counter tracks.
std::vector<std::int32_t> covering_waits(const isa::Program& program, const WaveRun& wave);

/// For each issue, the cycles for which it counted as in flight; 0 if no counter tracks it. Where the run
/// does not say, as in a measured one, this is an upper bound: the time until its covering wait passed, or
/// until so many more had issued that the counter could not have held it too.
std::vector<std::int32_t> flight_cycles(const isa::Program& program, const WaveRun& wave);

}  // namespace wavesim::traces
