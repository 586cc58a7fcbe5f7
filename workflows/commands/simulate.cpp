#include "workflows/simulate.h"

#include <algorithm>
#include <map>
#include <set>

#include "isa/analysis/control_flow.h"
#include "models/chip.h"
#include "sim/check/execution.h"
#include "sim/check/polling.h"
#include "sim/cu/replay.h"
#include "sim/cu/standalone.h"
#include "sim/exec/place.h"
#include "sim/exec/state/job_memory.h"
#include "support/error.h"
#include "traces/activity.h"
#include "workflows/commands/accuracy.h"
#include "workflows/input/overrun.h"

namespace wavesim::workflows {

namespace {

void assume(Simulation& simulation, const std::vector<std::string>& assumptions) {
  for (const std::string& assumption : assumptions) {
    if (std::ranges::count(simulation.assumptions, assumption) == 0)
      simulation.assumptions.push_back(assumption);
  }
}

double span_of(const traces::Run& run) {
  // Each shader engine has its own time origin, and its waves are in order of start.
  std::map<int, traces::Cycle> origins;
  double longest = 0;
  for (const traces::WaveRun& wave : run.waves) {
    const traces::Cycle origin = origins.try_emplace(wave.engine, wave.begin).first->second;
    longest = std::max(longest, static_cast<double>(wave.end - origin) + skipped_cycles(wave));
  }
  return longest;
}

void finish_one_unit(Simulation& simulation, const SimulateOptions& options) {
  simulation.profile = traces::profile(simulation.run, options.loop);
  simulation.cycles = span_of(simulation.run);
  simulation.clock_mhz =
      simulation.input.conditions.clock_mhz.value_or(simulation.input.device.chip().peak_mhz);
  assume(simulation, simulation.run.assumptions);
}

std::optional<sim::Finding> find_deadlock(const isa::Job& job, const models::Device& device) {
  const std::vector<sim::Finding> findings = sim::check_execution(job, {.device = &device}).findings;
  const auto found = std::ranges::find(findings, sim::Finding::Kind::deadlock, &sim::Finding::kind);
  return found != findings.end() ? std::optional(*found) : std::nullopt;
}

/// Sampled workgroups would pass a flag that never rises, and give a time for a kernel that hangs.
void refuse_deadlock(const Input& input) {
  std::set<int> awaited;  // buffers
  for (const isa::Launch& launch : input.job.launches) {
    if (const auto flag = sim::stalling_flag(launch, input.job.buffers, input.device))
      awaited.insert(sim::buffer_at(input.job.buffers, *flag));
  }
  if (awaited.empty()) return;
  const auto place = [&](const sim::Finding& finding) {
    return sim::place_of(*input.job.launches[finding.launch].program, finding.instructions.front());
  };
  // The flag may be computed. Only the full check can tell that it never rises.
  if (const auto deadlock = find_deadlock(input.job, input.device))
    fail("{}: the kernel deadlocks: {}", place(*deadlock), deadlock->message);
  for (const int buffer : awaited) {
    if (buffer < 0 || input.job.buffers[buffer].holds_data()) continue;
    isa::Job job = input.job;
    job.buffers[buffer].role = isa::Buffer::Role::zeroed;
    if (const auto deadlock = find_deadlock(job, input.device)) {
      fail(
          "{}: the kernel waits for a flag in buffer '{}', which holds no data, and deadlocks if that starts "
          "as "
          "zeros; give it a `type` and `data`",
          place(*deadlock), job.buffers[buffer].name);
    }
  }
}

void run_launched(Simulation& simulation, const SimulateOptions& options) {
  if (options.iterations || options.groups_per_cu != 1) {
    fail("--iterations and --groups-per-cu are for a kernel without a launch; leave them out for a config");
  }
  const Input& input = simulation.input;
  if (const OwnLaunch* own = input.own_launch()) {
    refuse_overrun(input.job, *own);
    refuse_deadlock(input);
  }
  const kernels::Problem* problem = input.problem();
  GpuRun& gpu = simulation.mode.emplace<GpuRun>(
      GpuRun{sim::simulate_job(input.job, input.device, input.conditions,
                               {.exact = options.exact, .record = true, .spans = options.spans})});
  gpu.accuracy =
      accuracy_note(input.device, problem != nullptr ? std::optional(*problem) : std::nullopt, &gpu);
  simulation.cycles = gpu.cycles;
  simulation.clock_mhz = gpu.clock_mhz;
  assume(simulation, gpu.assumptions);
  if (gpu.launches.empty()) return;
  simulation.run = std::move(gpu.launches[gpu.main_launch()].run);
  simulation.profile = traces::profile(simulation.run, options.loop);
}

int header_of(const isa::Program& program, int loop) {
  const auto loops = isa::control_flow(program).loops;
  if (loops.empty()) fail("--loop {}: the kernel has no loop; leave the option out", loop);
  if (loop > std::ssize(loops))
    fail("--loop {}: the kernel's last loop is number {}; name a lower one", loop, loops.size());
  return loops[loop - 1].header;
}

void run_unlaunched(Simulation& simulation, const SimulateOptions& options) {
  const Input& input = simulation.input;
  const isa::Launch& launch = input.job.launches.front();
  const auto occupancy =
      models::occupancy(input.device, models::demand_of(*launch.program, launch.waves(), launch.lds_bytes));
  if (occupancy.workgroups < options.groups_per_cu) {
    fail(
        "{}: a compute unit holds {} workgroups of {} waves, limited by {}; lower --groups-per-cu, "
        "--workgroup-size or --lds-bytes",
        launch.program->file, occupancy.workgroups, launch.waves(), name(occupancy.limit));
  }
  ComputeUnitRun& unit = simulation.mode.emplace<ComputeUnitRun>(ComputeUnitRun{});
  if (launch.program->descriptor) unit.occupancy = occupancy;
  sim::StandaloneOptions standalone{
      .workgroup = launch.workgroup, .groups = options.groups_per_cu, .lds_bytes = launch.lds_bytes};
  if (options.iterations) standalone.iterations = *options.iterations;
  if (options.loop) standalone.loop_header = header_of(*launch.program, *options.loop);
  simulation.run = at_place(launch.program->file,
                            [&] { return sim::run_standalone(launch.program, input.device, standalone); });
  finish_one_unit(simulation, options);

  const auto& loop = simulation.profile.loop;
  // Any loop's accesses count: some waves may load in one loop for those that compute in another.
  const auto repeats_access = [&](const traces::InstructionCost& cost) {
    return launch.program->instructions[cost.instruction].unit() == isa::Unit::vmem && cost.executions > 1;
  };
  if (!loop || std::ranges::none_of(simulation.profile.instructions, repeats_access)) return;
  standalone.served_by = sim::ServedBy::hbm;
  const traces::Profile slow =
      traces::profile(sim::run_standalone(launch.program, input.device, standalone), options.loop);
  if (slow.loop) unit.bracket = {loop->cycles_per_iteration, slow.loop->cycles_per_iteration};
}

void run_traced(Simulation& simulation, const TracedRun& traced, const SimulateOptions& options) {
  simulation.run = at_place(traced.folder.string(), [&] {
    return sim::replay(traced.trace->run, simulation.input.device, traced.workgroup);
  });
  finish_one_unit(simulation, options);
}

}  // namespace

const sim::LaunchResult* Simulation::main_launch() const {
  const GpuRun* whole = gpu();
  return whole != nullptr && !whole->launches.empty() ? &whole->launches[whole->main_launch()] : nullptr;
}

std::optional<models::Occupancy> Simulation::occupancy() const {
  if (const auto* unit = std::get_if<ComputeUnitRun>(&mode)) return unit->occupancy;
  if (const sim::LaunchResult* launch = main_launch()) return launch->occupancy;
  return std::nullopt;
}

std::optional<Resources> Simulation::resources() const {
  if (std::holds_alternative<TraceReplay>(mode) || input.job.launches.empty()) return std::nullopt;
  const GpuRun* whole = gpu();
  return resources_of(input.job.launches[whole != nullptr ? whole->main_launch() : 0]);
}

std::optional<MemoryBracket> Simulation::bracket() const {
  const auto* unit = std::get_if<ComputeUnitRun>(&mode);
  return unit != nullptr ? unit->bracket : std::nullopt;
}

Simulation simulate(Input input, const SimulateOptions& options) {
  Simulation simulation{.input = std::move(input)};
  assume(simulation, simulation.input.assumptions);
  if (const TracedRun* traced = simulation.input.traced()) {
    run_traced(simulation, *traced, options);
  } else if (simulation.input.launched()) {
    run_launched(simulation, options);
  } else {
    run_unlaunched(simulation, options);
  }
  return simulation;
}

Simulation simulate(const InputRequest& request, const SimulateOptions& options) {
  const bool is_trace = kind_of(request.path) == InputKind::thread_trace;
  return simulate(is_trace ? load_trace(request) : load_input(request), options);
}

std::vector<traces::ListedInstruction> listed_steps(const Simulation& simulation) {
  if (simulation.profile.loop) return simulation.profile.loop->steps;
  const traces::Run& run = simulation.run;
  std::vector<traces::ListedInstruction> steps;
  if (run.waves.empty()) return steps;
  const traces::WaveRun& wave = run.waves.front();
  std::map<int, int> first_access;  // by instruction
  for (int i = 0; i < std::ssize(run.lds_accesses); ++i)
    first_access.try_emplace(run.lds_accesses[i].instruction, i);
  traces::Cycle free = wave.begin;
  for (const traces::Issue& issue : wave.issues) {
    traces::ListedInstruction& step = steps.emplace_back(
        traces::ListedInstruction{issue.instruction, 1, static_cast<double>(issue.issue - wave.begin)});
    step.cycles[issue.idle] += static_cast<double>(issue.attempt - free);
    step.cycles[issue.stall] += static_cast<double>(issue.issue - issue.attempt);
    free = issue.issue + traces::kSlot;
    if (issue.waited_for >= 0) step.waited_for = wave.issues[issue.waited_for].instruction;
    const auto access = first_access.find(issue.instruction);
    if (access != first_access.end()) step.lds_access = access->second;
  }
  return steps;
}

}  // namespace wavesim::workflows
