#include "workflows/compare_trace.h"

#include <fmt/core.h>

#include <cmath>
#include <ranges>

#include "cli/commands.h"
#include "cli/printing.h"
#include "cli/requests.h"
#include "support/files.h"
#include "viewer/scatter.h"
#include "workflows/results/labels.h"
#include "workflows/results/results.h"

namespace wavesim::cli {

namespace {

using workflows::GapComparison;
using workflows::GapComparisons;
using workflows::instruction_text;
using workflows::LoopComparison;
using workflows::trace_row;
using workflows::TraceComparison;

/// Mnemonics, numbers and causes hold nothing that needs quoting.
void print_csv(const TraceComparison& comparison) {
  const isa::Program& program = *comparison.simulated.program;
  const auto print_rows = [&](const std::string& loop, const GapComparisons& gaps) {
    for (const GapComparison& gap : gaps.instructions) {
      fmt::print("{},{},{},{:.4g},{:.2f},{:.2f},{},{:d}\n", loop, trace_row(program, gap.instruction),
                 program.instructions[gap.instruction].opcode->name, gap.executions, gap.measured,
                 gap.simulated, traces::name(gap.cause), gap.depends_on_memory);
    }
  };
  fmt::print("loop,row,opcode,executions,measured_cycles,simulated_cycles,cause,depends_on_memory\n");
  for (const LoopComparison& loop : comparison.loops) print_rows(std::to_string(loop.number), loop.gaps);
  print_rows("", comparison.outside_loops);
}

void print_loops(const TraceComparison& comparison) {
  const auto cycles = [](std::optional<double> value) { return value ? whole(*value) : "-"; };
  fmt::print(
      "\nMedian cycles per iteration. In a stall-free one, no wave of the compute unit waited long on "
      "memory.\n");
  Table table({">loop", ">row", ">time", ">iterations", ">stall-free", ">measured waiting",
               ">measured stall-free", ">simulated", ">error", ">misplaced"});
  for (const LoopComparison& loop : comparison.loops) {
    table.add({std::to_string(loop.number),
               std::to_string(trace_row(*comparison.simulated.program, loop.header)), percent(loop.share),
               whole(loop.iterations), whole(loop.stall_free_iterations), cycles(loop.waiting_cycles),
               cycles(loop.stall_free_cycles), whole(loop.simulated_cycles),
               loop.error ? signed_percent(*loop.error) : "too few", percent(loop.gaps.misplaced)});
  }
  table.print(2);
}

void print_gaps(const GapComparisons& gaps, const isa::Program& program, bool depends_on_memory, int shown) {
  const auto wanted = [&](const GapComparison& gap) { return gap.depends_on_memory == depends_on_memory; };
  Table table({">row", "instruction", ">measured", ">simulated", ">difference", "simulated cause"});
  for (const GapComparison& gap : gaps.instructions | std::views::filter(wanted) | std::views::take(shown)) {
    table.add({std::to_string(trace_row(program, gap.instruction)),
               clipped(instruction_text(program, gap.instruction), 48), fmt::format("{:.1f}", gap.measured),
               fmt::format("{:.1f}", gap.simulated), fmt::format("{:+.1f}", gap.simulated - gap.measured),
               gap.cause == traces::Cause::none ? "" : std::string(traces::describe(gap.cause))});
  }
  table.print(2);
}

void print_text(const TraceComparison& comparison) {
  constexpr int kShown = 12, kShownOfMemory = 4;
  const isa::Program& program = *comparison.simulated.program;
  print_field("trace", fmt::format("{} waves of {} on {}", comparison.simulated.waves.size(),
                                   clipped(program.name, 60), comparison.device));
  print_field("wave",
              fmt::format("{} cycles measured, {} simulated, memory included",
                          whole(comparison.measured_wave_cycles), whole(comparison.simulated_wave_cycles)));
  if (!comparison.loops.empty()) print_loops(comparison);

  const GapComparisons& gaps = comparison.main_gaps();
  fmt::print("\nLargest differences {}, in mean cycles since the wave's previous instruction\n",
             comparison.loops.empty() ? "in the kernel"
                                      : fmt::format("in loop {}", comparison.loops.front().number));
  print_gaps(gaps, program, false, kShown);
  if (!gaps.instructions.empty() && gaps.instructions.back().depends_on_memory) {
    fmt::print("\nThe same for what depends on memory, which a trace does not describe\n");
    print_gaps(gaps, program, true, kShownOfMemory);
  }
  fmt::print("\n");
  print_fields("assumed", comparison.simulated.assumptions);
}

void write_plot(const TraceComparison& comparison, const Arguments& arguments) {
  const isa::Program& program = *comparison.simulated.program;
  std::vector<viewer::ScatterPoint> points;
  for (const GapComparison& gap : comparison.main_gaps().instructions) {
    if (gap.measured <= 0) continue;
    points.push_back({fmt::format("row {}", trace_row(program, gap.instruction)), gap.measured, gap.simulated,
                      instruction_text(program, gap.instruction)});
  }
  write_file(arguments.html, viewer::scatter_page(arguments.inputs[0], "cycles", points));
}

}  // namespace

int run_compare_trace(const Arguments& arguments) {
  warn_if_given(arguments, {"--exact", "--kernel", "--problems", "--match"}, "on a thread trace");
  const TraceComparison comparison = workflows::compare_trace(input_request(arguments, arguments.inputs[0]));
  if (!arguments.html.empty()) write_plot(comparison, arguments);
  if (arguments.csv) {
    print_csv(comparison);
  } else if (arguments.json) {
    print_json(workflows::trace_comparison_json(comparison));
  } else {
    print_text(comparison);
  }
  if (!arguments.max_error) return 0;

  if (comparison.loops.empty() || !comparison.loops.front().error) {
    print_error("no loop has enough iterations free of memory stalls to hold against --max-error");
    return 1;
  }
  const double error = std::abs(*comparison.loops.front().error);
  if (100 * error <= *arguments.max_error) return 0;
  print_error(fmt::format("the main loop's error of {} is above {}%", percent(error), *arguments.max_error));
  return 1;
}

}  // namespace wavesim::cli
