// The results of `schedule` and `tune`.

#include <array>
#include <nlohmann/json.hpp>

#include "workflows/commands/schedule/reorder.h"
#include "workflows/commands/schedule/slots.h"
#include "workflows/results/json_parts.h"
#include "workflows/results/results.h"
#include "workflows/results/saved_tuning.h"

namespace wavesim::workflows {

namespace {

Json timing_json(const LoopTiming& timing) {
  Json idle = Json::object();
  for (const traces::Cause cause : timing.mfma_idle.ranked())
    idle[std::string(name(cause))] = timing.mfma_idle[cause];
  return {{"schedule", timing.schedule},
          {"cycles_per_iteration", timing.cycles_per_iteration},
          {"mfma_utilization", timing.mfma_utilization},
          {"time_us", timing.time_us > 0 ? Json(timing.time_us) : Json()},
          {"mfma_idle", idle}};
}

Json tuning_object(const SavedTuning& saved) {
  const auto& [tuning, files] = saved;
  Json json = {{"problem", tuning.problem}, {"device", tuning.device}};
  if (tuning.line > 0) json["line"] = tuning.line;
  if (!tuning.fault.empty()) {
    json["error"] = tuning.fault;
    return json;
  }
  Json ranking = Json::array();
  for (const Ranked& kernel : tuning.ranking.kernels) {
    ranking.push_back({{"time_us", kernel.time_us},
                       {"tflops", kernel.tflops},
                       {"mfma_utilization", kernel.mfma_utilization},
                       {"policy", kernel.schedule},
                       {"config", parse_json(kernel.config)}});
  }
  json.update({{"kernels_simulated", tuning.ranking.simulated},
               {"error_percent", tuning.error_percent > 0 ? Json(tuning.error_percent) : Json()},
               {"accuracy", tuning.accuracy},
               {"ranking", ranking},
               {"saved", files}});
  if (tuning.baseline_us > 0)
    json["baseline"] = {{"time_us", tuning.baseline_us}, {"verdict", verdict_of(tuning)}};
  return json;
}

}  // namespace

std::string schedule_json(const ScheduleView& view) {
  const Simulation& simulation = view.simulation;
  const GpuRun* gpu = simulation.gpu();
  Json slots = Json::array();
  for (const Slot& slot : view.slots) {
    slots.push_back(
        {{"slot", slot.number}, {"mfma", slot.mfma}, {"work", slot.work}, {"idle_cycles", slot.idle_cycles}});
  }
  Json json = {
      {"device", simulation.input.device.name()},
      {"cycles", simulation.cycles},
      {"loop", timing_json(loop_timing(view.policy, simulation.profile, gpu != nullptr ? gpu->time_us : 0))},
      {"slots", slots},
      {"config", parse_json(view.saved_config)}};
  if (const SearchGain* gain = search_gain(simulation.input)) {
    json["search"] = {{"evaluations", gain->evaluations}, {"rivals", Json::array()}};
    for (const LoopTiming& rival : gain->rivals) json["search"]["rivals"].push_back(timing_json(rival));
  }
  return result_text(json);
}

std::string reordering_json(const Reordering& reordering) {
  return result_text({{"device", reordering.device},
                      {"improved", reordering.improved},
                      {"before", timing_json(reordering.gain.rivals.front())},
                      {"after", timing_json(reordering.gain.found)},
                      {"evaluations", reordering.gain.evaluations},
                      {"assumptions", reordering.assumptions},
                      {"kept_nops", reordering.kept_nops},
                      {"refusal", reordering.refusal},
                      {"unchecked", reordering.unchecked}});
}

std::string verdict_of(const Tuning& tuning) {
  constexpr std::array kWords = {"", "faster", "slower", "within the error"};
  return kWords[static_cast<int>(tuning.verdict)];
}

std::string tuning_json(const SavedTuning& saved) { return result_text(tuning_object(saved)); }

std::string table_tuning_json(const std::vector<Case>& rows, const std::vector<SavedTuning>& tunings) {
  Json json = row_devices_json(rows);
  json["rows"] = Json::array();
  for (const SavedTuning& saved : tunings) json["rows"].push_back(tuning_object(saved));
  return result_text(json);
}

}  // namespace wavesim::workflows
