// The results of `check` and `view`.

#include <nlohmann/json.hpp>

#include "sim/check/groups.h"
#include "sim/exec/place.h"
#include "workflows/check.h"
#include "workflows/results/json_parts.h"
#include "workflows/results/labels.h"
#include "workflows/results/results.h"
#include "workflows/viewed_run.h"

namespace wavesim::workflows {

namespace {

Json finding_json(const Check& check, const sim::Finding& finding) {
  Json json = {{"kind", name(finding.kind())},
               {"cause", name(finding.cause)},
               {"lines", Json::array()},
               {"message", finding.message},
               {"instructions", Json::array()}};
  for (const int index : finding.instructions) {
    const isa::Program& program = check.program(finding.launch);
    json["lines"].push_back(sim::line_of(program, index));
    json["instructions"].push_back({{"kernel", program.name},
                                    {"address", program.instructions[index].address},
                                    {"text", instruction_text(program, index)},
                                    {"source", program.origins[index].source}});
  }
  return json;
}

}  // namespace

std::string check_json(const Check& check) {
  const auto list = [&](const std::vector<sim::Finding>& findings) {
    Json all = Json::array();
    for (const sim::Finding& finding : findings) all.push_back(finding_json(check, finding));
    return all;
  };
  Json json = {{"device", check.input.device.name()},
               {"findings", list(check.verdict.findings)},
               {"notes", list(check.verdict.notes)},
               {"accepted", list(check.accepted)},
               {"causes", Json::array()},
               {"unchecked", check.verdict.unchecked},
               {"advice", Json::array()},
               {"assumptions", check.input.assumptions}};
  for (const auto* findings : {&check.verdict.findings, &check.verdict.notes}) {
    for (const auto& [example, count] : sim::group_by_cause(*findings)) {
      const sim::CauseFacts& cause = facts_of(example->cause);
      Json& group = json["causes"].emplace_back(
          Json{{"cause", cause.name}, {"kind", name(cause.kind)}, {"count", count}});
      if (is_note(cause.cause)) group["evidence"] = cause.evidence;
    }
  }
  for (const TightWait& wait : check.advice) {
    json["advice"].push_back({{"line", sim::line_of(check.program(), wait.instruction)},
                              {"wait", instruction_text(check.program(), wait.instruction)},
                              {"loosest", loosest_wait_text(wait, check.input.device.target())},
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
  return result_text(json);
}

std::string view_json(const std::vector<ViewedRun>& runs, const std::string& page) {
  Json list = Json::array();
  for (const ViewedRun& viewed : runs) {
    Json& json = list.emplace_back(Json{{"input", viewed.input},
                                        {"measured", viewed.run.measured},
                                        {"loop", nullptr},
                                        {"findings", viewed.findings.size()}});
    if (const auto& loop = viewed.profile.loop) {
      json["loop"] = {{"cycles_per_iteration", loop->cycles_per_iteration},
                      {"mfma_utilization", loop->mfma_utilization}};
    }
  }
  return result_text({{"page", page}, {"runs", list}});
}

}  // namespace wavesim::workflows
