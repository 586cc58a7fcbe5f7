#pragma once

#include <optional>
#include <string>
#include <vector>

#include "isa/launch.h"
#include "models/device.h"
#include "workflows/input/table/table.h"
#include "workflows/progress.h"

namespace wavesim::workflows {

inline constexpr int kDefaultCalibrationRows = 1000;

struct CalibrateRequest {
  /// Files of timings and thread-trace folders, all of one device.
  std::vector<TableRequest> measured;
  std::optional<isa::Dim3> workgroup;  ///< of the traced kernels
  /// Paths, or their beginnings, such as "power". Empty for all that such measurements can inform.
  std::vector<std::string> parameters;
  int most_rows = kDefaultCalibrationRows;  ///< to fit to, spread evenly over the measured times
  Progress progress;
};

struct FittedParameter {
  models::ParameterValue before;
  double value = 0;
  double uncertainty = 0;   ///< the standard error, as a share of the value
  bool determined = false;  ///< by the data, to within 5%
};

/// A mean absolute error, as a share.
struct ErrorChange {
  int count = 0;  ///< of rows or traces
  double before = 0, after = 0;
};

struct FitErrors {
  std::optional<ErrorChange> fitted, held_out;
};

/// The mean absolute errors of a family's rows, on the result and on a device that was fitted without them.
struct FamilyFit {
  std::string family;
  int rows = 0;
  double fitted = 0, held_out = 0;
};

struct CalibrationResult {
  models::Device device;  ///< with its provenance
  std::vector<FittedParameter> parameters;
  FitErrors rows, traces;
  std::vector<FamilyFit> families;
  /// One for each of the request's `measured`, for the rows that were skipped or failed. Empty for a trace.
  std::vector<Cases> cases;

  /// The rows of all the files, in order.
  std::vector<Case> all_rows() const;
};

/// Fits named hardware parameters within their bounds. To validate that, each family of rows is left out of a
/// fit of its own. Of the other rows' problems, and of the traces, a quarter is left out of every fit.
CalibrationResult calibrate(const CalibrateRequest& request);

}  // namespace wavesim::workflows
