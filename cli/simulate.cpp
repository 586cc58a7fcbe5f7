#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "cli/commands.h"
#include "cli/printing.h"
#include "cli/report.h"
#include "cli/requests.h"
#include "cli/rows.h"
#include "support/csv.h"
#include "support/error.h"
#include "support/files.h"
#include "support/text.h"
#include "traces/perfetto.h"
#include "viewer/page.h"
#include "viewer/terminal.h"
#include "workflows/input/code_input.h"
#include "workflows/results/labels.h"
#include "workflows/results/results.h"
#include "workflows/sweep.h"
#include "workflows/view.h"

namespace wavesim::cli {

namespace {

using workflows::Sweep;
using workflows::SweepFigure;
using workflows::SweepPoint;

int list_kernels(const Arguments& arguments) {
  const std::vector<std::string> names =
      workflows::kernel_names(input_request(arguments, arguments.inputs[0]));
  if (arguments.json) {
    print_json(workflows::kernel_names_json(names));
  } else {
    for (const std::string& name : names) fmt::print("{}\n", clipped(name, SIZE_MAX));
  }
  return 0;
}

void print_csv(const Sweep& sweep) {
  std::vector<std::string> headings = sweep.keys;
  for (const SweepFigure& figure : figures_of(SweepPoint())) headings.emplace_back(figure.name);
  fmt::print("{}", csv_line(headings));
  for (const SweepPoint& point : sweep.points) {
    std::vector<std::string> cells = point.values;
    for (const SweepFigure& figure : figures_of(point))
      cells.push_back(figure.value ? fmt::format("{:.7g}", *figure.value) : "");
    fmt::print("{}", csv_line(cells));
  }
}

void print_text(const Sweep& sweep) {
  std::vector<std::string> headings = sweep.keys;
  for (const SweepFigure& figure : figures_of(SweepPoint()))
    headings.push_back(fmt::format(">{}", figure.name));
  Table table(headings);
  for (const SweepPoint& point : sweep.points) {
    std::vector<std::string> cells = point.values;
    for (const SweepFigure& figure : figures_of(point))
      cells.push_back(figure.value ? (figure.is_share ? percent : short_number)(*figure.value) : "");
    table.add(std::move(cells));
  }
  table.print();
}

/// Also serves --csv without --sweep, as a sweep of one point.
int run_sweep(const Arguments& arguments) {
  warn_if_given(arguments, {"--instructions", "--timeline"}, "with --sweep or --csv");
  const Sweep sweep = workflows::sweep(input_request(arguments, arguments.inputs[0]),
                                       simulate_options(arguments), arguments.sweeps);
  std::set<std::string> warnings;
  for (const SweepPoint& point : sweep.points) {
    warnings.insert(point.warnings.begin(), point.warnings.end());
    if (!point.fault.empty()) print_error(fmt::format("with {}: {}", join(point.values, ", "), point.fault));
  }
  std::ranges::for_each(warnings, print_warning);
  if (arguments.csv) {
    print_csv(sweep);
  } else if (arguments.json) {
    print_json(workflows::sweep_json(sweep));
  } else {
    print_text(sweep);
  }
  return std::ranges::all_of(sweep.points, [](const SweepPoint& point) { return point.fault.empty(); }) ? 0
                                                                                                        : 1;
}

bool writes_run(const Arguments& arguments) {
  return !arguments.att.empty() || !arguments.perfetto.empty() || !arguments.html.empty();
}

void write_run(const workflows::Simulation& simulation, const Arguments& arguments) {
  if (!simulation.run.program)
    fail("{}: the problem is empty, so there is no run to write", arguments.inputs[0]);
  if (!arguments.att.empty()) {
    const workflows::TracedRun* traced = simulation.input.traced();
    traces::write_thread_trace(arguments.att, simulation.run,
                               traced != nullptr ? &traced->trace->layout : nullptr);
  }
  if (!arguments.perfetto.empty()) write_file(arguments.perfetto, traces::to_perfetto(simulation.run));
  if (!arguments.html.empty()) {
    write_file(arguments.html, viewer::run_page(workflows::view(simulation, arguments.inputs[0])));
  }
}

}  // namespace

int run_simulate(const Arguments& arguments) {
  const std::string& path = arguments.inputs[0];
  if (arguments.list) return list_kernels(arguments);
  const workflows::InputKind kind = workflows::kind_of(path);
  if (kind == workflows::InputKind::thread_trace) {
    warn_if_given(arguments, {"--exact", "--kernel", "--lds-bytes", "--iterations", "--groups-per-cu"},
                  "on a thread trace");
  }
  if (kind == workflows::InputKind::code)
    warn_if_given(arguments, {"--exact"}, "on a kernel without a launch");
  const bool rows = kind == workflows::InputKind::timings;
  if (rows && !arguments.sweeps.empty()) fail("{}: --sweep takes one kernel, not a table; use --set", path);
  if (rows || arguments.csv || !arguments.sweeps.empty()) {
    if (writes_run(arguments))
      fail("--att, --perfetto and --html write one run; leave out the table, --sweep or --csv");
    return rows ? simulate_rows(arguments) : run_sweep(arguments);
  }

  const auto [simulation, advice] =
      workflows::simulate_with_advice(input_request(arguments, path), simulate_options(arguments));
  print_warnings(simulation.input.warnings);
  if (writes_run(arguments)) write_run(simulation, arguments);
  if (arguments.json) {
    warn_if_given(arguments, {"--timeline"}, "with --json");
    print_json(workflows::simulation_json(simulation, advice));
    return 0;
  }
  print_report(simulation, advice);
  if (arguments.timeline) fmt::print("\n{}", viewer::terminal_timeline(simulation.run, simulation.profile));
  if (arguments.instructions) print_instructions(simulation);
  return 0;
}

}  // namespace wavesim::cli
