#include "sim/cu/standalone.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "models/chip.h"
#include "sim/cu/compute_unit.h"
#include "sim/cu/executed.h"
#include "sim/memory/unit_memory.h"
#include "support/error.h"

namespace wavesim::sim {
namespace {

/// A loop is fast-forwarded after this many iterations, unless the caller asks for more.
constexpr int kStreamedIterations = 256, kStreamedOuterIterations = 32;
constexpr std::int64_t kStreamedInstructions = 1 << 19;

/// The index of the loop with this header; -1, the main loop, for a negative one.
int loop_at(const isa::ControlFlow& flow, int header) {
  if (header < 0) return -1;
  const auto loop = std::ranges::find(flow.loops, header, &isa::Loop::header);
  if (loop == flow.loops.end()) fail("no loop starts at instruction {}", header);
  return static_cast<int>(loop - flow.loops.begin());
}

}  // namespace

traces::Run run_standalone(std::shared_ptr<const isa::Program> program, const models::Device& device,
                           const StandaloneOptions& options) {
  const isa::Launch launch = {
      .program = program,
      .grid = {options.groups, 1, 1},
      .workgroup = options.workgroup,
      .lds_bytes = options.lds_bytes > 0 ? options.lds_bytes : device.resources().lds_bytes};
  const int slots = device.resources().wave_slots * isa::kSimds;
  if (std::int64_t{options.groups} * launch.waves() > slots) {
    fail("{} workgroups of {} waves do not fit the {} wave slots of a compute unit", options.groups,
         launch.waves(), slots);
  }

  const models::Chip& chip = device.chip();
  const bool from_l2 = options.served_by == ServedBy::l2;
  const Cycle latency = std::lround(from_l2 ? chip.l2_latency() : chip.hbm_latency(chip.peak_mhz));
  UnitMemory memory = UnitMemory::idle(device, static_cast<double>(latency));
  const TimedProgram timed(*program, device.core());
  ComputeUnit unit(timed, memory, {.record = true});

  const std::shared_ptr<const Executable> executable = prepare(program);
  const PathChoice path = {loop_at(control_flow_of(*executable), options.loop_header), options.iterations};
  const Dispatch dispatch(
      launch, {},
      {.path = path,
       .streamed_iterations = std::max(options.iterations, kStreamedIterations),
       .streamed_outer_iterations = std::max(options.iterations, kStreamedOuterIterations),
       .streamed_instructions = kStreamedInstructions,
       .record_lds_accesses = true},
      executable);
  std::vector<Workgroup> groups;
  for (int id = 0; id < options.groups; ++id) {
    unit.add_workgroup(id, wave_starts(groups.emplace_back(dispatch, id)), 0);
  }
  while (unit.run()) {
  }

  traces::Run run = {.program = std::move(program)};
  unit.take_record(run);
  add_notes(groups, run);
  if (std::ranges::count(run.program->instructions, isa::Unit::vmem, &isa::Instruction::unit) > 0) {
    run.assumptions.push_back(fmt::format("Every global access is served by {} in {} cycles.",
                                          from_l2 ? "the L2" : "the HBM", latency));
  }
  return run;
}

}  // namespace wavesim::sim
