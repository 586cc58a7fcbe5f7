// Instructions that move data between lanes, or between lanes and scalars.

#include "sim/exec/semantics/bit_functions.h"
#include "sim/exec/semantics/dpp.h"
#include "sim/exec/semantics/transfer.h"
#include "sim/exec/state/wave.h"

namespace wavesim::sim {
namespace {

void read_lane_into(Registers& registers, const Step& step, Scalar lane) {
  const unsigned source = step.operand(1).value;
  const int at = static_cast<int>(lane.bits % kLanes);
  registers.set_scalar(step.operand(0).value,
                       {registers.vector(source)[at], lane.known && has_lane(registers.known(source), at)});
}

void read_lane(Wave& wave, const Step& step) {
  read_lane_into(wave.registers, step, wave.registers.scalar(step.operand(2)));
}

void read_first_lane(Wave& wave, const Step& step) {
  read_lane_into(wave.registers, step,
                 {static_cast<u64>(std::countr_zero(wave.registers.active())), wave.trusts_lanes()});
}

void write_lane(Wave& wave, const Step& step) {
  Registers& registers = wave.registers;
  const Scalar value = registers.scalar(step.operand(1));
  const Scalar lane = registers.scalar(step.operand(2));
  const int at = static_cast<int>(lane.bits % kLanes);
  Lanes& destination = registers.overwrite(step.operand(0).value, lane.known ? lane_bit(at) : kAllLanes,
                                           all_if(lane.known && value.known));
  destination[at] = static_cast<u32>(value.bits);
}

/// Exchanges the odd rows of the first register with the even rows of the second; with no rows, everything.
template <int kRowLanes>
void swap_rows(Wave& wave, const Step& step) {
  Registers& registers = wave.registers;
  const std::array regs = {step.operand(0).value, step.operand(1).value};
  LaneSources from{};
  LaneMask odd = 0;
  for (int lane = 0; lane < kLanes; ++lane) {
    from[lane] = static_cast<std::int8_t>(lane ^ kRowLanes);
    if ((lane & kRowLanes) != 0) odd |= lane_bit(lane);
  }
  std::array<Lanes, 2> incoming;
  std::array<LaneMask, 2> known{};
  for (const int i : {0, 1})
    known[i] = permute(from, registers.vector(regs[1 - i]), registers.known(regs[1 - i]), incoming[i]);
  registers.set_vector(regs[0], incoming[0], registers.active() & (kRowLanes == 0 ? kAllLanes : odd),
                       known[0]);
  registers.set_vector(regs[1], incoming[1], registers.active() & ~odd, known[1]);
}

void move_pair(Wave& wave, const Step& step) {
  Registers& registers = wave.registers;
  std::array<Lanes, 2> values;
  std::array<LaneMask, 2> known{};
  for (const int i : {0, 1}) {
    isa::Operand source = step.operand(1 + i);
    const bool high = has_lane(step.instruction->modifiers.op_sel, i);
    if (high) source = source.is_reg() ? source[1] : isa::Operand(0);
    if (source.is_vector_reg()) {
      values[i] = registers.vector(source.value);
      known[i] = registers.known(source.value);
    } else {
      values[i].fill(static_cast<u32>(registers.scalar(source).bits));
      known[i] = all_if(registers.scalar(source).known);
    }
  }
  for (const int i : {0, 1})
    registers.set_vector(step.operand(0).value + i, values[i], registers.active(), known[i]);
}

/// An inactive source lane gives zero.
template <typename SourceOf>
void exchange(Wave& wave, const Step& step, unsigned data, LaneMask routes_known, SourceOf source_of) {
  const Registers& registers = wave.registers;
  LaneSources from{};
  for (int lane = 0; lane < kLanes; ++lane) {
    const int source = source_of(lane);
    from[lane] = static_cast<std::int8_t>(source >= 0 && has_lane(registers.active(), source) ? source : -1);
  }
  Lanes value;
  const LaneMask known = permute(from, registers.vector(data), registers.known(data), value);
  return_from_lds(wave, step, value, known & routes_known);
}

void pull(Wave& wave, const Step& step) {
  exchange(wave, step, step.operand(2).value, wave.registers.known(step.operand(1).value),
           [&](int lane) { return addressed_lane(wave, step, lane); });
}

void push(Wave& wave, const Step& step) {
  const LaneMask active = wave.registers.active();
  std::array<int, kLanes> senders{};
  senders.fill(-1);
  for_each_lane(active, [&](int lane) { senders[addressed_lane(wave, step, lane)] = lane; });
  exchange(wave, step, step.operand(2).value,
           all_if((active & ~wave.registers.known(step.operand(1).value)) == 0),
           [&](int lane) { return senders[lane]; });
}

int swizzled_lane(u32 pattern, u32 lane) {
  const u32 mask = pattern & 31;
  u32 source = ((lane & mask) | (pattern >> 5 & 31)) ^ (pattern >> 10 & 31);
  if (pattern >= 0xe000) {  // FFT
    source = (reverse_bits(lane & 31) >> 27 >> std::popcount(mask)) | (lane & mask);
  } else if (pattern >= 0xc000) {  // Rotation
    const u32 amount = pattern >> 5 & 31;
    source = (lane & mask) | ((has_lane(pattern, 10) ? lane - amount : lane + amount) & ~mask);
  } else if (pattern >= 0x8000) {  // Within quads
    source = (lane & ~3U) | (pattern >> 2 * (lane & 3) & 3);
  }
  return static_cast<int>((lane & 32) | (source & 31));
}

void swizzle(Wave& wave, const Step& step) {
  exchange(wave, step, step.operand(1).value, kAllLanes,
           [&](int lane) { return swizzled_lane(step.instruction->modifiers.offset & 0xffff, lane); });
}

}  // namespace

int addressed_lane(const Wave& wave, const Step& step, int lane) {
  return static_cast<int>(
      (wave.registers.vector(step.operand(1).value)[lane] + step.instruction->modifiers.offset) / 4 % kLanes);
}

void bind_lane_ops(SemanticsTable& table) {
  table.bind("v_readlane_b32", read_lane);
  table.bind("v_readfirstlane_b32", read_first_lane);
  table.bind("v_writelane_b32", write_lane);
  table.bind("v_swap_b32", swap_rows<0>);
  table.bind("v_permlane16_swap_b32", swap_rows<16>);
  table.bind("v_permlane32_swap_b32", swap_rows<32>);
  table.bind("v_pk_mov_b32", move_pair);
  table.bind("ds_bpermute_b32", Semantics{pull, {}, {.exchanges_lanes = true}});
  table.bind("ds_permute_b32", Semantics{push, {}, {.exchanges_lanes = true}});
  table.bind("ds_swizzle_b32", Semantics{swizzle, {}, {.exchanges_lanes = true}});
}

}  // namespace wavesim::sim
