#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "sim/gpu/gpu.h"
#include "traces/profile.h"
#include "workflows/commands/resources.h"
#include "workflows/input/input.h"

namespace wavesim::workflows {

struct SimulateOptions {
  bool exact = false;
  std::optional<int> loop;  ///< the loop to report in place of the main one; see traces::LoopSummary::number
  bool spans = false;       ///< keeps when each workgroup ran, for `view`
  // For a kernel without a launch:
  std::optional<int> iterations;
  int groups_per_cu = 1;
};

/// The main loop's cycles per iteration when every load is served by one level.
struct MemoryBracket {
  double l2 = 0, hbm = 0;
};

/// A job with a launch, run on the whole GPU. The main launch's `run` is moved to the Simulation.
struct GpuRun : sim::GpuResult {
  std::string accuracy;  ///< states the error measured for the device, and whether it covers this problem
};

/// Code without a launch, run on one compute unit.
struct ComputeUnitRun {
  std::optional<models::Occupancy> occupancy;  ///< absent for assembly without a kernel descriptor
  std::optional<MemoryBracket> bracket;        ///< present if a loop accesses global memory
};

/// The waves of a thread trace, replayed along their measured paths.
struct TraceReplay {};

struct Simulation {
  Input input;
  std::variant<TraceReplay, ComputeUnitRun, GpuRun> mode;
  traces::Run run;  ///< has no program if the job has no launches, as for an empty problem
  traces::Profile profile;
  double cycles = 0;  ///< of the whole job, or without a launch, of the waves that ran
  double clock_mhz = 0;
  std::vector<std::string> assumptions;

  /// Null unless the job ran on the whole GPU.
  const GpuRun* gpu() const { return std::get_if<GpuRun>(&mode); }
  /// The longest launch, which `run` and `profile` describe. Null unless a launch ran on the whole GPU.
  const sim::LaunchResult* main_launch() const;

  // These describe the kernel of `run`, as far as its input tells. A thread trace tells none of them.
  std::optional<models::Occupancy> occupancy() const;
  std::optional<Resources> resources() const;
  std::optional<MemoryBracket> bracket() const;
};

/// Simulates a config, code or a thread trace.
Simulation simulate(const InputRequest& request, const SimulateOptions& options = {});
Simulation simulate(Input input, const SimulateOptions& options = {});

/// The instructions of a steady iteration, or of the first wave if there is no loop.
std::vector<traces::ListedInstruction> listed_steps(const Simulation& simulation);

}  // namespace wavesim::workflows
