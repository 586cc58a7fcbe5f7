#pragma once

#include <cstdint>

#include "sim/exec/timing/timed_wave.h"

namespace wavesim::sim {

/// For how many of its next `count` iterations of a loop a wave goes on much as it does now: touching as many
/// sectors or, if the loop holds others, running as many instructions. The loop must have more. The wave is
/// left as it was.
std::int64_t steady_iterations(TimedWave& wave, int loop, std::int64_t count);

}  // namespace wavesim::sim
