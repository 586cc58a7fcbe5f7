#include "workflows/view.h"

#include <algorithm>

#include "sim/check/code.h"
#include "support/error.h"
#include "workflows/check.h"

namespace wavesim::workflows {
namespace {

namespace fs = std::filesystem;

/// The path as the user typed it, if that is short and relative. Pages get passed around, so of any other
/// path only the last part is shown.
std::string input_name(const fs::path& input) {
  constexpr std::size_t kLongest = 40;
  fs::path path = input.lexically_normal();
  if (!path.has_filename()) path = path.parent_path();
  return path.is_relative() && path.native().size() <= kLongest ? path : path.filename();
}

void add_verdict(ViewedRun& viewed, const sim::Verdict& verdict, int launch) {
  for (const sim::Finding& finding : verdict.findings) {
    if (finding.launch == launch) viewed.findings.push_back(finding);
  }
  for (const std::string& unchecked : verdict.unchecked) viewed.notes.push_back("Not checked: " + unchecked);
}

ViewedRun view_trace(traces::Run run, const fs::path& folder, const SimulateOptions& options) {
  ViewedRun viewed{.input = input_name(folder),
                   .profile = at_place(folder.string(), [&] { return traces::profile(run, options.loop); }),
                   .notes = run.assumptions};
  viewed.notes.emplace_back(
      "A trace records when a wave stalled, not why, so causes follow from the kind of instruction.");
  viewed.notes.emplace_back(
      "A trace does not record when a load ends, so it counts as in flight until its wait passes.");
  if (run.measured) viewed.workgroups = traces::read_occupancy(folder);
  add_verdict(viewed, sim::check_code(*run.program), 0);
  viewed.run = std::move(run);
  return viewed;
}

std::vector<std::string> facts_of(const Simulation& simulation) {
  const Input& input = simulation.input;
  std::vector<std::string> facts = {input.device.name()};
  const kernels::Problem* problem = input.problem();
  if (problem != nullptr) facts.push_back(title_of(input));
  if (input.traced() != nullptr) facts.emplace_back("typical memory times, as a trace has no addresses");
  const GpuRun* gpu = simulation.gpu();
  if (gpu == nullptr) return facts;
  const double time_us = gpu->time_us;
  facts.push_back(fmt::format("{:.1f} µs at {:.0f} MHz", time_us, simulation.clock_mhz));
  const double operations = problem != nullptr ? kernels::operations(*problem) : 0;
  if (operations > 0) facts.push_back(fmt::format("{:.1f} TFLOPS", operations / time_us / 1e6));
  return facts;
}

/// Adds the workgroups of the main launch, and says what the page leaves out of the job.
void add_gpu_run(ViewedRun& viewed, const GpuRun& gpu) {
  const std::size_t shown = gpu.main_launch();
  viewed.workgroups = gpu.launches[shown].spans;
  if (!gpu.accuracy.empty()) viewed.notes.push_back(gpu.accuracy);
  if (gpu.launches.size() > 1) {
    viewed.facts.push_back(
        fmt::format("showing launch {} of {}, the longest", shown + 1, gpu.launches.size()));
  }
  if (const std::int64_t all = gpu.launches[shown].workgroups; all > std::ssize(viewed.workgroups)) {
    viewed.facts.push_back(
        fmt::format("showing the first {} of {} workgroups", viewed.workgroups.size(), all));
  }
}

ViewedRun view_simulated(const Simulation& simulation, const fs::path& input) {
  if (!simulation.run.program) fail("{}: the problem is empty, so there is no run to show", input.string());
  ViewedRun viewed{.input = input_name(input),
                   .facts = facts_of(simulation),
                   .run = simulation.run,
                   .profile = simulation.profile,
                   .compute_units = simulation.input.device.resources().compute_units,
                   .notes = simulation.input.warnings};
  std::ranges::copy(simulation.assumptions, std::back_inserter(viewed.notes));
  const GpuRun* gpu = simulation.gpu();
  if (gpu != nullptr) add_gpu_run(viewed, *gpu);
  add_verdict(viewed, check_job(simulation.input), gpu != nullptr ? static_cast<int>(gpu->main_launch()) : 0);
  return viewed;
}

/// The number of the loop that the simulation reports, so that its trace reports the same.
SimulateOptions same_loop(const traces::Profile& profile) {
  if (!profile.loop || profile.loop->headers.size() > 1) return {};
  return {.loop =
              std::ranges::find(profile.loops, profile.loop->header, &traces::LoopSummary::header)->number};
}

}  // namespace

std::vector<ViewedRun> view(const Simulation& simulation, const fs::path& input) {
  std::vector<ViewedRun> runs;
  if (const TracedRun* traced = simulation.input.traced())
    runs.push_back(view_trace(traced->trace->run, input, same_loop(simulation.profile)));
  runs.push_back(view_simulated(simulation, input));
  return runs;
}

std::vector<ViewedRun> view(std::span<const InputRequest> inputs, SimulateOptions options) {
  options.spans = true;
  if (inputs.size() == 1) return view(simulate(inputs[0], options), inputs[0].path);
  std::vector<ViewedRun> runs;
  for (const InputRequest& input : inputs) {
    if (kind_of(input.path) == InputKind::thread_trace) {
      auto trace = traces::read_thread_trace(input.path, named_target(input.overrides));
      runs.push_back(view_trace(std::move(trace.run), input.path, options));
    } else {
      runs.push_back(view_simulated(simulate(input, options), input.path));
    }
  }
  return runs;
}

}  // namespace wavesim::workflows
