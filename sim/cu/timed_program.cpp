// Packs each instruction's costs, from models/instruction_cost.h, into the small integers that the core
// reads, and adds what follows from its place in the code.

#include "sim/cu/timed_program.h"

#include <algorithm>
#include <ranges>

#include "isa/tables/mfma.h"
#include "models/instruction_cost.h"
#include "sim/cu/timed_op.h"

namespace wavesim::sim {
namespace {

using isa::Instruction;
using isa::Trait;
using isa::Unit;
using models::CoreTiming;

void time_valu(const models::ValuCost& cost, TimedOp& op) {
  op.kind = OpKind::valu;
  op.busy = cost.cycles;
  op.scalar_gap = cost.scalar_gap;
  op.branch_gap = cost.branch_gap;
  op.packed = cost.packed;
  op.leaves = cost.leaves;
  op.joins = cost.joins;
  op.reads_scalar = cost.reads_scalar;
  op.three_sources = cost.three_sources;
}

void time_mfma(const isa::Mfma& mfma, const models::MfmaTiming& timing, TimedOp& op) {
  const models::MfmaCost cost = models::mfma_cost(mfma, timing);
  op.kind = mfma.scaled ? OpKind::scaled_mfma : OpKind::mfma;
  op.busy = cost.cycles;
  op.valu_block = cost.valu_block;
  op.packed_block = cost.packed_block;
  op.memory_block = cost.memory_block;
  op.family = cost.family;
  op.read_period = cost.read_period;
}

void time_lds(const models::LdsCost& cost, TimedOp& op) {
  op.kind = OpKind::lds;
  op.gate = Gate::lds;
  op.busy = cost.path_in;
  op.return_cycles = cost.path_back;
  op.latency = cost.latency;
}

void time_vmem(const models::VectorMemoryCost& cost, TimedOp& op) {
  op.kind = OpKind::vmem;
  op.gate = Gate::vmem;
  op.busy = cost.bus;
  op.return_cycles = cost.path_back;
  op.returns_data = cost.returns_data;
}

void time_branch(const Instruction& instruction, const isa::Program& program,
                 const models::FetchTiming& fetch, TimedOp& op) {
  op.kind = OpKind::branch;
  if (instruction.has(Trait::conditional)) {
    op.gate = instruction.has(Trait::reads_scc) ? Gate::scc_branch : Gate::mask_branch;
  }
  // A target that starts a block waits for that block itself; any other target has its block already.
  const bool known = instruction.target >= 0 && instruction.target < std::ssize(program.instructions);
  const bool mid_block = known && program.instructions[instruction.target].address % fetch.block_bytes != 0;
  op.next_block = fetch.latency + (mid_block ? slot_at(fetch.interval) : 0);
}

void time_internal(const Instruction& instruction, TimedOp& op) {
  const std::uint32_t immediate = instruction.operand[0].value;
  if (instruction.has(Trait::wait)) {
    const isa::WaitCounts counts = isa::WaitCounts::decode(immediate);
    op.kind = OpKind::wait;
    op.vm_count = counts.vm;
    op.lgkm_count = counts.lgkm;
  } else if (instruction.has(Trait::barrier)) {
    op.kind = OpKind::barrier;
  } else if (instruction.has(Trait::set_priority)) {
    op.kind = OpKind::priority;
    op.priority = immediate & 3;
  } else {
    op.busy = models::pause_cycles(instruction);
  }
}

/// A block is finished by the instruction that holds its last byte, and the block after next is requested
/// then.
FetchStep fetch_step(const Instruction& instruction, const Instruction* previous,
                     const models::FetchTiming& fetch) {
  const auto straddles = [&](const Instruction& i) {
    return static_cast<int>(i.address % fetch.block_bytes) + i.bytes > fetch.block_bytes;
  };
  const bool starts_block = instruction.address % fetch.block_bytes == 0;
  FetchStep step;
  if (starts_block || straddles(instruction)) {
    step.enters_block = true;
    step.interval = slot_at(fetch.interval);
  }
  if (starts_block || (previous != nullptr && straddles(*previous))) step.refill = fetch.latency;
  return step;
}

const Instruction* next_after(const Instruction& instruction, const isa::Program& program) {
  return &instruction == &program.instructions.back() ? nullptr : &instruction + 1;
}

TimedOp time_instruction(const Instruction& instruction, const isa::Program& program,
                         const CoreTiming& timing) {
  TimedOp op;
  switch (instruction.unit()) {
    case Unit::valu:
      time_valu(models::valu_cost(instruction, timing), op);
      break;
    case Unit::mfma:
      time_mfma(isa::mfma_of(instruction, program.target), timing.mfma, op);
      break;
    case Unit::salu:
      op.kind = OpKind::scalar;
      op.gate = Gate::scalar;
      op.branch_gap =
          models::scalar_branch_gap(instruction, next_after(instruction, program), timing.interlocks);
      break;
    case Unit::smem:
      op.kind = OpKind::scalar_load;
      op.gate = Gate::scalar;
      op.lgkm_count = instruction.operand[0].count > 1 ? 2 : 1;
      break;
    case Unit::lds:
      time_lds(models::lds_cost(instruction, timing.lds), op);
      break;
    case Unit::vmem:
      time_vmem(models::vector_memory_cost(instruction, timing.vmem), op);
      break;
    case Unit::branch:
      time_branch(instruction, program, timing.fetch, op);
      break;
    case Unit::internal:
      time_internal(instruction, op);
      break;
  }
  return op;
}

void count_followers(const isa::Program& program, std::span<TimedOp> ops) {
  for (std::ptrdiff_t i = std::ssize(ops) - 2; i >= 0; --i) {
    const TimedOp& next = ops[i + 1];
    const bool alike = program.instructions[i].opcode == program.instructions[i + 1].opcode &&
                       ops[i].busy == next.busy && ops[i].valu_block == next.valu_block;
    if (next.kind == OpKind::mfma && alike) ops[i].followers = std::min(next.followers + 1, UINT8_MAX);
  }
}

void mark_goals(std::span<TimedOp> ops) {
  Goal goal = Goal::unknown;
  for (TimedOp& op : ops | std::views::reverse) {
    switch (op.kind) {
      case OpKind::lds:
      case OpKind::vmem:
        op.goal = goal;
        break;
      case OpKind::wait:
      case OpKind::pause:
        break;
      case OpKind::mfma:
        goal = Goal::mfma;
        break;
      case OpKind::barrier:
        goal = Goal::barrier;
        break;
      default:
        goal = Goal::unknown;
    }
  }
}

/// The core adds these to issue cycles, which must stay on slots.
CoreTiming on_slots(CoreTiming timing) {
  for (int* cycles :
       {&timing.start_cycles, &timing.barrier_cycles, &timing.scalar_load_latency, &timing.fetch.latency,
        &timing.interlocks.valu_to_memory, &timing.interlocks.scalar_to_vmem, &timing.mfma.family_gap}) {
    *cycles = static_cast<int>(slot_at(*cycles));
  }
  return timing;
}

}  // namespace

TimedProgram::TimedProgram(const isa::Program& program, const CoreTiming& timing)
    : program_(&program), timing_(on_slots(timing)) {
  ops_.reserve(program.instructions.size());
  const Instruction* previous = nullptr;
  for (const Instruction& instruction : program.instructions) {
    ops_.push_back(time_instruction(instruction, program, timing_));
    ops_.back().fetch = fetch_step(instruction, previous, timing_.fetch);
    previous = &instruction;
  }
  count_followers(program, ops_);
  // Where MFMAs block memory instructions, a neighbour's must keep their place in time.
  if (timing_.mfma.memory_block == 0 && timing_.mfma.wide_memory_block == 0) mark_goals(ops_);
}

TimedProgram::TimedProgram(TimedProgram&&) noexcept = default;
TimedProgram::~TimedProgram() = default;

const TimedOp* TimedProgram::ops() const { return ops_.data(); }

}  // namespace wavesim::sim
