#pragma once

#include <functional>
#include <span>
#include <vector>

namespace wavesim::workflows {

/// Residuals at a point, in standard deviations. Their number is the same at every point.
using Residuals = std::function<std::vector<double>(std::span<const double>)>;

/// The point near `start` with the least sum of squared residuals.
std::vector<double> least_squares(const Residuals& residuals, std::span<const double> start);

/// The standard error of each coordinate of such a point, when all are free.
std::vector<double> standard_errors(const Residuals& residuals, std::span<const double> point);

}  // namespace wavesim::workflows
