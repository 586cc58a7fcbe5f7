#include "workflows/commands/calibration/evidence.h"

#include <cmath>

#include "support/parallel.h"
#include "workflows/compare_trace.h"

namespace wavesim::workflows {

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
  for (std::size_t index = 0; index < jobs_.size(); ++index) {
    const TimedKernel& measured = evidence_->timed[index];
    const sim::GpuResult result = jobs_[index]->result(device);
    errors[index] = result.time_us / measured.time_us - 1;
    if (measured.clock_mhz) {
      errors.push_back(result.launches[result.main_launch()].sustainable_mhz / *measured.clock_mhz - 1);
    }
  }
  for (const std::vector<double>& trace : trace_errors_)
    errors.insert(errors.end(), trace.begin(), trace.end());
  return errors;
}

std::optional<double> Evaluation::time_error(const models::Device& device) const {
  if (jobs_.empty()) return std::nullopt;
  const std::vector<double> all = errors(device);
  double sum = 0;
  for (const double error : std::span(all).first(jobs_.size())) sum += std::abs(error);
  return sum / static_cast<double>(jobs_.size());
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
