#include "cli/rows.h"

#include <fmt/core.h>

#include <map>
#include <set>

#include "cli/printing.h"
#include "cli/requests.h"
#include "support/text.h"
#include "workflows/results/labels.h"
#include "workflows/results/results.h"

namespace wavesim::cli {

namespace {

using workflows::Case;
using Predictions = std::vector<std::optional<workflows::Prediction>>;

void print_csv(const workflows::Cases& cases, const Predictions& predictions) {
  std::vector<timings::Timing> rows;
  std::vector<std::vector<std::string>> extra;
  for (std::size_t i = 0; i < cases.rows.size(); ++i) {
    timings::Timing& row = rows.emplace_back(cases.rows[i].row);
    row.source = timings::kSimulatedSource;
    row.spread.reset();
    row.time_us.reset();
    if (const auto& config = cases.rows[i].config) {
      row.device = config->device.name();
      row.gpu = {};
    }
    extra.push_back({"", "", row.fault + row.skipped});
    if (!predictions[i]) continue;
    const sim::GpuResult& gpu = predictions[i]->gpu;
    row.time_us = gpu.time_us;
    extra.back() = {fmt::format("{:.0f}", gpu.cycles), fmt::format("{:.0f}", gpu.clock_mhz),
                    join(predictions[i]->approximations, "; ")};
  }
  fmt::print("{}", timings::table_text(rows, {{"cycles", "simulated_mhz", "note"}, extra}));
}

void print_text(const workflows::Cases& cases, const Predictions& predictions) {
  Table table({">line", "problem", "kernel", ">simulated us", ">TFLOPS", ">MHz", "bound by"});
  std::set<std::string> approximations;
  for (std::size_t i = 0; i < cases.rows.size(); ++i) {
    const Case& entry = cases.rows[i];
    std::vector<std::string> cells = {std::to_string(entry.row.line), problem_label(entry),
                                      kernel_label(entry)};
    if (predictions[i] && !predictions[i]->gpu.launches.empty()) {
      const sim::GpuResult& gpu = predictions[i]->gpu;
      const double operations = entry.config->problem ? kernels::operations(*entry.config->problem) : 0;
      cells.insert(
          cells.end(),
          {short_number(gpu.time_us), operations > 0 ? short_number(operations / gpu.time_us / 1e6) : "",
           fmt::format("{:.0f}", gpu.clock_mhz), std::string(name(gpu.launches[gpu.main_launch()].bound))});
      approximations.insert(predictions[i]->approximations.begin(), predictions[i]->approximations.end());
    }
    table.add(std::move(cells));
  }
  table.print();
  fmt::print("\n");
  print_devices(cases.rows);
  for (const std::string& text : approximations) print_field("some rows", text);
}

}  // namespace

std::string kernel_label(const Case& entry) {
  const std::string& name = entry.row.family.empty() ? entry.row.kernel : entry.row.family;
  const std::size_t tile = name.find("_MT");
  if (tile == std::string::npos)
    return clipped(name.empty() && !entry.row.config.empty() ? "(config)" : name, 30);
  return clipped(name.substr(tile + 1, name.find("_SN", tile) - tile - 1), 30);
}

void print_devices(std::span<const Case> cases, std::string_view label) {
  const std::vector<workflows::DeviceTaken> devices = workflows::devices_taken(cases);
  std::vector<std::string> lines;
  for (const auto& [name, reason, rows] : devices)
    lines.push_back(
        fmt::format("{}{}, {}", name, devices.size() > 1 ? " for " + counted(rows, "row") : "", reason));
  print_fields(label, lines);
}

int print_row_faults(const workflows::Cases& cases, const std::string& path) {
  constexpr int kMostShown = 20;
  int faults = 0;
  std::map<std::string, int> skipped;
  for (const Case& entry : cases.rows) {
    if (!entry.row.fault.empty() && ++faults <= kMostShown) {
      print_error(fmt::format("{}:{}: {}", path, entry.row.line, entry.row.fault));
    }
    if (!entry.row.skipped.empty()) ++skipped[entry.row.skipped];
  }
  if (faults > kMostShown)
    print_error(fmt::format("{} more rows failed; --csv lists them", faults - kMostShown));
  for (const auto& [reason, count] : skipped)
    print_error(fmt::format("{}: skipped {}: {}", path, counted(count, "row"), reason));
  return faults;
}

int simulate_rows(const Arguments& arguments) {
  warn_if_given(arguments,
                {"--workgroup-size", "--lds-bytes", "--iterations", "--groups-per-cu", "--loop",
                 "--instructions", "--timeline"},
                "on a table");
  workflows::TableRequest request = table_request(arguments, arguments.inputs[0]);
  request.default_kernel = true;
  workflows::Cases cases = workflows::load_cases(request);
  const Predictions predictions = workflows::predict(cases.rows, arguments.exact, progress_printer());
  if (arguments.csv) {
    print_csv(cases, predictions);
  } else if (arguments.json) {
    print_json(workflows::predictions_json(cases.rows, predictions));
  } else {
    print_text(cases, predictions);
  }
  return print_row_faults(cases, arguments.inputs[0]) == 0 ? 0 : 1;
}

}  // namespace wavesim::cli
