#include "workflows/commands/calibration/validation.h"

#include <cmath>

namespace wavesim::workflows {

namespace {

struct Errors {
  Errors(const Evidence& evidence, const models::Device& device) {
    const Evaluation evaluation(evidence, device);
    for (std::size_t index = 0; index < evidence.timed.size(); ++index) {
      const sim::GpuResult gpu = evaluation.result(index, device);
      const TimedKernel& kernel = evidence.timed[index];
      rows.push_back({kind_of(gpu), kernel.family, std::abs(gpu.time_us / kernel.time_us - 1)});
    }
    traces = evaluation.trace_error();
  }

  std::vector<RowError> rows;
  std::optional<double> traces;
};

std::optional<ErrorChange> change_of(std::span<const RowError> before, std::span<const RowError> after) {
  if (after.empty()) return std::nullopt;
  return ErrorChange{static_cast<int>(after.size()), mean_error(before), mean_error(after)};
}

std::optional<ErrorChange> trace_change(const Evidence& evidence, const Errors& before, const Errors& after) {
  if (!before.traces || !after.traces) return std::nullopt;
  return ErrorChange{static_cast<int>(evidence.traced.size()), *before.traces, *after.traces};
}

}  // namespace

std::vector<RowError> validate(const Evidence& fitted, const Evidence& held_out, const models::Device& before,
                               std::span<const models::Device> without_family, CalibrationResult& result) {
  const Errors seen_before(fitted, before), seen(fitted, result.device);
  Errors unseen_before(held_out, before), unseen(held_out, result.device);
  const std::vector<std::string> families = fitted.families();
  for (std::size_t family = 0; family < families.size(); ++family) {
    Evidence members;
    std::vector<RowError> when_fitted;
    for (std::size_t index = 0; index < fitted.timed.size(); ++index) {
      if (fitted.timed[index].family != families[family]) continue;
      members.timed.push_back(fitted.timed[index]);
      when_fitted.push_back(seen.rows[index]);
      unseen_before.rows.push_back(seen_before.rows[index]);
    }
    const Errors when_held_out(members, without_family[family]);
    unseen.rows.insert(unseen.rows.end(), when_held_out.rows.begin(), when_held_out.rows.end());
    result.families.push_back({families[family], static_cast<int>(when_fitted.size()),
                               mean_error(when_fitted), mean_error(when_held_out.rows)});
  }
  result.rows = {change_of(seen_before.rows, seen.rows), change_of(unseen_before.rows, unseen.rows)};
  result.traces = {trace_change(fitted, seen_before, seen), trace_change(held_out, unseen_before, unseen)};
  return std::move(unseen.rows);
}

}  // namespace wavesim::workflows
