#include "workflows/results/labels.h"

#include <nlohmann/json.hpp>

#include "isa/text/text.h"
#include "support/text.h"
#include "workflows/check.h"
#include "workflows/sweep.h"

namespace wavesim::workflows {

std::string instruction_text(const isa::Program& program, int index) {
  return isa::to_text(program.instructions[index], program.target);
}

int trace_row(const isa::Program& program, int index) { return program.origins[index].line; }

std::string loosest_wait_text(const TightWait& wait, isa::Target target) {
  return isa::to_text(isa::Instruction("s_waitcnt", {wait.loosest.encode()}), target);
}

std::string kernel_summary(const Build& built) {
  std::vector<std::string> parts = built.recipe.choice.kernel->summary();
  const scheduler::Options& schedule = built.recipe.schedule;
  const kernels::KernelPlan& main = built.kernels->plan.kernels[built.kernels->main];
  if (main.source.loop)
    parts.push_back(schedule.order.empty() ? fmt::format("policy {}", name(schedule.policy))
                                           : "explicit order");
  return parts.empty() ? main.source.name : join(parts, ", ");
}

std::string config_line(std::string_view config) { return parse_json(config).dump(); }

std::string problem_label(const Case& entry) {
  if (!entry.row.name.empty()) return entry.row.name;
  if (entry.config && entry.config->problem) return kernels::describe(*entry.config->problem);
  if (!entry.row.problem) return "";
  const kernels::GemmProblem& p = entry.row.problem->gemm;
  return fmt::format("{}x{}x{}", p.m, p.n, p.k);
}

std::array<SweepFigure, 5> figures_of(const SweepPoint& point) {
  const auto if_run = [&](double value) { return point.fault.empty() ? std::optional(value) : std::nullopt; };
  return {{{"time_us", point.time_us},
           {"cycles", if_run(point.cycles)},
           {"clock_mhz", if_run(point.clock_mhz)},
           {"cycles_per_iteration", point.cycles_per_iteration},
           {"mfma_utilization", point.mfma_utilization, true}}};
}

}  // namespace wavesim::workflows
