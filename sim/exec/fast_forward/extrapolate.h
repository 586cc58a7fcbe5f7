#pragma once

// Skips loop iterations in closed form. If two iterations add the same amounts to the registers as the two
// before, and every instruction in them is either linear or sees the same inputs each time, then they keep
// doing so until a comparison or a carry comes out differently. When that happens follows from the slopes.

#include <cstdint>

#include "sim/exec/state/wave.h"

namespace wavesim::sim {

/// Advances a wave that stands at the header of an innermost loop by as many iterations as are sure to
/// repeat, less two, at most `most`, and without going past `last_barrier`. Returns how many; at zero, the
/// wave is left anywhere.
std::int64_t extrapolate_iterations(Wave& wave, const FastForwardCode& code, std::int64_t last_barrier,
                                    std::int64_t most);

}  // namespace wavesim::sim
