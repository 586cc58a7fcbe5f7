#pragma once

#include <string>

#include "traces/profile.h"

namespace wavesim::viewer {

/// One steady iteration of the main loop on one SIMD, in lines of at most `width` characters: a row for the
/// matrix core, one for each wave, a ruler and a key. Empty for a run without a loop.
std::string terminal_timeline(const traces::Run& run, const traces::Profile& profile, int width = 100);

}  // namespace wavesim::viewer
