// The results of `compare` and `calibrate`, which set the simulator beside measurements.

#include <nlohmann/json.hpp>

#include "workflows/calibrate.h"
#include "workflows/compare.h"
#include "workflows/compare_trace.h"
#include "workflows/results/json_parts.h"
#include "workflows/results/labels.h"
#include "workflows/results/results.h"

namespace wavesim::workflows {

namespace {

Json gaps_json(const GapComparisons& gaps, const isa::Program& program) {
  Json instructions = Json::array();
  for (const GapComparison& gap : gaps.instructions) {
    instructions.push_back({{"row", trace_row(program, gap.instruction)},
                            {"text", instruction_text(program, gap.instruction)},
                            {"executions", gap.executions},
                            {"measured_cycles", gap.measured},
                            {"simulated_cycles", gap.simulated},
                            {"cause", traces::name(gap.cause)},
                            {"depends_on_memory", gap.depends_on_memory}});
  }
  return {{"misplaced_percent", 100 * gaps.misplaced}, {"instructions", instructions}};
}

Json error_change_json(const std::optional<ErrorChange>& change) {
  if (!change) return nullptr;
  return {{"count", change->count},
          {"error_before_percent", 100 * change->before},
          {"error_after_percent", 100 * change->after}};
}

}  // namespace

std::string comparison_json(const Comparison& comparison) {
  Json rows = Json::array();
  for (const ComparedRow* row : comparison.by_case()) {
    const Case& entry = comparison.cases.rows[rows.size()];
    Json& json = rows.emplace_back(Json{{"line", entry.row.line},
                                        {"problem", problem_label(entry)},
                                        {"kernel", entry.row.kernel},
                                        {"device", row_device_json(entry)},
                                        {"family", entry.row.family},
                                        {"calls", entry.row.calls},
                                        {"measured_us", or_null(entry.row.time_us)}});
    if (row == nullptr) {
      add_row_fault(json, entry.row);
      continue;
    }
    json.update({{"simulated_us", row->simulated_us},
                 {"error_percent", 100 * row->error},
                 {"clock_error_percent", percent_or_null(row->clock_error)},
                 {"likely_cause", row->likely_cause},
                 {"approximations", row->approximations}});
  }
  const auto if_any = [&](double share) { return comparison.rows.empty() ? Json() : Json(100 * share); };
  Json families = Json::array();
  for (const auto& [family, device, count, error] : comparison.families)
    families.push_back(
        {{"family", family}, {"device", device}, {"rows", count}, {"mean_error_percent", 100 * error}});
  Json json = row_devices_json(comparison.cases.rows);
  json.update({{"format", name(comparison.cases.format)},
               {"compared", comparison.rows.size()},
               {"skipped", comparison.skipped},
               {"failed", comparison.failed},
               {"mean_error_percent", if_any(comparison.mean_error)},
               {"median_error_percent", if_any(comparison.median_error)},
               {"bias_percent", if_any(comparison.bias)},
               {"mean_clock_error_percent", percent_or_null(comparison.mean_clock_error)},
               {"rank_correlation", or_null(comparison.rank_correlation)},
               {"rank_correlation_within_problems", or_null(comparison.rank_correlation_within_problems)},
               {"families", families},
               {"rows", rows}});
  return result_text(json);
}

std::string trace_comparison_json(const TraceComparison& comparison) {
  const isa::Program& program = *comparison.simulated.program;
  Json loops = Json::array();
  for (const LoopComparison& loop : comparison.loops) {
    loops.push_back({{"number", loop.number},
                     {"row", trace_row(program, loop.header)},
                     {"share", loop.share},
                     {"iterations", loop.iterations},
                     {"calm_iterations", loop.stall_free_iterations},
                     {"measured_cycles", loop.measured_cycles},
                     {"calm_cycles", or_null(loop.stall_free_cycles)},
                     {"waiting_cycles", or_null(loop.waiting_cycles)},
                     {"simulated_cycles", loop.simulated_cycles},
                     {"error_percent", percent_or_null(loop.error)}});
    loops.back().update(gaps_json(loop.gaps, program));
  }
  return result_text({{"format", "thread trace"},
                      {"device", comparison.device},
                      {"waves", comparison.simulated.waves.size()},
                      {"measured_wave_cycles", comparison.measured_wave_cycles},
                      {"simulated_wave_cycles", comparison.simulated_wave_cycles},
                      {"loops", loops},
                      {"outside_loops", gaps_json(comparison.outside_loops, program)},
                      {"assumptions", comparison.simulated.assumptions}});
}

std::string calibration_json(const CalibrationResult& result) {
  Json parameters = Json::array();
  for (const FittedParameter& fitted : result.parameters) {
    parameters.push_back({{"path", fitted.before.parameter.path},
                          {"unit", fitted.before.parameter.unit},
                          {"before", fitted.before.value},
                          {"after", fitted.value},
                          {"uncertainty_percent", 100 * fitted.uncertainty},
                          {"determined", fitted.determined}});
  }
  Json families = Json::array();
  for (const auto& [family, count, fitted, held_out] : result.families) {
    families.push_back({{"family", family},
                        {"rows", count},
                        {"fitted_error_percent", 100 * fitted},
                        {"held_out_error_percent", 100 * held_out}});
  }
  return result_text({{"device", result.device.name()},
                      {"devices", row_devices_json(result.all_rows())["devices"]},
                      {"rows",
                       {{"fitted", error_change_json(result.rows.fitted)},
                        {"held_out", error_change_json(result.rows.held_out)}}},
                      {"traces",
                       {{"fitted", error_change_json(result.traces.fitted)},
                        {"held_out", error_change_json(result.traces.held_out)}}},
                      {"families", families},
                      {"parameters", parameters}});
}

}  // namespace wavesim::workflows
