#include "sim/exec/executable.h"

#include <algorithm>

#include "isa/tables/mfma.h"
#include "sim/exec/semantics/lane_function.h"
#include "sim/exec/semantics/transfer.h"
#include "sim/exec/slice.h"
#include "sim/exec/state/wave.h"
#include "sim/exec/timing/costs.h"
#include "support/error.h"
#include "support/integers.h"

namespace wavesim::sim {
namespace {

using isa::Instruction;
using isa::Trait;
using isa::Unit;

constexpr int kLongestRun = 256;

Site site_of(const Instruction& instruction) {
  if (instruction.has(Trait::barrier)) return {.control = Control::barrier};
  if (instruction.has(Trait::end)) return {.control = Control::end};
  if (instruction.unit() != Unit::branch) return {};
  if (instruction.has(Trait::call)) return {.control = Control::call};
  if (!instruction.has(Trait::conditional)) return {.control = Control::jump};
  const bool zero = !instruction.has(Trait::taken_if_nonzero);
  if (instruction.has(Trait::reads_scc)) return {.control = Control::scc, .jumps_if_zero = zero};
  if (instruction.has(Trait::reads_vcc)) return {.control = Control::vcc, .jumps_if_zero = zero};
  if (instruction.has(Trait::tests_exec)) return {.control = Control::exec, .jumps_if_zero = zero};
  return {};  // Branches for debuggers are never taken.
}

void find_runs(Executable& executable, const Slice& slice) {
  const auto& code = executable.program->instructions;
  const isa::ControlFlow& flow = executable.flow;
  std::vector<Site>& sites = executable.sites;
  sites.resize(code.size());
  for (int i = static_cast<int>(code.size()) - 1; i >= 0; --i) {
    sites[i] = site_of(code[i]);
    sites[i].flag = slice.steps[i].flag;
    const bool last = sites[i].control != Control::next || i + 1 == flow.blocks[flow.block_of[i]].end ||
                      sites[i + 1].flag || sites[i + 1].run_end - i > kLongestRun;
    sites[i].run_end = last ? i + 1 : sites[i + 1].run_end;
    executable.has_end = executable.has_end || sites[i].control == Control::end;
  }
  for (int loop = 0; loop < std::ssize(flow.loops); ++loop) sites[flow.loops[loop].header].heads = loop;
  for (const isa::Block& block : flow.blocks) {
    const int loop = flow.loop_around(block.begin);
    const int entered = sites[block.begin].heads >= 0 ? flow.loops[loop].parent : loop;
    sites[block.begin].side_entry = entered >= 0 && std::ranges::any_of(block.predecessors, [&](int from) {
                                      return !flow.block_in_loop(from, entered);
                                    });
  }
}

/// Stands for the time that a wave waits for vector memory, in Work::span.
constexpr int kUsualWait = 400;

Work work_of(const Step& step, isa::Target target) {
  const Instruction& instruction = *step.instruction;
  const Unit unit = instruction.unit();
  const int mfma_cycles = unit == Unit::mfma ? isa::mfma_of(instruction, target).cycles : 0;
  const bool drains = instruction.has(Trait::wait) && instruction.operand_count > 0 &&
                      isa::WaitCounts::decode(instruction.operand[0].value).vm == 0;
  return {.instructions = 1,
          .mfma_cycles = mfma_cycles,
          .valu_instructions = unit == Unit::valu ? 1 : 0,
          .accesses = step.has_footprint ? 1 : 0,
          .span = drains ? kUsualWait : std::max<std::int64_t>(mfma_cycles, traces::kSlot)};
}

void weigh_runs(Executable& executable, const Slice& slice) {
  const isa::Program& program = *executable.program;
  executable.run_work.resize(program.instructions.size());
  for (std::size_t index = 0; index < program.instructions.size(); ++index) {
    const int end = executable.sites[index].run_end;
    executable.run_work[end - 1].add(work_of(slice.steps[index], program.target));
    executable.run_work[end - 1].path = mix_bits(end);
  }
}

LoopFacts facts_of(const Executable& executable, const Slice& slice, int loop) {
  const isa::ControlFlow& flow = executable.flow;
  LoopFacts facts;
  for (const int number : flow.loops[loop].blocks) {
    const isa::Block& block = flow.blocks[number];
    const Instruction& last = executable.program->instructions[block.end - 1];
    int depth = 0;
    for (int inner = flow.loop_of[number]; inner != loop; inner = flow.loops[inner].parent) ++depth;
    facts.height = std::max(facts.height, depth);
    facts.has_loop |= depth > 0;
    facts.has_exit |=
        block.end == std::ssize(executable.sites) && isa::falls_through(last) && !executable.wraps;
    for (const int next : block.successors) facts.has_exit |= !executable.flow.block_in_loop(next, loop);
    for (int i = block.begin; i < block.end; ++i) {
      const Step& step = slice.steps[i];
      facts.has_barrier |= executable.sites[i].control == Control::barrier;
      facts.has_flag |= step.flag;
      facts.writes_kept_memory |= slice.needed[i] && step.roles.data >= 0 && !step.flag;
    }
  }
  return facts;
}

void run_unknown_instruction(Wave& wave, const Step& step) {
  if (wave.computes_everything())
    wave.fail_at(step.index, "the executor cannot compute " + step.instruction->opcode->name);
  if (step.moves_data) {
    wave.group.assumptions.note(Assumption::opaque_instruction, step.index);
    forget_results(wave, step);
  }
  if (!counts_as_memory(step.instruction->unit()) || wave.group.observer == nullptr) return;
  Accesses accesses;
  if (step.semantics->memory.bytes != 0) resolve(wave, step, accesses);
  wave.group.observer->access(wave, step, accesses);
}

/// A load from memory that a timing run does not keep.
void load_unknown(Wave& wave, const Step& step) {
  const isa::Operand& result = step.operand(0);
  for (int i = 0; i < result.count; ++i)
    wave.registers.overwrite(result.value + i, wave.registers.active(), 0);
}

/// Most jobs hold no data, and their loads need not even find their addresses.
void load_any_data(Wave& wave, const Step& step) {
  (wave.group.data == nullptr ? load_unknown : step.semantics->run)(wave, step);
}

/// vccz and execz, which only branches can test here.
bool is_zero_test(const isa::Operand& operand) {
  return operand.is_reg() && (operand.value == isa::kVccz || operand.value == isa::kExecz);
}

Handler handler_of(const Executable& executable, const Slice& slice, const Step& step) {
  const Instruction& instruction = *step.instruction;
  if (step.semantics->run == nullptr || std::ranges::any_of(instruction.operands(), is_zero_test))
    return run_unknown_instruction;
  if (slice.forgets[step.index] != 0) return forget_results;
  if (slice.indexes_registers && instruction.unit() == Unit::valu) return run_indexed;
  if (executable.purpose == Purpose::timing && slice.loads_nothing_kept(step)) return load_unknown;
  if (executable.purpose == Purpose::timing && slice.loads_from_buffer(step)) return load_any_data;
  return step.semantics->run == run_lanes ? lane_handler(instruction, step.semantics->lane)
                                          : step.semantics->run;
}

using RegisterBits = std::bitset<isa::kRegCount>;

void add_registers(isa::RegRange range, RegisterBits& registers) {
  for (int reg = range.first; reg < range.end(); ++reg) registers.set(reg);
}

std::vector<isa::Reg> listed(const RegisterBits& registers, isa::Reg first = 0) {
  std::vector<isa::Reg> list;
  for (isa::Reg reg = registers.any() ? first : isa::kRegCount; reg < isa::kRegCount; ++reg) {
    if (registers[reg]) list.push_back(reg);
  }
  return list;
}

/// What the needed steps of a loop use.
struct LoopUse {
  RegisterBits written, touched;
  bool memory = false;

  void add(const Step& step, const Slice& slice) {
    const Instruction& instruction = *step.instruction;
    for (const isa::RegRange range : slice.uses[step.index].reads) add_registers(range, touched);
    for (const isa::RegRange range : slice.uses[step.index].writes) add_registers(range, written);
    if (instruction.unit() == Unit::salu && instruction.has(Trait::reads_m0))
      add_registers({0, isa::kSgprCount}, touched);
    if (slice.indexes_registers) add_registers({isa::kFirstVgpr, isa::kRegCount - isa::kFirstVgpr}, written);
    touched |= written;
    const bool reads_only_buffers =
        instruction.unit() == Unit::smem || instruction.has(Trait::global) || slice.loads_from_buffer(step);
    memory |= step.semantics->memory.bytes != 0 && (!reads_only_buffers || slice.stores == Stores::all);
  }
};

Step bound(Step step, const Executable& executable, const Slice& slice) {
  step.run = handler_of(executable, slice, step);
  return step;
}

FastForwardCode slice_for_fast_forward(const Executable& executable, const Slice& slice,
                                       const SlicePart& part) {
  const isa::ControlFlow& flow = executable.flow;
  FastForwardCode code;
  std::vector<LoopUse> uses(flow.loops.size());
  for (const Step& step : slice.steps) {
    if (part.needed[step.index]) {
      for (int loop = flow.loop_around(step.index); loop >= 0; loop = flow.loops[loop].parent)
        uses[loop].add(step, slice);
      if (step.instruction->unit() != Unit::branch) code.steps.add(bound(step, executable, slice));
    }
    code.steps.end_instruction();
  }
  for (std::size_t loop = 0; loop < uses.size(); ++loop) {
    const RegisterBits& touched = uses[loop].touched;
    code.written.push_back(listed(uses[loop].written, isa::kFirstVgpr));
    code.touched.push_back(listed(touched));
    code.inputs.push_back(
        listed(part.live.empty() || slice.indexes_registers ? touched : touched & part.live[loop]));
    code.uses_memory.push_back(uses[loop].memory ? 1 : 0);
  }
  return code;
}

Listing list_address_steps(const Executable& executable, const Slice& slice) {
  Listing listing;
  for (Step step : slice.steps) {
    const Unit unit = step.instruction->unit();
    if (step.has_footprint) {
      step.run = cost_handler(step);
      listing.add(step);
    }
    if (slice.addresses.needed[step.index] && unit != Unit::branch)
      listing.add(bound(step, executable, slice));
    listing.end_instruction();
  }
  return listing;
}

void assign_slots(Executable& executable, const Slice& slice, bool everything) {
  std::array<bool, isa::kRegCount> used{};
  for (const Step& step : slice.steps) {
    for (int i = 0; i < step.instruction->operand_count; ++i) {
      const isa::Operand& operand = step.operand(i);
      if (operand.is_vector_reg() && (everything || slice.needed[step.index] || i == step.roles.address)) {
        std::fill_n(used.begin() + operand.value, operand.count, true);
      }
    }
  }
  for (int reg = isa::kFirstVgpr; reg < isa::kRegCount; ++reg) {
    const bool work_item_id = reg < isa::kFirstVgpr + 3;
    if (used[reg] || work_item_id || slice.indexes_registers) {
      executable.slots.slot[reg - isa::kFirstVgpr] = executable.slots.count++;
    }
  }
}

}  // namespace

Executable::Executable(std::shared_ptr<const isa::Program> code, Purpose use, Stores followed)
    : program(std::move(code)), purpose(use), stores(use == Purpose::ordering ? Stores::signals : followed) {
  if (program->instructions.empty()) fail("{}: the kernel has no instructions", program->file);
  flow = isa::control_flow(*program);
  wraps = isa::is_loop_body(*program);
  Slice slice = slice_program(*program, flow, stores, purpose == Purpose::timing);
  if (purpose == Purpose::timing) influence = find_influence(*program, flow, slice);
  for (const std::int32_t index : influence.scalar_buffer_loads) slice.steps[index].has_footprint = true;
  const bool everything = purpose >= Purpose::numbers;
  reads_flags = slice.reads_flags;
  find_runs(*this, slice);
  weigh_runs(*this, slice);
  for (int loop = 0; loop < std::ssize(flow.loops); ++loop) loops.push_back(facts_of(*this, slice, loop));
  assign_slots(*this, slice, everything);

  for (Step step : slice.steps) {
    const Instruction& instruction = *step.instruction;
    const bool ordered = counts_as_memory(instruction.unit()) || instruction.has(Trait::wait);
    if (instruction.unit() == Unit::lds || instruction.loads_to_lds())
      step.lds = lds_operands(step, program->target);
    step.moves_data = everything || slice.needed[step.index];
    step.run = purpose == Purpose::timing ? cost_handler(step) : nullptr;
    if (step.run != nullptr) steps.add(step);
    if (instruction.unit() != Unit::branch &&
        (step.moves_data || (purpose == Purpose::ordering && ordered))) {
      step.run = handler_of(*this, slice, step);
      if (step.run != do_nothing) steps.add(step);
    }
    plain_ops.push_back({static_cast<std::uint32_t>(step.index), step.lds.ideal_cycles});
    steps.end_instruction();
  }
  if (purpose != Purpose::timing) return;
  shared_costs = share_costs(*this);
  for (const int outer : {0, 1})
    fast_forward_code[outer] = slice_for_fast_forward(*this, slice, {slice.needed_to_fast_forward[outer]});
  path_code = slice_for_fast_forward(*this, slice, slice.paths);
  address_steps = list_address_steps(*this, slice);
  reads_wide_lds = std::ranges::any_of(slice.steps, [&](const Step& step) {
    return slice.needed[step.index] ? slice.loads_nothing_kept(step)
                                    : slice.keeps_lds && step.instruction->loads_to_lds();
  });
  paths_read_lds = slice.paths.reads_lds;
  addresses_read_lds = slice.addresses.reads_lds;
}

}  // namespace wavesim::sim
