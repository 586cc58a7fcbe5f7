#pragma once

#include <optional>
#include <vector>

#include "models/device.h"
#include "traces/run.h"
#include "workflows/input/input.h"

namespace wavesim::workflows {

/// One instruction's gap, which is the time from its wave's previous issue to its own.
struct GapComparison {
  int instruction = 0;
  double executions = 0;               ///< per iteration in a loop, else per wave
  double measured = 0, simulated = 0;  ///< mean cycles of one execution
  traces::Cause cause{};               ///< that took most of the simulated gap
  /// Vector memory, waits for it, and barriers: a trace has no addresses from which to predict these.
  bool depends_on_memory = false;

  double difference() const { return executions * (simulated - measured); }
};

/// A loop, or all code outside loops.
struct GapComparisons {
  std::vector<GapComparison> instructions;  ///< largest difference first; those that depend on memory last
  /// The sum of the absolute differences over the sum of the measured gaps, without what depends on memory.
  double misplaced = 0;
};

/// A wave's first and last iterations are left out. Cycles are medians per iteration.
struct LoopComparison {
  int number = 0;  ///< as in traces::LoopSummary
  int header = 0;
  double share = 0;  ///< of the measured time
  int iterations = 0;
  int stall_free_iterations = 0;  ///< in which no wave of the compute unit stalled long on memory
  double simulated_cycles = 0, measured_cycles = 0;
  std::optional<double> stall_free_cycles;  ///< the measured median of those iterations
  std::optional<double> waiting_cycles;     ///< the measured median of the others
  /// Simulated over stall-free cycles, minus one. It is absent if too few iterations were free of stalls.
  std::optional<double> error;
  GapComparisons gaps;  ///< of all iterations
};

struct TraceComparison {
  std::string device;
  traces::Run simulated;
  double measured_wave_cycles = 0, simulated_wave_cycles = 0;  ///< from start to end, as means over waves
  std::vector<LoopComparison> loops;                           ///< most measured time first
  GapComparisons outside_loops;

  /// The longest loop's, or for a trace without loops those of all its code.
  const GapComparisons& main_gaps() const { return loops.empty() ? outside_loops : loops.front().gaps; }
};

/// Replays a measured run and sets the result beside it.
TraceComparison compare_trace(const traces::Run& measured, const models::Device& device,
                              std::optional<isa::Dim3> workgroup = std::nullopt);
/// The same for a thread-trace folder.
TraceComparison compare_trace(const InputRequest& request);

/// What a fit should bring to zero, as shares of the time: the longest loop's error, if it has one, and the
/// difference at each of the `main_gaps` that does not depend on memory. Their number and order depend on the
/// measured run alone.
std::vector<double> trace_residuals(const TraceComparison& comparison);

}  // namespace wavesim::workflows
