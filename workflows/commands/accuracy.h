#pragma once

#include <optional>
#include <string>

#include "models/device.h"
#include "kernels/problem.h"

namespace wavesim::workflows {

/// Widens the calibrated range so that it holds the problem.
void cover(models::Calibration& calibration, const traces::Problem& problem);

/// What puts the problem outside the range on which the device was calibrated, if anything does.
std::optional<std::string> outside_calibration(const models::Device& device, const traces::Problem& problem);

/// How far to trust a predicted time: the error measured for the device, or for the one that it derives
/// from, and whether that covers the problem.
std::string accuracy_note(const models::Device& device, const std::optional<traces::Problem>& problem);

}  // namespace wavesim::workflows
