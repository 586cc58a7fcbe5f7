// Simulating is costly, and its cycles move in small steps. So each round simulates once per parameter, a
// good way off, and takes the errors to follow that slope. The solver then works on this cheap stand-in, in
// which power and launch costs stay exact. Coordinates are logarithms of a value over its starting value.

#include "workflows/commands/calibration/fit.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "workflows/commands/calibration/least_squares.h"

namespace wavesim::workflows {

namespace {

constexpr int kRounds = 2, kStepsPerRound = 4;
/// The first slopes look further, to notice a limit that does not bind yet.
constexpr double kFirstSlopeStep = 0.3, kSlopeStep = 0.2;
/// How far a starting value is trusted, and how far one step may go before the slopes are doubted.
constexpr double kPriorSpread = 0.5, kStepSpread = 0.1;
/// Errors beyond this count by their size, not by its square, so that odd rows do not steer the fit.
constexpr double kOutlier = 0.04;
constexpr double kLeastNoise = 0.005;
/// A parameter is determined if 5% is three standard errors.
constexpr double kDetermined = 0.05 / 3;

double softened(double error) {
  return std::copysign(kOutlier * std::sqrt(2 * (std::hypot(1.0, error / kOutlier) - 1)), error);
}

double sum_of_squares(std::span<const double> values) {
  return std::inner_product(values.begin(), values.end(), values.begin(), 0.0);
}

struct Variable {
  models::ParameterValue setting;
  bool changes_cycles = false;
  std::vector<double> slopes;  ///< of the errors, if it changes cycles and any error with them

  double origin() const { return setting.value > 0 ? setting.value : setting.parameter.most / 100; }
  /// It nears a bound smoothly, since the solver would stall at a corner.
  double bounded(double coordinate) const {
    constexpr double kSharpness = 24;
    const auto& [path, unit, least, most] = setting.parameter;
    const auto excess = [](double distance) {
      return std::log1p(std::exp(std::min(kSharpness * distance, 700.0))) / kSharpness;
    };
    const auto smooth = [&](double at) {
      return at - excess(at - std::log(most / origin())) +
             (least > 0 ? excess(std::log(least / origin()) - at) : 0);
    };
    return std::clamp(origin() * std::exp(smooth(coordinate) - smooth(0)), least, most);
  }
  double value(double coordinate) const {
    return setting.whole ? std::round(bounded(coordinate)) : bounded(coordinate);
  }
  double coordinate(double value) const { return std::log(std::max(value / origin(), 1e-9)); }
};

class Fit {
 public:
  Fit(const Evidence& evidence, const models::Device& device,
      std::span<const models::ParameterValue> settings)
      : evidence_(evidence), start_(device), point_(settings.size()), trial_(evidence, device) {
    for (const models::ParameterValue& setting : settings)
      variables_.push_back({setting, sim::changes_cycles(setting.parameter)});
    weights_ = evidence.weights(trial_.errors(device).size());
    measure_noise();
  }

  /// Parameters that moved nothing in one round are not tried in the next.
  void measure_slopes(bool first, const Progress& progress) {
    const models::Device here = device_at(point_);
    const std::vector<double> errors = trial_.errors(here);
    for (std::size_t index = 0; index < variables_.size(); ++index) {
      Variable& variable = variables_[index];
      if (!variable.changes_cycles || (!first && variable.slopes.empty())) continue;
      progress(variable.setting.parameter.path);
      const double from = variable.value(point_[index]), to = neighbour(variable, from, first);
      const models::Device there = here.with(variable.setting.parameter.path, to, "");
      variable.slopes = Evaluation(evidence_, there, &trial_).errors(there);
      const double distance = variable.coordinate(to) - variable.coordinate(from);
      for (std::size_t row = 0; row < errors.size(); ++row)
        variable.slopes[row] = (variable.slopes[row] - errors[row]) / distance;
      if (sum_of_squares(variable.slopes) == 0) variable.slopes.clear();
    }
  }

  /// Tries the stand-in's best point, and goes there if the simulation agrees that it is better.
  void step() {
    const std::vector<double> point = least_squares(stand_in(step_spread_, weights_), point_);
    const models::Device device = device_at(point);
    Evaluation evaluation(evidence_, device);
    if (sum_of_squares(residuals(evaluation.errors(device), weights_, point)) >=
        sum_of_squares(stand_in(HUGE_VAL, weights_)(point_))) {
      step_spread_ /= 2;
      return;
    }
    point_ = point;
    trial_ = std::move(evaluation);
    known_errors_.clear();
    step_spread_ = std::min(2 * step_spread_, kStepSpread);
    measure_noise();
  }

  double noise() const { return noise_; }

  std::vector<FittedParameter> result() const {
    const std::vector<double> errors = standard_errors(stand_in(HUGE_VAL, weights_), point_);
    std::vector<FittedParameter> fitted;
    for (std::size_t index = 0; index < variables_.size(); ++index) {
      const Variable& variable = variables_[index];
      const bool informed = errors[index] < 0.9 * kPriorSpread || std::abs(point_[index]) > kPriorSpread / 10;
      fitted.push_back({variable.setting, informed ? variable.value(point_[index]) : variable.setting.value,
                        errors[index], errors[index] < kDetermined});
    }
    return fitted;
  }

  models::Device without(const std::string& family) const {
    const std::vector<double> weights = evidence_.weights(weights_.size(), &family);
    return device_at(least_squares(stand_in(HUGE_VAL, weights), point_));
  }

 private:
  /// At first towards the slower side, and later back towards the start. Cycles of the core move by whole
  /// slots.
  double neighbour(const Variable& variable, double from, bool first) const {
    const models::Parameter& parameter = variable.setting.parameter;
    double step = std::max(from, variable.origin() / 10) * (first ? kFirstSlopeStep : kSlopeStep);
    if (variable.setting.whole) step = std::max(std::round(step), parameter.unit == "cycles" ? 4.0 : 1.0);
    const bool up = from - step <= parameter.least ||
                    (from + step <= parameter.most &&
                     (first ? !parameter.unit.ends_with("/s") && !parameter.unit.starts_with("bytes")
                            : from < variable.origin()));
    return std::min(up ? from + step : from - step, parameter.most);
  }

  models::Device device_at(std::span<const double> point) const {
    std::vector<models::Change> changes;
    for (std::size_t index = 0; index < variables_.size(); ++index) {
      const Variable& variable = variables_[index];
      changes.push_back({variable.setting.parameter.path,
                         point[index] == 0 ? variable.setting.value : variable.value(point[index])});
    }
    return start_.with(changes);
  }

  std::vector<double> residuals(std::vector<double> errors, std::span<const double> weights,
                                std::span<const double> point) const {
    for (std::size_t row = 0; row < errors.size(); ++row)
      errors[row] = softened(errors[row]) * std::sqrt(weights[row]) / noise_;
    for (const double coordinate : point) errors.push_back(coordinate / kPriorSpread);
    return errors;
  }

  /// The errors of the trial, with other values of the parameters that do not change cycles. The solver asks
  /// for the same ones again and again.
  const std::vector<double>& exact_errors(const std::vector<double>& point) const {
    constexpr std::size_t kRemembered = 64;
    if (known_errors_.size() > kRemembered) known_errors_.clear();
    std::vector<double>& errors = known_errors_[point];
    if (errors.empty()) errors = trial_.errors(device_at(point));
    return errors;
  }

  /// `weights` must outlive the result.
  Residuals stand_in(double step_spread, std::span<const double> weights) const {
    return [this, step_spread, weights](std::span<const double> point) {
      std::vector<double> exact_part(point.begin(), point.end()), moves;
      for (std::size_t index = 0; index < variables_.size(); ++index) {
        const Variable& variable = variables_[index];
        if (variable.changes_cycles) exact_part[index] = point_[index];
        moves.push_back(variable.coordinate(variable.bounded(point[index])) -
                        variable.coordinate(variable.bounded(point_[index])));
      }
      std::vector<double> errors = exact_errors(exact_part);
      for (std::size_t index = 0; index < variables_.size(); ++index) {
        const std::vector<double>& slopes = variables_[index].slopes;
        for (std::size_t row = 0; row < slopes.size(); ++row) errors[row] += slopes[row] * moves[index];
      }
      std::vector<double> all = residuals(std::move(errors), weights, point);
      for (std::size_t index = 0; index < variables_.size(); ++index) {
        all.push_back(variables_[index].changes_cycles ? (point[index] - point_[index]) / step_spread : 0);
      }
      return all;
    };
  }

  void measure_noise() {
    std::vector<double> errors = trial_.errors(device_at(point_));
    std::ranges::transform(errors, errors.begin(), softened);
    // With few rows the fit can match them all, which says little of the noise.
    const double freedom = std::max(std::ssize(errors) - std::ssize(variables_) / 2, std::ptrdiff_t{1});
    noise_ = std::max(std::sqrt(sum_of_squares(errors) / freedom), kLeastNoise);
  }

  const Evidence& evidence_;
  models::Device start_;
  std::vector<Variable> variables_;
  std::vector<double> point_;
  Evaluation trial_;  ///< at `point_`
  std::vector<double> weights_;
  mutable std::map<std::vector<double>, std::vector<double>> known_errors_;
  double noise_ = 1, step_spread_ = kStepSpread;
};

}  // namespace

FitResult fit_parameters(const Evidence& evidence, const models::Device& device,
                         std::span<const models::ParameterValue> settings, const Progress& progress) {
  Fit fit(evidence, device, settings);
  for (int round = 1; round <= kRounds; ++round) {
    const auto say = [&](std::string_view what) {
      if (progress)
        progress(fmt::format("round {} of {}, scatter {:.1f}%: {}", round, kRounds, 100 * fit.noise(), what));
    };
    fit.measure_slopes(round == 1, say);
    for (int step = 0; step < kStepsPerRound; ++step) {
      say("solving");
      fit.step();
    }
  }
  FitResult result{fit.result()};
  for (const std::string& family : evidence.families()) {
    if (progress) progress("fitting without " + family);
    result.without_family.push_back(fit.without(family));
  }
  return result;
}

}  // namespace wavesim::workflows
