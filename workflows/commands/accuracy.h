#pragma once

#include <optional>
#include <string>

#include "kernels/problem.h"
#include "models/device.h"

namespace wavesim::workflows {

/// Widens the calibrated range so that it holds the problem.
void cover(models::Calibration& calibration, const kernels::Problem& problem);

/// What puts the problem outside the range on which the device was calibrated, if anything does.
std::optional<std::string> outside_calibration(const models::Device& device, const kernels::Problem& problem);

/// How far to trust a predicted time: the error measured for the device, or for the one that it derives
/// from, and whether that covers the problem.
std::string accuracy_note(const models::Device& device, const std::optional<kernels::Problem>& problem);

}  // namespace wavesim::workflows
