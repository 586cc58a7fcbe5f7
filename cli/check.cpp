#include "workflows/check.h"

#include <fmt/core.h>

#include "cli/commands.h"
#include "cli/printing.h"
#include "cli/requests.h"
#include "sim/exec/place.h"
#include "workflows/results/labels.h"
#include "workflows/results/results.h"

namespace wavesim::cli {
namespace {

using workflows::Check;

void print_instructions(const isa::Program& program, const std::vector<int>& instructions) {
  for (const int index : instructions) {
    const isa::Origin& origin = program.origins[index];
    const std::string source = origin.line > 0 && !origin.source.empty() ? "  ; " + origin.source : "";
    fmt::print("    {}\n", clipped(fmt::format("{:<10} {}{}", sim::place_of(program, index) + ":",
                                               workflows::instruction_text(program, index), source),
                                   200));
  }
}

void print_findings(const Check& check) {
  constexpr std::size_t kShown = 20;
  const std::vector<sim::Finding>& findings = check.verdict.findings;
  for (const sim::Finding& finding : std::span(findings).first(std::min(kShown, findings.size()))) {
    fmt::print("\n");
    print_field(name(finding.kind()), finding.message);
    if (!finding.instructions.empty())
      print_instructions(check.program(finding.launch), finding.instructions);
  }
  if (findings.size() > kShown) fmt::print("\n{} more; --json lists them all\n", findings.size() - kShown);
}

void print_numerics(const workflows::Numerics& numerics) {
  const kernels::Comparison& comparison = numerics.comparison;
  const std::string right = fmt::format("the {} code gives {} of {} outputs as the CPU does",
                                        numerics.compiled ? "compiled" : "simulated",
                                        whole(static_cast<double>(comparison.compared - comparison.wrong)),
                                        whole(static_cast<double>(comparison.compared)));
  print_field("numbers", fmt::format("{}; the largest error is {:.2g}, and {:.2g} is allowed", right,
                                     comparison.max_error, comparison.tolerance));
  if (numerics.reduced)
    print_field("reduced", fmt::format("it ran on {}, which has the same edges and tails", numerics.problem));
}

void print_change(const workflows::Change& change) {
  fmt::print("\n");
  if (change.same) {
    const std::string count = whole(static_cast<double>(change.values));
    print_field("values", change.complete ? fmt::format("all {} are as before", count)
                                          : fmt::format("the {} that were compared are as before", count));
  }
  print_field(
      "cycles",
      fmt::format("from {} to {}{} ({})", whole(change.old_cycles), whole(change.new_cycles),
                  change.per_iteration ? " an iteration" : "",
                  signed_percent(change.old_cycles > 0 ? change.new_cycles / change.old_cycles - 1 : 0)));
}

void print_check(const std::string& title, const Check& check) {
  const std::size_t count = check.verdict.findings.size();
  fmt::print("{} on {}: {} finding{}\n", clipped(title, 100), check.input.device.name(),
             count == 0 ? "no" : std::to_string(count), count == 1 ? "" : "s");
  print_findings(check);
  if (check.change) print_change(*check.change);
  for (const workflows::TightWait& wait : check.advice) {
    fmt::print("\n");
    const std::string remedy = wait.loosest == isa::WaitCounts{}
                                   ? "this wait is not needed"
                                   : loosest_wait_text(wait, check.input.device.target()) + " is enough here";
    print_field("advice", fmt::format("{}; as it is, it costs {} cycles{}", remedy, whole(wait.cycles),
                                      wait.per_iteration ? " an iteration" : ""));
    print_instructions(check.program(), {wait.instruction});
  }
  if (check.numerics || !check.verdict.unchecked.empty() || !check.input.assumptions.empty())
    fmt::print("\n");
  if (check.numerics) print_numerics(*check.numerics);
  print_fields("unchecked", check.verdict.unchecked);
  print_fields("assumed", check.input.assumptions);
}

int report(const Arguments& arguments, const std::string& title, const Check& check) {
  if (arguments.json) {
    print_json(workflows::check_json(check));
  } else {
    print_check(title, check);
  }
  return check.verdict.findings.empty() ? 0 : 1;
}

}  // namespace

int run_check(const Arguments& arguments) {
  warn_if_given(arguments, {"--iterations", "--groups-per-cu", "--loop"}, "on a check");
  const workflows::InputRequest request = input_request(arguments, arguments.inputs[0]);
  if (arguments.against.empty() && workflows::kind_of(request.path) == workflows::InputKind::thread_trace)
    return report(arguments, arguments.inputs[0], workflows::check(workflows::load_trace(request)));
  const workflows::Input input = workflows::load_input(request);
  print_warnings(input.warnings);
  if (arguments.against.empty()) return report(arguments, title_of(input), workflows::check(input));
  const workflows::Input old = workflows::load_input(input_request(arguments, arguments.against));
  return report(arguments, title_of(input), workflows::check_against(input, old));
}

}  // namespace wavesim::cli
