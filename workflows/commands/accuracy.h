#pragma once

#include <optional>
#include <span>
#include <string>

#include "kernels/problem.h"
#include "models/device.h"
#include "sim/gpu/gpu.h"

namespace wavesim::workflows {

/// What bounds a job's longest launch and how long the job is, in a few broad classes, as in
/// "bandwidth/short".
std::string kind_of(const sim::GpuResult& gpu);

struct RowError {
  std::string kind, family;
  double error = 0;  ///< absolute, as a share
};

double mean_error(std::span<const RowError> rows);

/// Gives the calibration the errors of the rows that were held out, over all, by kind and by family.
void record_errors(models::Calibration& calibration, std::span<const RowError> held_out);

/// Widens the calibrated range so that it holds the problem.
void cover(models::Calibration& calibration, const kernels::Problem& problem);

/// What puts the problem outside the range on which the device was calibrated, if anything does.
std::optional<std::string> outside_calibration(const models::Device& device, const kernels::Problem& problem);

/// How far to trust a predicted time: the error measured for the device, or for the one that it derives
/// from, and whether that covers the problem. Given the prediction, it is the error of launches of its kind.
std::string accuracy_note(const models::Device& device, const std::optional<kernels::Problem>& problem,
                          const sim::GpuResult* gpu = nullptr);

}  // namespace wavesim::workflows
