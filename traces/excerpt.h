#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "traces/run.h"

namespace wavesim::traces {

/// The start of a run, as far as an export has room for it.
struct Excerpt {
  struct Wave {
    Cycle origin = 0;  ///< when the first wave of its engine began
    int issues = 0;    ///< how many are kept
  };

  std::vector<Wave> waves;  ///< as in the run
  std::string cut;          ///< a sentence on what was left out; empty if nothing was
};

/// Stops all waves at one time, the latest that keeps at most `limit` issues.
Excerpt excerpt(const Run& run, std::int64_t limit);

}  // namespace wavesim::traces
