#include "workflows/check.h"

#include <fmt/core.h>

#include "cli/commands.h"
#include "cli/printing.h"
#include "cli/requests.h"
#include "sim/check/groups.h"
#include "sim/exec/place.h"
#include "support/error.h"
#include "support/files.h"
#include "workflows/accepted.h"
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

void print_finding(const Check& check, const sim::Finding& finding, int count) {
  const sim::CauseFacts& cause = facts_of(finding.cause);
  const std::string tally = count > 1 ? fmt::format(", in {} places; the first", whole(count)) : "";
  fmt::print("\n");
  print_field(is_note(cause.cause) ? "note" : name(cause.kind),
              fmt::format("{}{}: {}", cause.name, tally, finding.message));
  if (!finding.instructions.empty()) print_instructions(check.program(finding.launch), finding.instructions);
}

void print_findings(const Check& check, const std::vector<sim::Finding>& findings, bool all) {
  for (const auto& [example, count] : sim::group_by_cause(findings)) {
    for (const sim::Finding& finding : findings) {
      if (all ? finding.cause == example->cause : &finding == example)
        print_finding(check, finding, all ? 1 : count);
    }
    if (is_note(example->cause)) print_field("harmless", facts_of(example->cause).evidence);
  }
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

void print_check(const std::string& title, const Check& check, bool all) {
  const sim::Verdict& verdict = check.verdict;
  const auto count = [](const auto& list, std::string_view noun) {
    return counted(static_cast<double>(list.size()), noun);
  };
  std::string summary = verdict.findings.empty() ? "no findings" : count(verdict.findings, "finding");
  if (verdict.findings.size() > 1) summary += " of " + count(sim::group_by_cause(verdict.findings), "cause");
  if (!verdict.notes.empty()) summary += ", " + count(verdict.notes, "note");
  if (!check.accepted.empty())
    summary += fmt::format(", {} accepted", whole(static_cast<double>(check.accepted.size())));
  fmt::print("{} on {}: {}\n", clipped(title, 100), check.input.device.name(), summary);
  print_findings(check, verdict.findings, all);
  print_findings(check, verdict.notes, all);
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

int report(const Arguments& arguments, const std::string& title, Check check) {
  workflows::accept_by_comments(check);
  if (!arguments.new_baseline.empty())
    write_file(arguments.new_baseline, workflows::baseline_for(check, arguments.new_baseline));
  if (const std::string& baseline =
          arguments.new_baseline.empty() ? arguments.baseline : arguments.new_baseline;
      !baseline.empty())
    workflows::accept_by_baseline(check, baseline);
  if (arguments.json) {
    print_json(workflows::check_json(check));
  } else {
    print_check(title, check, arguments.all);
  }
  return check.passes(arguments.strict) ? 0 : 1;
}

}  // namespace

int run_check(const Arguments& arguments) {
  warn_if_given(arguments, {"--iterations", "--groups-per-cu", "--loop"}, "on a check");
  if (!arguments.baseline.empty() && !arguments.new_baseline.empty())
    fail("--baseline reads a baseline and --write-baseline writes one; give only one of them");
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
