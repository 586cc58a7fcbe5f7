#include "workflows/commands/calibration/least_squares.h"

#include <ceres/tiny_solver.h>

namespace wavesim::workflows {

namespace {

constexpr double kDifferenceStep = 2e-3;

Eigen::VectorXd vector_of(std::span<const double> values) {
  return Eigen::Map<const Eigen::VectorXd>(values.data(), std::ssize(values));
}

Eigen::MatrixXd jacobian_of(const Residuals& residuals, std::span<const double> point,
                            const Eigen::VectorXd& there) {
  Eigen::MatrixXd jacobian(there.size(), point.size());
  for (Eigen::Index column = 0; column < jacobian.cols(); ++column) {
    std::vector<double> moved(point.begin(), point.end());
    moved[column] += kDifferenceStep;
    jacobian.col(column) = (vector_of(residuals(moved)) - there) / kDifferenceStep;
  }
  return jacobian;
}

/// In the form, and with the names, that Ceres asks for.
struct Problem {
  // NOLINTBEGIN(readability-identifier-naming)
  using Scalar = double;
  enum : std::int8_t { NUM_RESIDUALS = Eigen::Dynamic, NUM_PARAMETERS = Eigen::Dynamic };
  int NumResiduals() const { return rows; }
  int NumParameters() const { return columns; }
  // NOLINTEND(readability-identifier-naming)

  bool operator()(const double* point, double* values, double* jacobian) const {
    const std::span<const double> at(point, columns);
    const Eigen::VectorXd there = vector_of(residuals(at));
    Eigen::VectorXd::Map(values, rows) = there;
    if (jacobian != nullptr)
      Eigen::MatrixXd::Map(jacobian, rows, columns) = jacobian_of(residuals, at, there);
    return true;
  }

  const Residuals& residuals;
  int rows, columns;
};

}  // namespace

std::vector<double> least_squares(const Residuals& residuals, std::span<const double> start) {
  const Problem problem{residuals, static_cast<int>(residuals(start).size()), static_cast<int>(start.size())};
  ceres::TinySolver<Problem> solver;
  solver.options.max_num_iterations = 25;
  solver.options.function_tolerance = 0.05;
  solver.options.initial_trust_region_radius = 100;
  Eigen::VectorXd point = vector_of(start);
  solver.Solve(problem, &point);
  return {point.begin(), point.end()};
}

std::vector<double> standard_errors(const Residuals& residuals, std::span<const double> point) {
  const Eigen::MatrixXd jacobian = jacobian_of(residuals, point, vector_of(residuals(point)));
  const Eigen::MatrixXd information = jacobian.transpose() * jacobian;
  const Eigen::MatrixXd covariance =
      information.ldlt().solve(Eigen::MatrixXd::Identity(information.rows(), information.cols()));
  const Eigen::VectorXd errors = covariance.diagonal().cwiseSqrt();
  return {errors.begin(), errors.end()};
}

}  // namespace wavesim::workflows
