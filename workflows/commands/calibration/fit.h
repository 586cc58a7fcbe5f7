#pragma once

#include <span>
#include <vector>

#include "models/device.h"
#include "workflows/calibrate.h"
#include "workflows/commands/calibration/evidence.h"
#include "workflows/progress.h"

namespace wavesim::workflows {

/// Fits parameters of the device to the evidence, and returns one entry for each.
std::vector<FittedParameter> fit_parameters(const Evidence& evidence, const models::Device& device,
                                            std::span<const models::ParameterValue> settings,
                                            const Progress& progress);

}  // namespace wavesim::workflows
