#include "models/instruction_cost.h"

#include <algorithm>
#include <span>

#include "isa/analysis/hazards.h"
#include "support/integers.h"

namespace wavesim::models {
namespace {

using isa::Instruction;
using isa::kIssueCycles;
using isa::Operand;
using isa::Trait;
using isa::ValuClass;

constexpr int kDwordBytes = 4;

int whole_slots(int cycles) { return round_up(cycles, kIssueCycles); }

std::span<const Operand> results_of(const Instruction& instruction) {
  return instruction.operands().first(std::min<int>(instruction.results(), instruction.operand_count));
}

std::span<const Operand> sources_of(const Instruction& instruction) {
  return instruction.operands().subspan(results_of(instruction).size());
}

int vector_dwords(std::span<const Operand> operands) {
  int dwords = 0;
  for (const Operand& operand : operands) dwords += operand.is_vector_reg() ? operand.count : 0;
  return dwords;
}

int valu_cycles(ValuClass valu_class, const ValuTiming& timing) {
  switch (valu_class) {
    case ValuClass::transcendental:
      return timing.transcendental;
    case ValuClass::transcendental_f64:
      return timing.transcendental_f64;
    case ValuClass::f64:
      return timing.f64;
    case ValuClass::multiply_32:
      return timing.multiply_32;
    case ValuClass::two_pass:
      return timing.two_pass;
    default:
      return kIssueCycles;
  }
}

bool selects_data(const Instruction& instruction) {
  return instruction.encoding == isa::Encoding::sdwa || instruction.encoding == isa::Encoding::dpp;
}

/// Whether it never shares its slot, whichever comes first.
bool needs_both_pipes(const Instruction& instruction, const ValuCost& cost) {
  const bool packs_floats =
      instruction.has(Trait::conversion) && instruction.opcode->format == isa::Format::vop3;
  return cost.cycles > kIssueCycles || cost.packed || packs_floats;
}

Pipes pipes_left_by(const Instruction& instruction) {
  const auto is_wide = [](const Operand& operand) { return operand.is_vector_reg() && operand.count > 1; };
  if (instruction.opcode->valu_class == ValuClass::multiply_32 ||
      std::ranges::any_of(instruction.operands(), is_wide))
    return 0;
  return instruction.has(Trait::prefers_side_pipe) && !selects_data(instruction) ? kMainPipe : kSidePipe;
}

Pipes pipes_joined_by(const Instruction& instruction) {
  if (selects_data(instruction) || instruction.has(Trait::lane_access)) return 0;
  return instruction.has(Trait::fits_side_pipe) ? kMainPipe | kSidePipe : kMainPipe;
}

}  // namespace

MfmaCost mfma_cost(const isa::Mfma& mfma, const MfmaTiming& timing) {
  constexpr int kWideOperandRegs = 4, kAccumulatorsPerRead = 2, kLongestReadPeriod = 128;
  const bool xdl = mfma.family == isa::MfmaFamily::xdl;
  const bool wide = xdl && mfma.a_regs >= kWideOperandRegs;
  MfmaCost cost{
      .cycles = mfma.cycles,
      .packed_block = whole_slots(mfma.cycles + (wide ? timing.wide_packed_gap : timing.packed_gap)),
      .memory_block = whole_slots(wide ? timing.wide_memory_block : timing.memory_block),
      .family = 2 * static_cast<int>(mfma.family) + (wide ? 1 : 0),
      .read_period =
          std::clamp(kAccumulatorsPerRead * mfma.cycles / mfma.d_regs, kIssueCycles, kLongestReadPeriod)};

  if (!xdl && (mfma.family == isa::MfmaFamily::dgemm || timing.f32_overlaps_valu == 0)) {
    cost.valu_block = cost.packed_block;
  } else if (timing.overlaps_valu == 0) {
    cost.valu_block = mfma.cycles;
  } else {
    const int widest = std::max(mfma.a_regs, mfma.b_regs);
    cost.valu_block =
        whole_slots(timing.valu_block + widest / kWideOperandRegs * timing.valu_block_per_16_bytes);
  }
  return cost;
}

ValuCost valu_cost(const Instruction& instruction, const CoreTiming& timing) {
  const ValuClass valu_class = instruction.opcode->valu_class;
  const std::span<const Operand> sources = sources_of(instruction);
  const bool writes_scalar = instruction.has(Trait::writes_exec) ||
                             std::ranges::any_of(results_of(instruction), &Operand::is_scalar_reg);
  ValuCost cost{.cycles = whole_slots(valu_cycles(valu_class, timing.valu))};
  if (writes_scalar) {
    cost.scalar_gap = whole_slots(timing.interlocks.valu_to_scalar);
    cost.branch_gap = whole_slots(timing.interlocks.valu_to_branch);
  }
  cost.packed = valu_class == ValuClass::packed_f32 || valu_class == ValuClass::dot;
  if (timing.valu.pairing != 0 && !needs_both_pipes(instruction, cost)) {
    cost.leaves = pipes_left_by(instruction);
    cost.joins = pipes_joined_by(instruction);
  }
  cost.reads_scalar = std::ranges::any_of(sources, &Operand::is_scalar_reg);
  cost.three_sources = timing.valu.shares_read_ports != 0 && sources.size() >= 3 &&
                       std::ranges::count_if(sources, &Operand::is_vector_reg) >= 2;
  return cost;
}

LdsCost lds_cost(const Instruction& instruction, const LdsTiming& timing) {
  // The first vector source is the address. A swizzle has only data, which travels in the address's place.
  const int written = std::max(0, vector_dwords(sources_of(instruction)) - 1);
  return {.path_in = whole_slots(timing.address_cycles + written * timing.write_cycles_per_dword),
          .path_back = vector_dwords(results_of(instruction)) * timing.return_cycles_per_dword,
          .latency = written > 0 ? timing.write_latency : timing.read_latency};
}

VectorMemoryCost vector_memory_cost(const Instruction& instruction, const VectorMemoryTiming& timing) {
  const int dwords = lane_dwords(instruction);
  const int stored = instruction.has(Trait::store) ? dwords : 0;
  return {.bus = whole_slots(kIssueCycles + stored * timing.store_cycles_per_dword),
          .path_back = dwords > 1 ? timing.wide_return_cycles : timing.dword_return_cycles,
          .returns_data = instruction.has(Trait::load) && !instruction.has(Trait::atomic)};
}

int scalar_branch_gap(const Instruction& instruction, const Instruction* next, const Interlocks& interlocks) {
  const auto is_mask = [](const Operand& operand) {
    return operand.is_reg() && (operand.range().overlaps(isa::kVccPair.range()) ||
                                operand.range().overlaps(isa::kExecPair.range()));
  };
  const bool sets_scc = instruction.has(Trait::writes_scc);
  const bool sets_mask =
      instruction.has(Trait::writes_exec) || std::ranges::any_of(results_of(instruction), is_mask);
  bool holds = sets_scc || sets_mask;
  if (next != nullptr && next->has(Trait::conditional))
    holds = next->has(Trait::reads_scc) ? sets_scc : sets_mask;
  return holds ? whole_slots(interlocks.scalar_to_branch) : 0;
}

int pause_cycles(const Instruction& instruction) {
  constexpr int kSleepUnitCycles = 64;
  if (instruction.has(Trait::sleep))
    return static_cast<int>(instruction.operand[0].value & 127) * kSleepUnitCycles;
  return (isa::wait_states_of(instruction) - 1) * kIssueCycles;
}

int lane_dwords(const Instruction& instruction) {
  return ceil_div<int>(instruction.opcode->lane_bytes, kDwordBytes);
}

}  // namespace wavesim::models
