// The results of `simulate`: one kernel, a sweep, a table, or the names of a file's kernels.

#include <cmath>
#include <nlohmann/json.hpp>

#include "workflows/advice.h"
#include "workflows/config/problem_json.h"
#include "workflows/results/json_parts.h"
#include "workflows/results/labels.h"
#include "workflows/results/results.h"
#include "workflows/sweep.h"

namespace wavesim::workflows {

namespace {

using traces::Cause;

/// `issuing` is the key for the slots in which an instruction issued, if they belong in the result.
Json causes_json(const traces::Breakdown& cycles, const char* issuing = nullptr) {
  Json json = Json::object();
  for (const Cause cause : cycles.ranked()) {
    if (cause != Cause::none) json[std::string(name(cause))] = cycles[cause];
    if (cause == Cause::none && issuing != nullptr) json[issuing] = cycles[cause];
  }
  return json;
}

Json instruction_json(const isa::Program& program, int index) {
  Json json = {{"index", index}, {"text", instruction_text(program, index)}};
  const isa::Origin& origin = program.origins[index];
  if (origin.line > 0) json["line"] = origin.line;
  if (!origin.source.empty()) json["source"] = origin.source;
  return json;
}

Json costs_json(const isa::Program& program, const std::vector<traces::InstructionCost>& costs,
                const char* issuing) {
  constexpr std::size_t kMostListed = 100;
  Json list = Json::array();
  for (const traces::InstructionCost& cost : costs) {
    const double cycles = issuing != nullptr ? cost.cycles.total() : cost.cycles.stalled();
    if (list.size() == kMostListed || cycles <= 0) break;
    list.emplace_back(instruction_json(program, cost.instruction))
        .update({{"cycles", cycles}, {"causes", causes_json(cost.cycles, issuing)}});
  }
  return list;
}

Json steps_json(const Simulation& simulation) {
  const isa::Program& program = *simulation.run.program;
  Json list = Json::array();
  for (const traces::ListedInstruction& step : listed_steps(simulation)) {
    Json& json = list.emplace_back(instruction_json(program, step.instruction));
    json["issue"] = step.issue;
    json["stall"] = step.cycles.stalled();
    if (step.cycles.worst() != Cause::none) json["cause"] = name(step.cycles.worst());
    if (step.waited_for >= 0) json["waited_for"] = instruction_json(program, step.waited_for);
    if (program.instructions[step.instruction].unit() == isa::Unit::valu) json["hidden"] = step.hidden;
    if (step.lds_access < 0) continue;
    const traces::LdsAccess& access = simulation.run.lds_accesses[step.lds_access];
    if (access.cycles <= access.ideal_cycles) continue;
    json["conflict"] = {
        {"cycles", access.cycles}, {"ideal_cycles", access.ideal_cycles}, {"lanes", access.colliding_lanes}};
  }
  return list;
}

Json loop_json(const Simulation& simulation) {
  if (!simulation.profile.loop) return nullptr;
  const traces::MainLoop& loop = *simulation.profile.loop;
  Json json = {{"cycles_per_iteration", loop.cycles_per_iteration},
               {"mfma_utilization", loop.mfma_utilization},
               {"header", instruction_json(*simulation.run.program, loop.header)},
               {"trips", loop.trip_count},
               {"instructions", loop.instructions},
               {"mfmas", loop.mfmas},
               {"hidden_valu", loop.hidden_valu},
               {"exposed_valu", loop.exposed_valu},
               {"stalls", causes_json(loop.stalls)},
               {"mfma_idle", causes_json(loop.mfma_idle, "other_work")},
               {"mfma_idle_by_instruction",
                costs_json(*simulation.run.program, loop.mfma_idle_by_instruction, "other_work")}};
  if (const auto bracket = simulation.bracket())
    json["cycles_served_by"] = {{"l2", bracket->l2}, {"hbm", bracket->hbm}};
  return json;
}

Json occupancy_json(const models::Occupancy& occupancy) {
  return {{"workgroups_per_cu", occupancy.workgroups},
          {"waves_per_simd", occupancy.waves_per_simd},
          {"limit", name(occupancy.limit)}};
}

Json resources_json(const Resources& resources) {
  const auto& spills = resources.spills;
  return {{"vgprs", resources.demand.vgprs},
          {"agprs", resources.demand.agprs},
          {"sgprs", resources.demand.sgprs},
          {"lds_bytes", resources.demand.lds_bytes},
          {"scratch_bytes", resources.scratch_bytes},
          {"vgpr_spills", spills ? Json(spills->vgprs) : Json()},
          {"sgpr_spills", spills ? Json(spills->sgprs) : Json()}};
}

Json levels_json(const std::vector<sim::LevelTraffic>& traffic) {
  Json levels = Json::array();
  for (const sim::LevelTraffic& level : traffic) {
    levels.push_back({{"name", level.name},
                      {"read_bytes", level.read_bytes},
                      {"written_bytes", level.written_bytes},
                      {"hit_rate", or_null(level.hit_rate)},
                      {"gb_per_s", level.gb_per_s},
                      {"utilization", level.utilization}});
  }
  return levels;
}

Json launch_json(const sim::LaunchResult& launch, const isa::Launch& given) {
  Json buffers = Json::array();
  for (const auto& [name, levels] : launch.buffers)
    buffers.push_back({{"name", name}, {"memory", levels_json(levels)}});
  const Json simulated = {{"whole", launch.extent.whole},
                          {"compute_units", launch.extent.compute_units},
                          {"workgroups", launch.extent.workgroups},
                          {"instructions", launch.extent.instructions}};
  return {{"name", given.program->name},
          {"time_us", launch.time_us},
          {"cycles", launch.cycles},
          {"clock_mhz", launch.clock_mhz},
          {"watts", launch.watts},
          {"mfma_utilization", launch.mfma_utilization},
          {"bound", name(launch.bound)},
          {"occupancy", occupancy_json(launch.occupancy)},
          {"workgroups", launch.workgroups},
          {"rounds", launch.rounds},
          {"tail_share", launch.tail_share},
          {"memory", levels_json(launch.levels)},
          {"buffers", buffers},
          {"instructions", std::round(launch.instructions)},
          {"simulated", simulated}};
}

void add_gpu(Json& json, const Input& input, const GpuRun& gpu) {
  const kernels::Problem* problem = input.problem();
  json["time_us"] = gpu.time_us;
  if (problem != nullptr && gpu.time_us > 0)
    json["tflops"] = kernels::operations(*problem) / gpu.time_us / 1e6;
  json["launch_us"] = gpu.launch_us + gpu.timer_us;
  json["accuracy"] = gpu.accuracy;
  json["wave_instructions"] = std::round(gpu.instructions);
  json["simulated_instructions"] = gpu.simulated_instructions;
  if (problem != nullptr) json["problem"] = to_json(*problem);
  if (const GeneratedKernel* kernel = input.generated()) {
    json["kernel"] = kernels::to_json(kernel->built.recipe.choice.pinned());
    json["schedule"] = scheduler::to_json(kernel->built.recipe.schedule);
    json["approximations"] = kernel->built.recipe.choice.approximations;
  }
  json["launches"] = Json::array();
  for (std::size_t i = 0; i < gpu.launches.size(); ++i) {
    json["launches"].push_back(launch_json(gpu.launches[i], input.job.launches[i]));
  }
}

void add_profile(Json& json, const Simulation& simulation) {
  const traces::Profile& profile = simulation.profile;
  const isa::Program& program = *simulation.run.program;
  json["wave"] = {{"cycles", profile.wave_cycles},
                  {"prologue_cycles", profile.prologue_cycles},
                  {"loop_cycles", profile.loop_cycles},
                  {"epilogue_cycles", profile.epilogue_cycles}};
  json["loops"] = Json::array();
  for (const traces::LoopSummary& loop : profile.loops) {
    json["loops"].push_back({{"number", loop.number},
                             {"header", instruction_json(program, loop.header)},
                             {"mfmas", loop.mfmas},
                             {"trips", loop.trip_count},
                             {"share", loop.share},
                             {"main", loop.main}});
  }
  json["stalls_by_instruction"] = costs_json(program, profile.instructions, nullptr);
  json["stalls_by_source"] = Json::array();
  for (const traces::SourceCost& source : profile.sources) {
    if (source.cycles.stalled() > 0)
      json["stalls_by_source"].push_back({{"source", source.source}, {"cycles", source.cycles.stalled()}});
  }
  json["instructions"] = steps_json(simulation);
}

}  // namespace

std::string simulation_json(const Simulation& simulation, const std::optional<Advice>& advice) {
  const auto occupancy = simulation.occupancy();
  const auto resources = simulation.resources();
  Json json = {{"device", simulation.input.device.name()},
               {"cycles", simulation.cycles},
               {"clock_mhz", simulation.clock_mhz},
               {"time_us", nullptr},
               {"loop", loop_json(simulation)},
               {"stalls", causes_json(simulation.profile.stalls)},
               {"occupancy", occupancy ? occupancy_json(*occupancy) : Json()},
               {"resources", resources ? resources_json(*resources) : Json()},
               {"assumptions", simulation.assumptions},
               {"warnings", simulation.input.warnings},
               {"advice", nullptr}};
  if (advice)
    json["advice"] = {
        {"change", advice->change}, {"reason", advice->reason}, {"gain", or_null(advice->gain)}};
  if (const GpuRun* gpu = simulation.gpu()) add_gpu(json, simulation.input, *gpu);
  if (simulation.run.program) add_profile(json, simulation);
  return result_text(json);
}

std::string sweep_json(const Sweep& sweep) {
  Json points = Json::array();
  for (const SweepPoint& point : sweep.points) {
    Json& json = points.emplace_back(Json{{"values", point.values}});
    for (const SweepFigure& figure : figures_of(point)) json[figure.name] = or_null(figure.value);
    if (!point.fault.empty()) json["error"] = point.fault;
  }
  return result_text({{"keys", sweep.keys}, {"points", points}});
}

std::string predictions_json(const std::vector<Case>& rows,
                             const std::vector<std::optional<Prediction>>& predictions) {
  Json list = Json::array();
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const timings::Timing& row = rows[i].row;
    Json& entry = list.emplace_back(Json{{"line", row.line},
                                         {"problem", problem_label(rows[i])},
                                         {"device", row_device_json(rows[i])},
                                         {"time_us", nullptr}});
    if (!predictions[i]) {
      add_row_fault(entry, row);
      continue;
    }
    const sim::GpuResult& gpu = predictions[i]->gpu;
    entry.update({{"time_us", gpu.time_us},
                  {"cycles", gpu.cycles},
                  {"clock_mhz", gpu.clock_mhz},
                  {"approximations", predictions[i]->approximations}});
  }
  Json json = row_devices_json(rows);
  json["rows"] = std::move(list);
  return result_text(json);
}

std::string kernel_names_json(const std::vector<std::string>& names) {
  return result_text({{"kernels", names}});
}

}  // namespace wavesim::workflows
