#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sim/gpu/gpu.h"
#include "traces/profile.h"
#include "traces/thread_trace.h"
#include "workflows/commands/resources.h"
#include "workflows/input/input.h"

namespace wavesim::workflows {

struct SimulateOptions {
  bool exact = false;
  std::optional<int> loop;  ///< in place of the main one; see traces::LoopSummary::number
  bool spans = false;       ///< keeps when each workgroup ran, for `view`
  // For a kernel without a launch:
  std::optional<int> iterations;
  int groups_per_cu = 1;
};

/// The main loop's cycles per iteration when every load is served by one level.
struct MemoryBracket {
  double l2 = 0, hbm = 0;
};

struct Simulation {
  Input input;
  /// For a job with a launch. The main launch's run and spans are moved to the members below.
  std::optional<sim::GpuResult> gpu;
  traces::Run run;  ///< has no program if the job has no launches, as for an empty problem
  std::vector<traces::WorkgroupSpan> spans;
  traces::Profile profile;
  double cycles = 0;  ///< of the whole job, or without a launch, of the waves that ran
  double clock_mhz = 0;
  std::optional<models::Occupancy> occupancy;  ///< thread traces and bare assembly do not tell
  std::optional<Resources> resources;          ///< of the launch that `run` is of; thread traces do not tell
  std::optional<MemoryBracket> bracket;        ///< where global addresses are unknown
  std::optional<traces::ThreadTrace> trace;    ///< the measured run, if that was the input
  std::vector<std::string> assumptions;
  /// With `gpu`: the error measured for the device, and whether it covers this problem.
  std::string accuracy;
};

/// A config, code or a thread trace.
Simulation simulate(const InputRequest& request, const SimulateOptions& options = {});
Simulation simulate(Input input, const SimulateOptions& options = {});

/// The instructions of a steady iteration, or of the first wave if there is no loop.
std::vector<traces::ListedInstruction> listed_steps(const Simulation& simulation);

}  // namespace wavesim::workflows
