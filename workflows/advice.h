#pragma once

#include <optional>
#include <string>

#include "workflows/simulate.h"

namespace wavesim::workflows {

struct Advice {
  std::string change;
  std::string reason;
  std::optional<double> gain;  ///< the share of time that it saves, if the change was simulated
};

struct AdvisedSimulation {
  Simulation simulation;
  std::optional<Advice> advice;
};

/// Simulates, and names the one change most likely to help. For a generated kernel, two promising options are
/// simulated too, and the faster is named if it gains; otherwise the advice is the diagnosis itself.
AdvisedSimulation simulate_with_advice(const InputRequest& request, const SimulateOptions& options = {});

}  // namespace wavesim::workflows
