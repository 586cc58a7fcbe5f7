#include "cli/report.h"

#include <fmt/format.h>

#include <algorithm>

#include "cli/printing.h"
#include "sim/exec/place.h"
#include "support/text.h"
#include "workflows/results/labels.h"

namespace wavesim::cli {

namespace {

using traces::Breakdown;
using traces::Cause;
using workflows::instruction_text;
using workflows::Simulation;

constexpr std::size_t kRowsShown = 5;

std::string text_of(const Simulation& simulation, int instruction) {
  return clipped(instruction_text(*simulation.run.program, instruction), 64);
}

std::string cause_label(Cause cause) {
  return cause == Cause::none ? "other work" : std::string(name(cause));
}

void print_time(const Simulation& simulation, const workflows::GpuRun& gpu) {
  const kernels::Problem* problem = simulation.input.problem();
  std::string rate;
  if (const auto bytes = problem != nullptr ? kernels::bytes_moved(*problem) : std::nullopt) {
    rate = fmt::format(", {} GB/s", short_number(static_cast<double>(*bytes) / gpu.time_us / 1e3));
  } else if (problem != nullptr && kernels::operations(*problem) > 0) {
    rate = fmt::format(", {} TFLOPS", short_number(kernels::operations(*problem) / gpu.time_us / 1e6));
  }
  const char* why =
      std::ranges::any_of(gpu.launches, &sim::LaunchResult::power_limited) ? "power limit" : "peak";
  if (simulation.input.conditions.clock_mhz) why = "as given";
  print_field("time", fmt::format("{} us{} at {:.0f} MHz ({}); {} cycles and {} us of launch cost",
                                  short_number(gpu.time_us), rate, gpu.clock_mhz, why, whole(gpu.cycles),
                                  short_number(gpu.launch_us + gpu.timer_us)));
  print_field("accuracy", gpu.accuracy);
}

void print_launches(const isa::Job& job, const workflows::GpuRun& gpu) {
  fmt::print("\nLaunches; the rest of this report is on launch {}, the longest\n", gpu.main_launch());
  Table table({">launch", "kernel", ">us", ">MHz", "bound by"});
  for (std::size_t index = 0; index < gpu.launches.size(); ++index) {
    const sim::LaunchResult& launch = gpu.launches[index];
    table.add({std::to_string(index), clipped(job.launches[index].program->name, 56),
               short_number(launch.time_us), fmt::format("{:.0f}", launch.clock_mhz),
               std::string(name(launch.bound))});
  }
  table.print(2);
  fmt::print("\n");
}

std::string spills_text(const workflows::Resources& resources) {
  std::vector<std::string> spilled;
  const isa::Spills spills = resources.spills.value_or(isa::Spills{});
  if (spills.vgprs > 0) spilled.push_back(counted(spills.vgprs, "VGPR spill"));
  if (spills.sgprs > 0) spilled.push_back(counted(spills.sgprs, "SGPR spill"));
  if (spilled.empty()) spilled.emplace_back(resources.spills ? "no spills" : "spills not counted");
  if (resources.scratch_bytes > 0)
    spilled.push_back(counted(resources.scratch_bytes, "byte") + " of scratch a lane");
  return join(spilled, ", ");
}

void print_resources(const workflows::Resources& resources, bool has_descriptor) {
  const models::Demand& demand = resources.demand;
  // Bare assembly is given all of the LDS unless an option says otherwise.
  const std::string lds = demand.lds_bytes > 0 ? counted(demand.lds_bytes, "byte") + " of LDS"
                          : has_descriptor     ? "no LDS"
                                               : "LDS not declared";
  print_field("resources",
              fmt::format("{}, {}, {}; {}; {}", counted(demand.vgprs, "VGPR"), counted(demand.agprs, "AGPR"),
                          counted(demand.sgprs, "SGPR"), lds, spills_text(resources)));
}

void print_chip(const sim::LaunchResult& launch) {
  const std::string rounds = launch.rounds < 0.01 ? "under 0.01" : fmt::format("{:.2f}", launch.rounds);
  print_field("chip",
              fmt::format("bound by {}; {} in {} rounds; the tail leaves {} of the CUs' time empty",
                          name(launch.bound), counted(static_cast<double>(launch.workgroups), "workgroup"),
                          rounds, percent(launch.tail_share)));
  std::vector<std::string> levels;
  for (const sim::LevelTraffic& level : launch.levels) {
    const std::string hits = level.hit_rate ? fmt::format(" ({:.0f}% hits)", 100 * *level.hit_rate) : "";
    levels.push_back(fmt::format("{} {:.1f}{}", level.name, level.gb_per_s / 1000, hits));
  }
  print_field("TB/s", join(levels, ", "));
}

void print_extent(const sim::LaunchResult& launch) {
  const sim::Extent& extent = launch.extent;
  const std::string ran =
      fmt::format("{} on {}", counted(static_cast<double>(extent.workgroups), "workgroup"),
                  counted(extent.compute_units, "CU"));
  print_field("simulated", extent.whole
                               ? "the whole launch, " + counted(launch.instructions, "instruction")
                               : fmt::format("a sample of {}, {} for the launch's {}", ran,
                                             counted(static_cast<double>(extent.instructions), "instruction"),
                                             whole(launch.instructions)));
}

/// As in "17.0 MB", and empty for nothing.
std::string bytes_text(double bytes) {
  if (bytes < 0.5) return "";
  if (bytes < 1e3) return whole(bytes) + " B";
  if (bytes < 1e6) return short_number(bytes / 1e3) + " kB";
  return bytes < 1e9 ? short_number(bytes / 1e6) + " MB" : short_number(bytes / 1e9) + " GB";
}

/// Lists the buffers that the waves move most bytes from and to.
void print_buffers(std::vector<sim::BufferTraffic> buffers) {
  if (buffers.empty()) return;
  std::ranges::stable_sort(buffers, std::greater(), [](const sim::BufferTraffic& buffer) {
    return buffer.levels.front().read_bytes + buffer.levels.front().written_bytes;
  });
  const auto caches = [](const sim::BufferTraffic& buffer) {
    return std::span(buffer.levels).first(buffer.levels.size() - 1);
  };
  std::vector<std::string> headings = {"buffer", ">read", ">written"};
  for (const sim::LevelTraffic& level : caches(buffers.front()))
    headings.push_back(fmt::format(">{} hits", level.name));
  headings.insert(headings.end(), {">from HBM", ">to HBM"});
  Table table(std::move(headings));
  for (const sim::BufferTraffic& buffer : std::span(buffers).first(std::min(buffers.size(), kRowsShown))) {
    const sim::LevelTraffic &l1 = buffer.levels.front(), &hbm = buffer.levels.back();
    std::vector<std::string> cells = {clipped(buffer.name, 24), bytes_text(l1.read_bytes),
                                      bytes_text(l1.written_bytes)};
    for (const sim::LevelTraffic& level : caches(buffer))
      cells.push_back(level.hit_rate ? fmt::format("{:.0f}%", 100 * *level.hit_rate) : "");
    cells.insert(cells.end(), {bytes_text(hbm.read_bytes), bytes_text(hbm.written_bytes)});
    table.add(std::move(cells));
  }
  fmt::print("\nTraffic by buffer{}\n",
             buffers.size() > kRowsShown
                 ? fmt::format(": the busiest {} of {}; --json lists them all", kRowsShown, buffers.size())
                 : "");
  table.print(2);
}

/// Counts the vector instructions that run under MFMAs, as in "exp 40 of 66, rescale 90 of 128". The purpose
/// with the most exposed ones comes first. Someone's own kernel has
/// no operations, so its instructions go by mnemonic.
std::string hidden_by_purpose(const Simulation& simulation, const traces::MainLoop& loop) {
  struct Count {
    std::string_view purpose;
    double all = 0, hidden = 0;
  };
  const isa::Program& program = *simulation.run.program;
  std::vector<Count> counts;
  for (const traces::ListedInstruction& step : loop.steps) {
    const isa::Instruction& instruction = program.instructions[step.instruction];
    if (instruction.unit() != isa::Unit::valu) continue;
    const std::string_view purpose = simulation.input.generated() != nullptr
                                         ? split(program.origins[step.instruction].source, '.')[0]
                                         : instruction.opcode->name;
    auto count = std::ranges::find(counts, purpose, &Count::purpose);
    if (count == counts.end()) count = counts.insert(count, {purpose});
    count->all += step.executions;
    count->hidden += step.executions * step.hidden;
  }
  std::ranges::stable_sort(counts, {}, [](const Count& count) { return count.hidden - count.all; });
  std::vector<std::string> parts;
  for (const Count& count : std::span(counts).first(std::min(counts.size(), 2 * kRowsShown)))
    parts.push_back(fmt::format("{} {} of {}", count.purpose, whole(count.hidden), whole(count.all)));
  return join(parts, ", ");
}

void print_loop(const Simulation& simulation, const traces::MainLoop& loop) {
  const traces::Profile& profile = simulation.profile;
  const std::string use = loop.mfmas > 0 ? fmt::format("; MFMA use {}", percent(loop.mfma_utilization)) : "";
  print_field("main loop",
              fmt::format("{} cycles per iteration of {} and {}{}", whole(loop.cycles_per_iteration),
                          counted(loop.instructions, "instruction"), counted(loop.mfmas, "MFMA"), use));
  if (const auto bracket = simulation.bracket()) {
    print_field("", fmt::format("{} with loads served by L2, as in this report; {} by HBM",
                                whole(bracket->l2), whole(bracket->hbm)));
  }
  if (loop.mfmas > 0 && loop.hidden_valu + loop.exposed_valu >= loop.mfmas / 2) {
    print_field(
        "",
        fmt::format("{} vector instructions run hidden under MFMAs and {} do not; --instructions says which",
                    whole(loop.hidden_valu), whole(loop.exposed_valu)));
    print_field("", "hidden: " + hidden_by_purpose(simulation, loop));
  }
  if (simulation.input.generated() == nullptr && profile.loops.size() > 1) {
    std::vector<std::string> loops;
    for (const traces::LoopSummary& each : profile.loops) {
      if (loops.size() >= kRowsShown && !each.main) continue;
      loops.push_back(fmt::format("{} at {}{}", each.number,
                                  sim::place_of(*simulation.run.program, each.header),
                                  each.main ? " (main)" : ""));
    }
    print_field("loops", join(loops, ", ") + "; --loop picks one");
  }
  print_field("split", fmt::format("prologue {}, loop {}, epilogue {} of a wave's {} cycles",
                                   percent(profile.prologue_cycles / profile.wave_cycles),
                                   percent(profile.loop_cycles / profile.wave_cycles),
                                   percent(profile.epilogue_cycles / profile.wave_cycles),
                                   whole(profile.wave_cycles)));
}

/// With `own_slots`, the slots in which an instruction issued count as lost too: the matrix core sat idle.
void print_losses(const Simulation& simulation, std::string_view title, const Breakdown& causes,
                  std::vector<traces::InstructionCost> instructions, bool own_slots) {
  const auto lost = [&](const Breakdown& cycles) { return own_slots ? cycles.total() : cycles.stalled(); };
  fmt::print("\n{}: {}\n", title, whole(lost(causes)));
  std::vector<std::string> parts;
  for (const Cause cause : causes.ranked()) {
    if ((own_slots || cause != Cause::none) && causes[cause] >= 0.5) {
      parts.push_back(fmt::format("{} {}", cause_label(cause), whole(causes[cause])));
    }
  }
  if (parts.empty()) return;
  print_field("  by cause", join(parts, ", "));
  std::ranges::stable_sort(instructions, std::greater(), [&](const auto& cost) { return lost(cost.cycles); });
  Table table({">cycles", "cause", "where", "instruction"});
  for (const auto& cost : std::span(instructions).first(std::min(instructions.size(), kRowsShown))) {
    if (lost(cost.cycles) < 0.5) break;
    table.add({whole(lost(cost.cycles)), cause_label(cost.cycles.worst()),
               sim::place_of(*simulation.run.program, cost.instruction),
               text_of(simulation, cost.instruction)});
  }
  table.print(2);
}

void print_stalls(const Simulation& simulation) {
  const traces::Profile& profile = simulation.profile;
  if (!profile.loop) {
    print_losses(simulation, "Stalled cycles of a wave", profile.stalls, profile.instructions, false);
  } else if (profile.loop->mfmas > 0) {
    print_losses(simulation, "Idle MFMA cycles per iteration", profile.loop->mfma_idle,
                 profile.loop->mfma_idle_by_instruction, true);
  } else {
    std::vector<traces::InstructionCost> steps;
    for (const traces::ListedInstruction& step : profile.loop->steps)
      steps.push_back({step.instruction, step.executions, step.cycles});
    print_losses(simulation, "Stalled cycles per iteration", profile.loop->stalls, steps, false);
  }
  if (simulation.input.generated() != nullptr || profile.sources.empty()) return;
  std::vector<std::string> lines;
  for (const auto& source : std::span(profile.sources).first(std::min(profile.sources.size(), kRowsShown))) {
    const std::string file = std::filesystem::path(source.source).filename();
    lines.push_back(fmt::format("{} {}", clipped(file, 40),
                                percent(source.cycles.stalled() / std::max(1.0, profile.stalls.stalled()))));
  }
  print_field("  source", "of all stalls: " + join(lines, ", "));
}

std::string remark_on(const Simulation& simulation, const traces::ListedInstruction& step) {
  const isa::Program& program = *simulation.run.program;
  if (step.waited_for >= 0) return "waits for " + sim::place_of(program, step.waited_for);
  if (step.lds_access >= 0) {
    const traces::LdsAccess& access = simulation.run.lds_accesses[step.lds_access];
    if (access.cycles <= access.ideal_cycles) return "";
    return fmt::format("{} bank cycles for {}: lanes {} collide", access.cycles, access.ideal_cycles,
                       fmt::join(access.colliding_lanes, ","));
  }
  if (program.instructions[step.instruction].unit() != isa::Unit::valu || simulation.profile.mfma_cycles == 0)
    return "";
  return step.hidden >= 0.5 ? "hidden" : "not hidden";
}

}  // namespace

void print_report(const Simulation& simulation, const std::optional<workflows::Advice>& advice) {
  const workflows::Input& input = simulation.input;
  fmt::print("{} on {}, simulated\n\n", clipped(workflows::title_of(input), 90), input.device.name());
  if (!simulation.run.program)
    return print_field("time", "0 us: the problem is empty, so nothing is launched");
  if (const auto* kernel = input.generated()) print_field("kernel", kernel_summary(kernel->built));
  if (const workflows::GpuRun* gpu = simulation.gpu()) {
    print_time(simulation, *gpu);
    if (gpu->launches.size() > 1) print_launches(input.job, *gpu);
  } else {
    print_field(
        "cycles",
        fmt::format("{} for {}{}", whole(simulation.cycles), counted(simulation.profile.waves, "wave"),
                    input.traced() != nullptr ? "; `compare` sets them beside the measured ones"
                                              : "; a time needs a config with a launch"));
  }
  if (simulation.profile.loop) print_loop(simulation, *simulation.profile.loop);
  if (const auto resources = simulation.resources())
    print_resources(*resources, simulation.run.program->descriptor.has_value());
  if (const auto occupancy = simulation.occupancy()) {
    print_field("occupancy",
                fmt::format("{} per CU, {:g} wave{} per SIMD; limited by {}",
                            counted(occupancy->workgroups, "workgroup"), occupancy->waves_per_simd,
                            occupancy->waves_per_simd == 1 ? "" : "s", name(occupancy->limit)));
  }
  if (const sim::LaunchResult* launch = simulation.main_launch()) {
    print_chip(*launch);
    print_extent(*launch);
    print_buffers(launch->buffers);
  }
  print_stalls(simulation);
  fmt::print("\n");
  if (advice) print_field("try", fmt::format("{} ({})", advice->change, advice->reason));
  print_fields("assumed", simulation.assumptions);
}

void print_instructions(const Simulation& simulation) {
  const traces::Profile& profile = simulation.profile;
  if (!simulation.run.program) return;
  Table table({"where", ">issue", ">stall", "cause", "instruction", ""});
  for (const traces::ListedInstruction& step : workflows::listed_steps(simulation)) {
    const bool stalled = step.cycles.stalled() >= 0.05;
    table.add({sim::place_of(*simulation.run.program, step.instruction), fmt::format("{:.0f}", step.issue),
               stalled ? fmt::format("{:.1f}", step.cycles.stalled()) : "",
               stalled ? cause_label(step.cycles.worst()) : "", text_of(simulation, step.instruction),
               remark_on(simulation, step)});
  }
  fmt::print("\n{}\n", profile.loop ? "One iteration, as a mean over the steady ones" : "The first wave");
  table.print(2);
}

}  // namespace wavesim::cli
