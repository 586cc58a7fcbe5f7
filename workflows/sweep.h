#pragma once

#include <optional>
#include <string>
#include <vector>

#include "workflows/simulate.h"

namespace wavesim::workflows {

struct SweepPoint {
  std::vector<std::string> values;  ///< one for each key
  std::string fault;                ///< why it has no figures
  double cycles = 0, clock_mhz = 0;
  std::optional<double> time_us, cycles_per_iteration, mfma_utilization;
  std::vector<std::string> warnings;
};

struct Sweep {
  std::vector<std::string> keys;
  std::vector<SweepPoint> points;  ///< every combination, the last key changing fastest
};

/// Simulates the input once for each combination of `axes`, which are written "key.path=a,b,c".
Sweep sweep(const InputRequest& request, const SimulateOptions& options,
            const std::vector<std::string>& axes);

}  // namespace wavesim::workflows
