#include "workflows/check.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "cli/commands.h"
#include "cli/printing.h"
#include "cli/requests.h"
#include "isa/text/text.h"
#include "sim/exec/place.h"

namespace wavesim::cli {
namespace {

using workflows::Check;

const isa::Program& program_of(const Check& check, int launch) {
  return *check.input.job.launches[launch].program;
}

std::string replacement(const Check& check, const workflows::TightWait& wait) {
  return isa::to_text(isa::Instruction("s_waitcnt", {wait.loosest.encode()}), check.input.device.target());
}

Json finding_json(const Check& check, const sim::Finding& finding) {
  Json json = {{"kind", name(finding.kind)},
               {"lines", Json::array()},
               {"message", finding.message},
               {"instructions", Json::array()}};
  for (const int index : finding.instructions) {
    const isa::Program& program = program_of(check, finding.launch);
    json["lines"].push_back(sim::line_of(program, index));
    json["instructions"].push_back({{"kernel", program.name},
                                    {"address", program.instructions[index].address},
                                    {"text", instruction_text(program, index)},
                                    {"source", program.origins[index].source}});
  }
  return json;
}

Json check_json(const Check& check) {
  Json json = {{"device", check.input.device.name()},
               {"findings", Json::array()},
               {"unchecked", check.verdict.unchecked},
               {"advice", Json::array()},
               {"assumptions", check.input.assumptions}};
  for (const sim::Finding& finding : check.verdict.findings)
    json["findings"].push_back(finding_json(check, finding));
  for (const workflows::TightWait& wait : check.advice) {
    json["advice"].push_back({{"line", sim::line_of(program_of(check, 0), wait.instruction)},
                              {"wait", instruction_text(program_of(check, 0), wait.instruction)},
                              {"loosest", replacement(check, wait)},
                              {"cycles", wait.cycles},
                              {"per_iteration", wait.per_iteration}});
  }
  if (const auto& numerics = check.numerics) {
    const kernels::Comparison& comparison = numerics->comparison;
    json["numerics"] = {{"max_error", comparison.max_error}, {"tolerance", comparison.tolerance},
                        {"compared", comparison.compared},   {"wrong", comparison.wrong},
                        {"problem", numerics->problem},      {"reduced", numerics->reduced},
                        {"compiled", numerics->compiled}};
  }
  if (const auto& change = check.change) {
    json["against"] = {{"same", change->same},
                       {"complete", change->complete},
                       {"values", change->values},
                       {"old_cycles", change->old_cycles},
                       {"new_cycles", change->new_cycles},
                       {"per_iteration", change->per_iteration}};
  }
  return json;
}

void print_instructions(const isa::Program& program, const std::vector<int>& instructions) {
  for (const int index : instructions) {
    const isa::Origin& origin = program.origins[index];
    const std::string source = origin.line > 0 && !origin.source.empty() ? "  ; " + origin.source : "";
    fmt::print("    {}\n", clipped(fmt::format("{:<10} {}{}", sim::place_of(program, index) + ":",
                                               instruction_text(program, index), source),
                                   200));
  }
}

void print_findings(const Check& check) {
  constexpr std::size_t kShown = 20;
  const std::vector<sim::Finding>& findings = check.verdict.findings;
  for (const sim::Finding& finding : std::span(findings).first(std::min(kShown, findings.size()))) {
    fmt::print("\n");
    print_field(name(finding.kind), finding.message);
    if (!finding.instructions.empty())
      print_instructions(program_of(check, finding.launch), finding.instructions);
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
                                   : replacement(check, wait) + " is enough here";
    print_field("advice", fmt::format("{}; as it is, it costs {} cycles{}", remedy, whole(wait.cycles),
                                      wait.per_iteration ? " an iteration" : ""));
    print_instructions(program_of(check, 0), {wait.instruction});
  }
  if (check.numerics || !check.verdict.unchecked.empty() || !check.input.assumptions.empty())
    fmt::print("\n");
  if (check.numerics) print_numerics(*check.numerics);
  print_fields("unchecked", check.verdict.unchecked);
  print_fields("assumed", check.input.assumptions);
}

int report(const Arguments& arguments, const std::string& title, const Check& check) {
  if (arguments.json) {
    print_json(check_json(check));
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
    return report(arguments, arguments.inputs[0], workflows::check_trace(request));
  const workflows::Input input = workflows::load_input(request);
  print_warnings(input.warnings);
  if (arguments.against.empty()) return report(arguments, title_of(input), workflows::check(input));
  const workflows::Input old = workflows::load_input(input_request(arguments, arguments.against));
  return report(arguments, title_of(input), workflows::check_against(input, old));
}

}  // namespace wavesim::cli
