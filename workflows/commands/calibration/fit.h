#pragma once

#include <span>
#include <vector>

#include "models/device.h"
#include "workflows/calibrate.h"
#include "workflows/commands/calibration/evidence.h"
#include "workflows/progress.h"

namespace wavesim::workflows {

struct FitResult {
  std::vector<FittedParameter> parameters;
  /// For each of Evidence::families, the device that fits the other rows best, going by the last slopes.
  std::vector<models::Device> without_family;
};

/// Fits parameters of the device to the evidence, and returns one entry for each.
FitResult fit_parameters(const Evidence& evidence, const models::Device& device,
                         std::span<const models::ParameterValue> settings, const Progress& progress);

}  // namespace wavesim::workflows
