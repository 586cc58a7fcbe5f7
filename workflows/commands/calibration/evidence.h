#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "isa/launch.h"
#include "models/device.h"
#include "sim/gpu/gpu.h"
#include "traces/run.h"

namespace wavesim::workflows {

/// A kernel's measured time, and its clock if that was free to follow the load.
struct TimedKernel {
  sim::SurveyedJob job;
  double time_us = 0;
  std::optional<double> clock_mhz;
};

struct TracedKernel {
  traces::Run run;
  std::optional<isa::Dim3> workgroup;
};

struct Evidence {
  std::vector<TimedKernel> timed;
  std::vector<TracedKernel> traced;

  bool empty() const { return timed.empty() && traced.empty(); }
};

/// The evidence, simulated on one device.
class Evaluation {
 public:
  /// With `near`, a evaluation of a similar device, kernels run once at that evaluation's clocks.
  Evaluation(const Evidence& evidence, const models::Device& device, const Evaluation* near = nullptr);

  /// Relative errors, those of the times first. The device may differ from the simulated one in parameters
  /// that do not change cycles.
  std::vector<double> errors(const models::Device& device) const;

  /// Mean absolute errors: of the times, and of where in a trace's loop the time goes.
  std::optional<double> time_error(const models::Device& device) const;
  std::optional<double> trace_error() const;

 private:
  const Evidence* evidence_;
  std::vector<std::optional<sim::TimedJob>> jobs_;
  std::vector<std::vector<double>> trace_errors_;
};

}  // namespace wavesim::workflows
