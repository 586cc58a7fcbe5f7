#pragma once

#include <string>

#include "traces/run.h"

namespace wavesim::traces {

/// The run as Chrome trace JSON, for ui.perfetto.dev. One cycle is shown as one microsecond.
std::string to_perfetto(const Run& run);

}  // namespace wavesim::traces
