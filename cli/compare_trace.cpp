#include "workflows/compare_trace.h"

#include <fmt/core.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <ranges>

#include "cli/commands.h"
#include "cli/printing.h"
#include "cli/requests.h"
#include "support/files.h"
#include "viewer/scatter.h"

namespace wavesim::cli {

namespace {

using workflows::GapComparison;
using workflows::GapComparisons;
using workflows::LoopComparison;
using workflows::TraceComparison;

int row_of(const isa::Program& program, int instruction) { return program.origins[instruction].line; }

Json gaps_json(const GapComparisons& gaps, const isa::Program& program) {
  Json instructions = Json::array();
  for (const GapComparison& gap : gaps.instructions) {
    instructions.push_back({{"row", row_of(program, gap.instruction)},
                            {"text", instruction_text(program, gap.instruction)},
                            {"executions", gap.executions},
                            {"measured_cycles", gap.measured},
                            {"simulated_cycles", gap.simulated},
                            {"cause", traces::name(gap.cause)},
                            {"depends_on_memory", gap.depends_on_memory}});
  }
  return {{"misplaced_percent", 100 * gaps.misplaced}, {"instructions", instructions}};
}

void print_as_json(const TraceComparison& comparison) {
  const isa::Program& program = *comparison.simulated.program;
  Json loops = Json::array();
  for (const LoopComparison& loop : comparison.loops) {
    loops.push_back({{"number", loop.number},
                     {"row", row_of(program, loop.header)},
                     {"share", loop.share},
                     {"iterations", loop.iterations},
                     {"calm_iterations", loop.calm_iterations},
                     {"measured_cycles", loop.measured_cycles},
                     {"calm_cycles", or_null(loop.calm_cycles)},
                     {"waiting_cycles", or_null(loop.waiting_cycles)},
                     {"simulated_cycles", loop.simulated_cycles},
                     {"error_percent", percent_or_null(loop.error)}});
    loops.back().update(gaps_json(loop.gaps, program));
  }
  print_json({{"format", "thread trace"},
              {"device", comparison.device},
              {"waves", comparison.simulated.waves.size()},
              {"measured_wave_cycles", comparison.measured_wave_cycles},
              {"simulated_wave_cycles", comparison.simulated_wave_cycles},
              {"loops", loops},
              {"outside_loops", gaps_json(comparison.outside_loops, program)},
              {"assumptions", comparison.simulated.assumptions}});
}

/// Mnemonics, numbers and causes hold nothing that needs quoting.
void print_csv(const TraceComparison& comparison) {
  const isa::Program& program = *comparison.simulated.program;
  const auto print_rows = [&](const std::string& loop, const GapComparisons& gaps) {
    for (const GapComparison& gap : gaps.instructions) {
      fmt::print("{},{},{},{:.4g},{:.2f},{:.2f},{},{:d}\n", loop, row_of(program, gap.instruction),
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
      "\nMedian cycles per iteration. In a calm one, no wave of the compute unit waited long on memory.\n");
  Table table({">loop", ">row", ">time", ">iterations", ">calm", ">measured waiting", ">measured calm",
               ">simulated", ">error", ">misplaced"});
  for (const LoopComparison& loop : comparison.loops) {
    table.add({std::to_string(loop.number),
               std::to_string(row_of(*comparison.simulated.program, loop.header)), percent(loop.share),
               whole(loop.iterations), whole(loop.calm_iterations), cycles(loop.waiting_cycles),
               cycles(loop.calm_cycles), whole(loop.simulated_cycles),
               loop.error ? signed_percent(*loop.error) : "too few calm", percent(loop.gaps.misplaced)});
  }
  table.print(2);
}

void print_gaps(const GapComparisons& gaps, const isa::Program& program, bool depends_on_memory, int shown) {
  const auto wanted = [&](const GapComparison& gap) { return gap.depends_on_memory == depends_on_memory; };
  Table table({">row", "instruction", ">measured", ">simulated", ">difference", "simulated cause"});
  for (const GapComparison& gap : gaps.instructions | std::views::filter(wanted) | std::views::take(shown)) {
    table.add({std::to_string(row_of(program, gap.instruction)),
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
    points.push_back({fmt::format("row {}", row_of(program, gap.instruction)), gap.measured, gap.simulated,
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
    print_as_json(comparison);
  } else {
    print_text(comparison);
  }
  if (!arguments.max_error) return 0;

  if (comparison.loops.empty() || !comparison.loops.front().error) {
    print_error("no loop has enough calm iterations to hold against --max-error");
    return 1;
  }
  const double error = std::abs(*comparison.loops.front().error);
  if (100 * error <= *arguments.max_error) return 0;
  print_error(fmt::format("the main loop's error of {} is above {}%", percent(error), *arguments.max_error));
  return 1;
}

}  // namespace wavesim::cli
