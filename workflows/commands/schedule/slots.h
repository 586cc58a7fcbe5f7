#pragma once

#include <string>
#include <vector>

#include "workflows/simulate.h"

namespace wavesim::workflows {

/// The gap after one MFMA of the main loop.
struct Slot {
  int number = 0;  ///< of its MFMA, from 0; -1 for what precedes the first
  std::string mfma;
  /// Operations by name, and the derived waits and nops as instructions.
  std::vector<std::string> work;
  double idle_cycles = 0;  ///< of the matrix core, charged to this work or to the next MFMA
  traces::Cause cause = traces::Cause::none;  ///< the cause of most of those cycles
};

struct ScheduleView {
  Simulation simulation;
  std::string policy;        ///< or "order"
  std::vector<Slot> slots;   ///< of one iteration
  std::string saved_config;  ///< with every option and the order stated
};

/// Throws InputError for a config with a `launch`.
ScheduleView show_schedule(const InputRequest& request);

}  // namespace wavesim::workflows
