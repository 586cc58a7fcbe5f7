#include "workflows/compare.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
// Boost 1.74 needs <cmath> first.
#include <boost/math/statistics/bivariate_statistics.hpp>
#include <boost/math/statistics/univariate_statistics.hpp>

#include "support/error.h"

namespace wavesim::workflows {

namespace {

namespace statistics = boost::math::statistics;

std::vector<double> ranks(std::span<const double> values) {
  std::vector<double> sorted(values.begin(), values.end());
  std::ranges::sort(sorted);
  std::vector<double> result;
  for (const double value : values) {
    const auto ties = std::ranges::equal_range(sorted, value);
    result.push_back(static_cast<double>((ties.begin() - sorted.begin()) + (ties.end() - sorted.begin())));
  }
  return result;
}

/// The part of the model on which the row's time depends most.
std::string likely_cause(const sim::GpuResult& gpu, std::span<const std::string> approximations) {
  if (gpu.launches.empty() || gpu.launch_us + gpu.timer_us > gpu.time_us / 2) {
    return "launch and timer cost, which is most of the time";
  }
  const sim::LaunchResult& launch = gpu.launches[gpu.main_launch()];
  std::string cause = fmt::format("the model of its bound: {}", name(launch.bound));
  if (launch.power_limited)
    cause = fmt::format("the clock, which the power limit sets at {:.0f} MHz", launch.clock_mhz);
  return approximations.empty() ? cause
                                : fmt::format("{}; or an approximation: {}", cause, approximations[0]);
}

std::optional<double> correlation_of(const std::vector<const ComparedRow*>& rows) {
  std::vector<double> measured;
  std::vector<double> simulated;
  for (const ComparedRow* row : rows) {
    measured.push_back(row->measured_us);
    simulated.push_back(row->simulated_us);
  }
  return rank_correlation(measured, simulated);
}

void summarise(Comparison& comparison) {
  std::vector<double> errors;
  std::vector<double> logs;
  std::vector<double> clock_errors;
  std::vector<const ComparedRow*> all;
  std::map<std::array<std::string, 3>, std::vector<const ComparedRow*>> by_problem;
  std::map<std::pair<std::string, std::string>, std::vector<double>> by_family;
  for (const ComparedRow& row : comparison.rows) {
    errors.push_back(std::abs(row.error));
    if (row.simulated_us > 0) logs.push_back(std::log1p(row.error));
    if (row.clock_error) clock_errors.push_back(std::abs(*row.clock_error));
    all.push_back(&row);
    const Case& entry = comparison.cases.rows[row.index];
    if (!entry.row.family.empty())
      by_family[{entry.row.family, entry.config->device.name()}].push_back(errors.back());
    if (!entry.config->problem) continue;
    by_problem[{entry.config->device.name(), entry.row.source, describe(*entry.config->problem)}].push_back(
        &row);
  }
  for (const auto& [key, own] : by_family)
    comparison.families.push_back(
        {key.first, key.second, static_cast<int>(own.size()), statistics::mean(own)});
  if (errors.empty()) return;
  comparison.mean_error = statistics::mean(errors);
  comparison.median_error = statistics::median(errors);
  if (!logs.empty()) comparison.bias = std::expm1(statistics::mean(logs));
  if (!clock_errors.empty()) comparison.mean_clock_error = statistics::mean(clock_errors);
  comparison.rank_correlation = correlation_of(all);
  std::vector<double> within;
  for (const auto& [problem, rows] : by_problem) {
    if (rows.size() >= kKernelsToRank) within.push_back(correlation_of(rows).value_or(0));
  }
  if (!within.empty()) comparison.rank_correlation_within_problems = statistics::median(within);
}

}  // namespace

std::optional<double> rank_correlation(std::span<const double> a, std::span<const double> b) {
  const auto varies = [](std::span<const double> values) {
    return std::ranges::adjacent_find(values, std::not_equal_to()) != values.end();
  };
  if (!varies(a) || !varies(b)) return std::nullopt;
  return statistics::correlation_coefficient(ranks(a), ranks(b));
}

std::vector<const ComparedRow*> Comparison::by_case() const {
  std::vector<const ComparedRow*> all(cases.rows.size());
  for (const ComparedRow& row : rows) all[row.index] = &row;
  return all;
}

Comparison compare(const TableRequest& request, bool exact, const Progress& progress) {
  Comparison comparison{.cases = load_cases(request)};
  std::vector<Case>& cases = comparison.cases.rows;
  for (Case& entry : cases) {
    if (!entry.config || entry.row.time_us) continue;
    const bool in_table = comparison.cases.format == timings::TimingFormat::table;
    entry.row.skipped = in_table ? "has no measured time in a column time_us" : "has no measured time";
    entry.config.reset();
  }

  std::vector<std::optional<ComparedRow>> rows(cases.size());
  const auto time = [&](std::size_t i, const Build& built) {
    const Config& config = *cases[i].config;
    const sim::GpuResult gpu = time_build(built, config, {.exact = exact});
    ComparedRow row{i, *cases[i].row.time_us, gpu.time_us, gpu.time_us / *cases[i].row.time_us - 1};
    row.approximations = approximations_of(cases[i], built);
    row.likely_cause = likely_cause(gpu, row.approximations);
    const auto logged = cases[i].row.measured_mhz ? cases[i].row.measured_mhz : config.conditions.clock_mhz;
    if (logged && !gpu.launches.empty()) {
      row.clock_error = gpu.launches[gpu.main_launch()].sustainable_mhz / *logged - 1;
    }
    rows[i] = std::move(row);
  };
  for_each_build(cases, time, progress);

  for (std::size_t i = 0; i < cases.size(); ++i) {
    if (rows[i]) {
      comparison.rows.push_back(std::move(*rows[i]));
    } else {
      ++(cases[i].row.fault.empty() ? comparison.skipped : comparison.failed);
    }
  }
  summarise(comparison);
  return comparison;
}

}  // namespace wavesim::workflows
