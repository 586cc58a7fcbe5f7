// Looks up each instruction's timing rules once, so that the core reads only small integers.

#include "sim/cu/timed_program.h"

#include <algorithm>
#include <ranges>

#include "isa/tables/mfma.h"
#include "sim/cu/timed_op.h"
#include "support/integers.h"

namespace wavesim::sim {
namespace {

using isa::Instruction;
using isa::Trait;
using isa::Unit;
using isa::ValuClass;
using models::CoreTiming;

constexpr int kDwordBytes = 4;
constexpr int kWideOperandRegs = 4;
constexpr int kAccumulatorsPerRead = 2;
constexpr int kSleepCycles = 64;

int data_dwords(const Instruction& instruction) {
  return ceil_div<int>(instruction.opcode->lane_bytes, kDwordBytes);
}

std::span<const isa::Operand> results(const Instruction& instruction) {
  return instruction.operands().first(std::min<int>(instruction.results(), instruction.operand_count));
}

std::span<const isa::Operand> sources(const Instruction& instruction) {
  return instruction.operands().subspan(results(instruction).size());
}

/// Only one- and two-source 32-bit arithmetic in the short encoding was seen in the second half of a slot.
bool is_simple(const Instruction& instruction) {
  const auto is_wide = [](const isa::Operand& operand) {
    return operand.is_vector_reg() && operand.count > 1;
  };
  const bool has_literal = instruction.encoding == isa::Encoding::e32;
  return (instruction.bytes == kDwordBytes || has_literal) &&
         std::ranges::none_of(instruction.operands(), is_wide);
}

void time_valu(const Instruction& instruction, const CoreTiming& timing, TimedOp& op) {
  const ValuClass valu_class = instruction.opcode->valu_class;
  const bool writes_scalar = instruction.has(Trait::writes_exec) ||
                             std::ranges::any_of(results(instruction), &isa::Operand::is_scalar_reg);
  op.kind = OpKind::valu;
  op.busy = slot_at(timing.valu.cycles(valu_class));
  op.packed = valu_class == ValuClass::packed_f32 || valu_class == ValuClass::dot;
  if (writes_scalar) {
    op.scalar_gap = slot_at(timing.interlocks.valu_to_scalar);
    op.branch_gap = slot_at(timing.interlocks.valu_to_branch);
  }
  op.leads_pair =
      timing.valu.pairing != 0 && op.busy == kSlot && !op.packed && !instruction.has(Trait::conversion);
  op.joins_pair = op.leads_pair && !writes_scalar && is_simple(instruction);
  op.three_sources = timing.valu.shares_read_ports != 0 && sources(instruction).size() >= 3 &&
                     std::ranges::count_if(sources(instruction), &isa::Operand::is_vector_reg) >= 2;
  op.reads_scalar = std::ranges::any_of(sources(instruction), &isa::Operand::is_scalar_reg);
}

void time_mfma(const isa::Mfma& mfma, const models::MfmaTiming& timing, TimedOp& op) {
  const bool xdl = mfma.family == isa::MfmaFamily::xdl;
  const bool wide = xdl && mfma.a_regs >= kWideOperandRegs;
  op.kind = mfma.scaled ? OpKind::scaled_mfma : OpKind::mfma;
  op.busy = mfma.cycles;
  op.family = 2 * static_cast<int>(mfma.family) + (wide ? 1 : 0);
  op.read_period = std::clamp<int>(kAccumulatorsPerRead * mfma.cycles / mfma.d_regs, kSlot, 128);
  op.memory_block = slot_at(wide ? timing.wide_memory_block : timing.memory_block);
  op.packed_block = slot_at(mfma.cycles + (wide ? timing.wide_packed_gap : timing.packed_gap));
  if (!xdl && (mfma.family == isa::MfmaFamily::dgemm || timing.f32_overlaps_valu == 0)) {
    op.valu_block = op.packed_block;
  } else if (timing.overlaps_valu == 0) {
    op.valu_block = mfma.cycles;
  } else {
    const int widest = std::max(mfma.a_regs, mfma.b_regs);
    op.valu_block = slot_at(timing.valu_block + widest / kWideOperandRegs * timing.valu_block_per_16_bytes);
  }
}

void time_scalar(const Instruction& instruction, const models::Interlocks& interlocks, TimedOp& op) {
  const auto is_mask = [](const isa::Operand& operand) {
    return operand.is_reg() && (operand.range().overlaps(isa::kVccPair.range()) ||
                                operand.range().overlaps(isa::kExecPair.range()));
  };
  op.kind = OpKind::scalar;
  op.gate = Gate::scalar;
  if (instruction.has(Trait::writes_scc) || instruction.has(Trait::writes_exec) ||
      std::ranges::any_of(results(instruction), is_mask)) {
    op.branch_gap = slot_at(interlocks.scalar_to_branch);
  }
}

/// The first vector source is the address, except that a swizzle has only data, which goes in its place.
void time_lds(const Instruction& instruction, const models::LdsTiming& timing, TimedOp& op) {
  const auto vector_dwords = [](std::span<const isa::Operand> operands) {
    int dwords = 0;
    for (const isa::Operand& operand : operands) dwords += operand.is_vector_reg() ? operand.count : 0;
    return dwords;
  };
  const int written = std::max(0, vector_dwords(sources(instruction)) - 1);
  op.kind = OpKind::lds;
  op.gate = Gate::lds;
  op.busy = slot_at(timing.address_cycles + written * timing.write_cycles_per_dword);
  op.return_cycles = vector_dwords(results(instruction)) * timing.return_cycles_per_dword;
  op.latency = written > 0 ? timing.write_latency : timing.read_latency;
}

void time_vmem(const Instruction& instruction, const models::VectorMemoryTiming& timing, TimedOp& op) {
  const int dwords = data_dwords(instruction);
  op.kind = OpKind::vmem;
  op.gate = Gate::vmem;
  op.busy = slot_at(kSlot + (instruction.has(Trait::store) ? dwords * timing.store_cycles_per_dword : 0));
  op.returns_data = instruction.has(Trait::load) && !instruction.has(Trait::atomic);
  op.return_cycles = dwords > 1 ? timing.wide_return_cycles : timing.dword_return_cycles;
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
  } else if (instruction.has(Trait::nop)) {
    op.busy = (immediate & 15) * kSlot;
  } else if (instruction.has(Trait::sleep)) {
    op.busy = (immediate & 127) * kSleepCycles;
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

TimedOp time_instruction(const Instruction& instruction, const isa::Program& program,
                         const CoreTiming& timing) {
  TimedOp op;
  switch (instruction.unit()) {
    case Unit::valu:
      time_valu(instruction, timing, op);
      break;
    case Unit::mfma:
      time_mfma(isa::mfma_of(instruction, program.target), timing.mfma, op);
      break;
    case Unit::salu:
      time_scalar(instruction, timing.interlocks, op);
      break;
    case Unit::smem:
      op.kind = OpKind::scalar_load;
      op.gate = Gate::scalar;
      op.lgkm_count = instruction.operand[0].count > 1 ? 2 : 1;
      break;
    case Unit::lds:
      time_lds(instruction, timing.lds, op);
      break;
    case Unit::vmem:
      time_vmem(instruction, timing.vmem, op);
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
