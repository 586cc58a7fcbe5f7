#include "workflows/calibrate.h"

#include <fmt/core.h>

#include "cli/commands.h"
#include "cli/printing.h"
#include "cli/requests.h"
#include "cli/rows.h"
#include "support/files.h"
#include "support/text.h"
#include "workflows/results/results.h"

namespace wavesim::cli {

namespace {

using workflows::CalibrationResult;
using workflows::ErrorChange;
using workflows::FittedParameter;

void print_errors(const workflows::FitErrors& errors, std::string_view things) {
  if (!errors.fitted) return;
  const auto line = [&](const ErrorChange& change) {
    return fmt::format("mean error {} before, {} after, on {} {}", percent(change.before),
                       percent(change.after), change.count, things);
  };
  print_field("fitted", line(*errors.fitted));
  print_field("held out",
              errors.held_out ? line(*errors.held_out) : fmt::format("none: there are too few {}", things));
}

void print_text(const CalibrationResult& result, const std::string& output) {
  Table table({"parameter", ">before", ">after", "unit", ">standard error", "determined"});
  std::vector<std::string> untouched;
  for (const FittedParameter& fitted : result.parameters) {
    const models::Parameter& parameter = fitted.before.parameter;
    if (fitted.value == fitted.before.value && !fitted.determined) {
      untouched.emplace_back(parameter.path);
      continue;
    }
    table.add({std::string(parameter.path), short_number(fitted.before.value), short_number(fitted.value),
               std::string(parameter.unit), percent(fitted.uncertainty), fitted.determined ? "yes" : "no"});
  }
  table.print();
  fmt::print("\n");
  if (!result.families.empty()) {
    Table families({"family", ">rows", ">error when fitted", ">when held out"});
    for (const auto& [family, rows, fitted, held_out] : result.families)
      families.add({family, std::to_string(rows), percent(fitted), percent(held_out)});
    families.print();
    fmt::print("\n");
  }
  if (!untouched.empty()) print_field("unchanged", "the data does not determine " + join(untouched, ", "));
  print_devices(result.all_rows(), "start");
  if (!result.rows.fitted)
    print_field("start",
                result.device.name() + "; a trace does not name its GPU, and --device names another");
  print_errors(result.rows, "rows");
  print_errors(result.traces, "traces");
  print_field("device", fmt::format("written to {}; use it with --device", output));
}

}  // namespace

int run_calibrate(const Arguments& arguments) {
  workflows::CalibrateRequest request{
      .workgroup = arguments.workgroup,
      .parameters = arguments.parameters,
      .most_rows = arguments.rows.value_or(workflows::kDefaultCalibrationRows),
      .progress = progress_printer()};
  for (const std::string& path : arguments.inputs) request.measured.push_back(table_request(arguments, path));
  const CalibrationResult result = workflows::calibrate(request);
  write_file(arguments.output, models::device_text(result.device));
  if (arguments.json) {
    print_json(workflows::calibration_json(result));
  } else {
    print_text(result, arguments.output);
  }
  for (const auto& held_out : {result.rows.held_out, result.traces.held_out}) {
    constexpr double kLeastShown = 0.001;
    if (!held_out || held_out->after < held_out->before + kLeastShown) continue;
    print_warning(
        "the fit is worse than the old device on the held-out data; keep the old one, or measure more");
  }
  int failed = 0;
  for (std::size_t index = 0; index < result.cases.size(); ++index)
    failed += print_row_faults(result.cases[index], arguments.inputs[index]);
  return failed == 0 ? 0 : 1;
}

}  // namespace wavesim::cli
