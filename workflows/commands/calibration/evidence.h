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
  std::string family;  ///< empty if the row names none
};

struct TracedKernel {
  traces::Run run;
  std::optional<isa::Dim3> workgroup;
};

struct Evidence {
  std::vector<TimedKernel> timed;
  std::vector<TracedKernel> traced;

  /// One for each of Evaluation::errors. A family counts by the square root of its size, so that a large one
  /// does not drown the others. One that is `left_out` counts for nothing.
  std::vector<double> weights(std::size_t errors, const std::string* left_out = nullptr) const;
  /// The named families, sorted.
  std::vector<std::string> families() const;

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

  sim::GpuResult result(std::size_t kernel, const models::Device& device) const {
    return jobs_[kernel]->result(device);
  }

  /// The mean absolute error of where in a trace's loop the time goes.
  std::optional<double> trace_error() const;

 private:
  const Evidence* evidence_;
  std::vector<std::optional<sim::TimedJob>> jobs_;
  std::vector<std::vector<double>> trace_errors_;
};

}  // namespace wavesim::workflows
