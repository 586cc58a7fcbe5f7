#include "workflows/commands/calibration/evidence.h"

#include <cmath>
#include <map>
#include <set>

#include "support/parallel.h"
#include "workflows/compare_trace.h"

namespace wavesim::workflows {

std::vector<double> Evidence::weights(std::size_t errors, const std::string* left_out) const {
  std::map<std::string, double> sizes;
  for (const TimedKernel& kernel : timed) ++sizes[kernel.family];
  double sum = 0;
  for (const auto& [family, size] : sizes) sum += std::sqrt(size);
  const auto weight = [&](const TimedKernel& kernel) {
    if (left_out != nullptr && kernel.family == *left_out) return 0.0;
    return static_cast<double>(timed.size()) / sum / std::sqrt(sizes[kernel.family]);
  };
  std::vector<double> all;
  all.reserve(errors);
  for (const TimedKernel& kernel : timed) all.push_back(weight(kernel));
  for (const TimedKernel& kernel : timed) {
    if (kernel.clock_mhz) all.push_back(weight(kernel));
  }
  all.resize(errors, 1);
  return all;
}

std::vector<std::string> Evidence::families() const {
  std::set<std::string> names;
  for (const TimedKernel& kernel : timed) names.insert(kernel.family);
  names.erase("");
  return {names.begin(), names.end()};
}

Evaluation::Evaluation(const Evidence& evidence, const models::Device& device, const Evaluation* near)
    : evidence_(&evidence), jobs_(evidence.timed.size()), trace_errors_(evidence.traced.size()) {
  parallel_for(jobs_.size(), [&](std::size_t index) {
    jobs_[index] = evidence.timed[index].job.time(device, near != nullptr ? &*near->jobs_[index] : nullptr);
  });
  parallel_for(trace_errors_.size(), [&](std::size_t index) {
    const TracedKernel& traced = evidence.traced[index];
    trace_errors_[index] = trace_residuals(compare_trace(traced.run, device, traced.workgroup));
  });
}

std::vector<double> Evaluation::errors(const models::Device& device) const {
  std::vector<double> errors(jobs_.size());
  std::vector<double> clocks(jobs_.size());
  parallel_for(jobs_.size(), [&](std::size_t index) {
    const sim::GpuResult gpu = result(index, device);
    errors[index] = gpu.time_us / evidence_->timed[index].time_us - 1;
    clocks[index] = gpu.launches[gpu.main_launch()].sustainable_mhz;
  });
  for (std::size_t index = 0; index < jobs_.size(); ++index) {
    if (const auto measured = evidence_->timed[index].clock_mhz)
      errors.push_back(clocks[index] / *measured - 1);
  }
  for (const std::vector<double>& trace : trace_errors_)
    errors.insert(errors.end(), trace.begin(), trace.end());
  return errors;
}

std::optional<double> Evaluation::trace_error() const {
  if (trace_errors_.empty()) return std::nullopt;
  double sum = 0;
  for (const std::vector<double>& trace : trace_errors_) {
    for (const double error : trace) sum += std::abs(error);
  }
  return sum / static_cast<double>(trace_errors_.size());
}

}  // namespace wavesim::workflows
