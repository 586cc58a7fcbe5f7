#pragma once

#include <string>
#include <vector>

#include "workflows/commands/tune/tune.h"

namespace wavesim::workflows {

/// A tuned problem, and the files that its best configs were written to, if any.
struct SavedTuning {
  Tuning tuning;
  std::vector<std::string> files;
};

/// Says how the best kernel compares with the baseline. Empty if there is no baseline.
std::string verdict_of(const Tuning& tuning);

}  // namespace wavesim::workflows
