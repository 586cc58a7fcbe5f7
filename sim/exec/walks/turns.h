#pragma once

#include <algorithm>
#include <span>

#include "sim/exec/timing/timed_wave.h"

namespace wavesim::sim {

inline std::vector<TimedWave*> waves_of(Workgroup& workgroup) {
  std::vector<TimedWave*> waves(workgroup.waves());
  for (int wave = 0; wave < workgroup.waves(); ++wave) waves[wave] = &workgroup.timed_wave(wave);
  return waves;
}

/// Calls `advance` on the waves until each has ended, or it has returned false for that wave. Waves that run
/// `together` keep to their barriers, so that each finds in the LDS what the others left there.
template <typename Advance>
void take_turns(std::span<TimedWave* const> waves, bool together, Advance&& advance) {
  const auto barriers = [](const TimedWave* wave) {
    return wave->position.ended ? INT64_MAX : wave->position.barriers;
  };
  while (true) {
    TimedWave& wave = **std::ranges::min_element(waves, {}, barriers);
    Position& position = wave.position;
    if (position.ended) return;
    for (const std::int64_t passed = position.barriers;
         !position.ended && (!together || position.barriers == passed);) {
      if (!advance(wave)) position.ended = true;
    }
  }
}

}  // namespace wavesim::sim
