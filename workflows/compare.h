#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "workflows/input/table/table.h"

namespace wavesim::workflows {

/// A row that has both a measured and a simulated time.
struct ComparedRow {
  std::size_t index = 0;  ///< in Cases::rows
  double measured_us = 0, simulated_us = 0;
  double error = 0;  ///< simulated over measured, minus one
  /// Where the clock was logged, the simulation runs at it, so `error` is that of the cycles. This is then
  /// the error of the clock that the model would have predicted.
  std::optional<double> clock_error;
  std::string likely_cause;
  std::vector<std::string> approximations;
};

/// The rows of one family on one device.
struct FamilyError {
  std::string family, device;
  int rows = 0;
  double mean_error = 0;  ///< of the absolute errors
};

struct Comparison {
  Cases cases;
  std::vector<ComparedRow> rows;
  int skipped = 0, failed = 0;
  double mean_error = 0, median_error = 0;  ///< of the absolute errors
  std::optional<double> mean_clock_error;
  double bias = 0;                    ///< the geometric mean of simulated over measured, minus one
  std::vector<FamilyError> families;  ///< of the rows that name one
  std::optional<double> rank_correlation;
  /// The median over problems on which at least kKernelsToRank kernels were timed.
  std::optional<double> rank_correlation_within_problems;

  /// One entry for each of the cases, which is null where the row was skipped or failed.
  std::vector<const ComparedRow*> by_case() const;
};

inline constexpr std::size_t kKernelsToRank = 5;

/// Simulates each row of a file of timings beside its measured time.
Comparison compare(const TableRequest& request, bool exact = false, const Progress& progress = {});

/// Spearman's coefficient; nothing if either side has fewer than two distinct values.
std::optional<double> rank_correlation(std::span<const double> a, std::span<const double> b);

}  // namespace wavesim::workflows
