#include "workflows/commands/accuracy.h"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

namespace wavesim::workflows {

void cover(models::Calibration& calibration, const kernels::Problem& problem) {
  const auto [kind, dimensions] = kernels::extent(problem);
  if (std::ranges::count(calibration.kinds, kind) == 0) calibration.kinds.push_back(kind);
  for (const auto& [name, size] : dimensions) {
    const auto value = static_cast<double>(size);
    const auto range = std::ranges::find(calibration.ranges, name, &models::Calibration::Range::name);
    if (range == calibration.ranges.end()) {
      calibration.ranges.push_back({name, value, value});
    } else {
      *range = {name, std::min(range->least, value), std::max(range->most, value)};
    }
  }
}

std::optional<std::string> outside_calibration(const models::Device& device,
                                               const kernels::Problem& problem) {
  const models::Calibration& calibration = device.calibration();
  const auto [kind, dimensions] = kernels::extent(problem);
  if (std::ranges::count(calibration.kinds, kind) == 0) return fmt::format("no {} was measured", kind);
  for (const auto& [name, size] : dimensions) {
    const auto range = std::ranges::find(calibration.ranges, name, &models::Calibration::Range::name);
    const auto value = static_cast<double>(size);
    if (range != calibration.ranges.end() && (value < range->least || value > range->most)) {
      return fmt::format("{} was measured from {} to {}", name, range->least, range->most);
    }
  }
  return std::nullopt;
}

std::string accuracy_note(const models::Device& device, const std::optional<kernels::Problem>& problem) {
  const models::Calibration& calibration = device.calibration();
  if (calibration.device.empty())
    return fmt::format("{} is not calibrated, so its error is unknown", device.name());
  std::string note = calibration.error_percent
                         ? fmt::format("mean error {:.1f}% on {} measured {} kernels left out of the fit",
                                       *calibration.error_percent, calibration.rows, calibration.device)
                         : "calibrated on too few kernels to measure an error";
  if (calibration.device != device.name())
    note = fmt::format("{} is derived from {}: {}", device.name(), calibration.device, note);
  if (!problem) return note + "; this kernel is not among their kinds";
  const std::optional<std::string> outside = outside_calibration(device, *problem);
  return outside ? fmt::format("{}; this problem is outside the calibrated range, as {}", note, *outside)
                 : note;
}

}  // namespace wavesim::workflows
