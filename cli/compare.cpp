#include "workflows/compare.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "cli/commands.h"
#include "cli/printing.h"
#include "cli/requests.h"
#include "cli/rows.h"
#include "support/error.h"
#include "support/files.h"
#include "support/text.h"
#include "viewer/scatter.h"
#include "workflows/results/labels.h"
#include "workflows/results/results.h"

namespace wavesim::cli {

namespace {

using workflows::ComparedRow;
using workflows::Comparison;

void print_csv(const Comparison& comparison) {
  std::vector<timings::Timing> rows;
  std::vector<std::vector<std::string>> extra;
  for (const ComparedRow* row : comparison.by_case()) {
    const workflows::Case& entry = comparison.cases.rows[rows.size()];
    const timings::Timing& timing = rows.emplace_back(entry.row);
    extra.push_back({"", "", timing.fault + timing.skipped, ""});
    if (row != nullptr) {
      extra.back() = {fmt::format("{:.7g}", row->simulated_us), fmt::format("{:.2f}", 100 * row->error),
                      row->likely_cause, entry.config->device.name()};
    }
  }
  fmt::print("{}", timings::table_text(
                       rows, {{"simulated_us", "error_percent", "note", "simulated_device"}, extra}));
}

std::string outcome_of(const timings::Timing& timing, const ComparedRow* row) {
  if (row != nullptr) return short_number(row->simulated_us);
  return timing.fault.empty() ? "skipped" : "failed";
}

/// A profile's rows stand for many calls, so its first and last columns are about those.
void print_rows(const Comparison& comparison) {
  const bool profile = comparison.cases.format == timings::TimingFormat::profile;
  const char* clock_heading = comparison.mean_clock_error ? ">clock error" : "";
  Table table({profile ? ">calls" : ">line", "problem", "kernel", ">measured us", ">simulated us", ">error",
               profile ? ">total us" : clock_heading});
  const auto rows = comparison.by_case();
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const workflows::Case& entry = comparison.cases.rows[i];
    const timings::Timing& timing = entry.row;
    const ComparedRow* row = rows[i];
    const std::string clock = row != nullptr && row->clock_error ? signed_percent(*row->clock_error) : "";
    table.add({std::to_string(profile ? timing.calls : timing.line), problem_label(entry),
               kernel_label(entry), timing.time_us ? short_number(*timing.time_us) : "",
               outcome_of(timing, row), row != nullptr ? signed_percent(row->error) : "",
               profile && timing.time_us ? short_number(*timing.time_us * timing.calls) : clock});
  }
  table.print();
}

void print_worst(const Comparison& comparison) {
  constexpr std::size_t kShown = 5;
  std::vector<ComparedRow> worst = comparison.rows;
  std::ranges::stable_sort(worst, std::greater(), [](const ComparedRow& row) { return std::abs(row.error); });
  worst.resize(std::min(worst.size(), kShown));
  fmt::print("\nWorst rows\n");
  Table table({">line", ">error", "problem", "likely cause"});
  for (const ComparedRow& row : worst) {
    const workflows::Case& entry = comparison.cases.rows[row.index];
    table.add(
        {std::to_string(entry.row.line), signed_percent(row.error), problem_label(entry), row.likely_cause});
  }
  table.print(2);
}

void print_families(const Comparison& comparison) {
  if (comparison.families.empty()) return;
  fmt::print("\nBy family\n");
  Table table({"family", "device", ">rows", ">mean error"});
  for (const auto& [family, device, rows, error] : comparison.families)
    table.add({family, device, std::to_string(rows), percent(error)});
  table.print(2);
}

/// Prints how the rows were taken to be timed, and what their calls ask for that is not simulated.
void print_assumptions(const Comparison& comparison) {
  std::set<std::string> timed, omitted;
  for (const ComparedRow& row : comparison.rows) {
    const workflows::Case& entry = comparison.cases.rows[row.index];
    const models::Conditions& conditions = entry.config->conditions;
    timed.insert(fmt::format(
        "timer {}, cache {}, init {}", models::kTimerNames[static_cast<int>(conditions.timer)],
        models::kCacheNames[conditions.rotating ? 1 : 0], models::kInitNames[conditions.zero_data ? 1 : 0]));
    if (entry.row.problem)
      omitted.insert(entry.row.problem->omitted.begin(), entry.row.problem->omitted.end());
  }
  print_fields("conditions", std::vector(timed.begin(), timed.end()));
  if (!omitted.empty())
    print_field("some rows", "not simulated: " + join(std::vector(omitted.begin(), omitted.end()), ", "));
}

void print_text(const Comparison& comparison) {
  print_rows(comparison);
  fmt::print("\n");
  print_field("rows", fmt::format("{} compared, {} skipped, {} failed, from a {}", comparison.rows.size(),
                                  comparison.skipped, comparison.failed, name(comparison.cases.format)));
  print_devices(comparison.cases.rows);
  if (comparison.rows.empty()) return;
  print_assumptions(comparison);
  print_field("error", fmt::format("mean {}, median {}, bias {}", percent(comparison.mean_error),
                                   percent(comparison.median_error), signed_percent(comparison.bias)));
  if (comparison.mean_clock_error) {
    const bool pinned = comparison.cases.format != timings::TimingFormat::launches;
    print_field(
        "clock",
        fmt::format(
            "{}the model's own clock is off by {} on average",
            pinned ? "rows ran at their logged clock, so the error above is that of the cycles; " : "",
            percent(*comparison.mean_clock_error)));
  }
  if (comparison.rank_correlation) {
    const auto within = comparison.rank_correlation_within_problems;
    print_field("ranking",
                fmt::format("correlation {:.2f} over all rows{}", *comparison.rank_correlation,
                            within ? fmt::format(", {:.2f} among the kernels of one problem", *within) : ""));
  }
  print_families(comparison);
  print_worst(comparison);
}

void write_plot(const Comparison& comparison, const Arguments& arguments) {
  std::vector<viewer::ScatterPoint> points;
  for (const ComparedRow& row : comparison.rows) {
    const workflows::Case& entry = comparison.cases.rows[row.index];
    if (row.simulated_us <= 0) continue;
    points.push_back({fmt::format("line {}: {}", entry.row.line, problem_label(entry)), row.measured_us,
                      row.simulated_us, kernel_label(entry) + "; " + row.likely_cause});
  }
  write_file(arguments.html, viewer::scatter_page(arguments.inputs[0], "us", points));
}

}  // namespace

int run_compare(const Arguments& arguments) {
  const std::string& path = arguments.inputs[0];
  const workflows::InputKind kind = workflows::kind_of(path);
  if (kind == workflows::InputKind::thread_trace) return run_compare_trace(arguments);
  if (kind == workflows::InputKind::config && std::filesystem::is_regular_file(path)) {
    fail("{}: is a config, which holds no measured time; give a table, a log or a thread trace", path);
  }
  warn_if_given(arguments, {"--workgroup-size"}, "on a table");
  const Comparison comparison =
      workflows::compare(table_request(arguments, path), arguments.exact, progress_printer());
  if (!arguments.html.empty()) write_plot(comparison, arguments);
  if (arguments.csv) {
    print_csv(comparison);
  } else if (arguments.json) {
    print_json(workflows::comparison_json(comparison));
  } else {
    print_text(comparison);
  }
  print_row_faults(comparison.cases, path);
  if (comparison.rows.empty()) {
    print_error(path + ": no row could be compared");
    return 1;
  }
  if (arguments.max_error && 100 * comparison.mean_error > *arguments.max_error) {
    print_error(fmt::format("the mean error of {} is above {}%", percent(comparison.mean_error),
                            *arguments.max_error));
    return 1;
  }
  return comparison.failed == 0 ? 0 : 1;
}

}  // namespace wavesim::cli
