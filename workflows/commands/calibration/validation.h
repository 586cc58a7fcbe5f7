#pragma once

// Measures a fit's errors, above all on rows that it did not see.

#include <vector>

#include "workflows/calibrate.h"
#include "workflows/commands/accuracy.h"
#include "workflows/commands/calibration/fit.h"

namespace wavesim::workflows {

/// Fills in the errors of `result`, whose device is the fitted one, and returns those of the rows that were
/// held out: the ones of `held_out`, and each family of `fitted` on its device of `without_family`.
std::vector<RowError> validate(const Evidence& fitted, const Evidence& held_out, const models::Device& before,
                               std::span<const models::Device> without_family, CalibrationResult& result);

}  // namespace wavesim::workflows
