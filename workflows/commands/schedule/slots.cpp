#include "workflows/commands/schedule/slots.h"

#include <algorithm>
#include <span>

#include "isa/text/text.h"
#include "scheduler/lower.h"
#include "support/error.h"

namespace wavesim::workflows {

namespace {

/// The first steady pass: from the loop's header to its first branch.
std::vector<Slot> slots_of(const isa::Program& program, std::span<const traces::InstructionCost> costs) {
  const int header = scheduler::steady_header(program);
  if (header < 0) return {};
  std::vector<traces::Breakdown> idle_at(program.instructions.size());
  for (const traces::InstructionCost& cost : costs) idle_at[cost.instruction] = cost.cycles;

  std::vector<Slot> slots = {{.number = -1}};
  std::vector<traces::Breakdown> idle(1);
  for (int i = header; i == header || program.instructions[i - 1].unit() != isa::Unit::branch; ++i) {
    const isa::Instruction& instruction = program.instructions[i];
    const std::string& name = program.origins[i].source;
    idle.back() += idle_at[i];
    std::vector<std::string>& work = slots.back().work;
    if (instruction.unit() == isa::Unit::mfma) {
      slots.push_back({slots.back().number + 1, name});
      idle.emplace_back();
    } else if (instruction.has(isa::Trait::wait) || instruction.has(isa::Trait::nop)) {
      work.push_back(isa::to_text(instruction, program.target));
    } else if (instruction.has(isa::Trait::barrier) || std::ranges::count(work, name) == 0) {
      work.push_back(name);
    }
  }
  // What stalls at the top of the loop is in the shadow of the last MFMA.
  if (slots.size() > 1 && slots[0].work.empty()) {
    idle.back() += idle.front();
    idle.erase(idle.begin());
    slots.erase(slots.begin());
  }
  for (std::size_t i = 0; i < slots.size(); ++i) {
    slots[i].idle_cycles = idle[i].total();
    if (slots[i].idle_cycles > 0) slots[i].cause = idle[i].ranked().front();
  }
  return slots;
}

}  // namespace

ScheduleView show_schedule(const InputRequest& request) {
  Input input = load_input(request);
  if (input.generated() == nullptr) {
    fail("{}: has a 'launch', whose kernel Wavesim does not generate; give `schedule` that kernel's assembly",
         request.path.string());
  }
  ScheduleView view{simulate(std::move(input))};
  const Simulation& simulation = view.simulation;
  const auto& [config, built] = std::get<GeneratedKernel>(simulation.input.source);
  const scheduler::Options& options = built.recipe.schedule;
  view.policy = options.order.empty() ? name(options.policy) : "order";
  view.saved_config = config_text(pinned(config, built));

  const auto& program = built.kernels->programs[built.kernels->main];
  const auto& loop = simulation.profile.loop;
  std::span<const traces::InstructionCost> idle;
  if (loop && simulation.run.program == program) idle = loop->mfma_idle_by_instruction;
  view.slots = slots_of(*program, idle);
  return view;
}

}  // namespace wavesim::workflows
