// The scalar ALU. Each instruction is a lambda whose parameter types say how its last operands are read. One
// that sets SCC to anything but "the result is not zero" takes SCC as its first parameter.

#include <algorithm>
#include <bit>
#include <type_traits>
#include <utility>

#include "sim/exec/semantics/bit_functions.h"
#include "sim/exec/state/wave.h"

namespace wavesim::sim {
namespace {

using isa::Trait;

template <typename T>
T read(const Registers& registers, const isa::Instruction& instruction, int position, bool& known) {
  const isa::Operand& operand = instruction.operand[position];
  Scalar value;
  if constexpr (sizeof(T) == 8) {
    value = operand.is_reg() ? registers.pair(operand.value)
                             : Scalar{wide_constant(operand, std::is_signed_v<T>)};
  } else {
    value = registers.scalar(operand);
  }
  known = known && value.known;
  return static_cast<T>(value.bits);
}

template <typename Function, bool kTakesScc, typename Result, typename... Sources>
void run_scalar(Wave& wave, const Step& step) {
  Registers& registers = wave.registers;
  const isa::Instruction& instruction = *step.instruction;
  const Scalar old_scc = registers.scalar(isa::kScc);
  bool scc = old_scc.bits != 0;
  bool known = !kTakesScc || old_scc.known || !instruction.has(Trait::reads_scc);
  const Result result = [&]<std::size_t... kIndex>(std::index_sequence<kIndex...>) {
    const int first = instruction.operand_count - static_cast<int>(sizeof...(Sources));
    if constexpr (kTakesScc) {
      return Function{}(scc, read<Sources>(registers, instruction, first + kIndex, known)...);
    } else {
      return Function{}(read<Sources>(registers, instruction, first + kIndex, known)...);
    }
  }(std::index_sequence_for<Sources...>{});

  if constexpr (sizeof(Result) == 8) {
    registers.set_pair(instruction.operand[0].value, {static_cast<u64>(result), known});
  } else if constexpr (!std::is_same_v<Result, bool>) {
    registers.set_scalar(instruction.operand[0].value, {static_cast<u32>(result), known});
  }
  if (instruction.has(Trait::writes_scc))
    registers.set_scalar(isa::kScc, {kTakesScc ? scc : result != 0, known});
}

template <typename Function, typename Result, typename... Sources>
constexpr Handler handler_of(Result (Function::*)(Sources...) const) {
  return run_scalar<Function, false, Result, Sources...>;
}

template <typename Function, typename Result, typename... Sources>
constexpr Handler handler_of(Result (Function::*)(bool&, Sources...) const) {
  return run_scalar<Function, true, Result, Sources...>;
}

template <typename Function>
constexpr Handler scalar_op(Function) {
  return handler_of<Function>(&Function::operator());
}

/// Copies dword by dword, so that each keeps its own state of knowledge.
void copy(Registers& registers, const isa::Instruction& instruction, int from, bool choice_known) {
  const isa::Operand& destination = instruction.operand[0];
  const isa::Operand& source = instruction.operand[from];
  if (destination.count == 1) {
    const Scalar value = registers.scalar(source);
    registers.set_scalar(destination.value, {value.bits, value.known && choice_known});
  } else if (source.is_reg()) {
    const std::array halves = {registers.scalar(source.value), registers.scalar(source.value + 1)};
    registers.set_pair(destination.value, {halves[1].bits << 32, false});
    for (const int i : {0, 1}) {
      registers.set_scalar(destination.value + i, {halves[i].bits, halves[i].known && choice_known});
    }
  } else {
    registers.set_pair(destination.value, {wide_constant(source, false), choice_known});
  }
}

void move(Wave& wave, const Step& step) { copy(wave.registers, *step.instruction, 1, true); }

template <int kIfSet, int kIfClear>
void select(Wave& wave, const Step& step) {
  const Scalar scc = wave.registers.scalar(isa::kScc);
  copy(wave.registers, *step.instruction, scc.bits != 0 ? kIfSet : kIfClear, scc.known);
}

void or_masks(Wave& wave, const Step& step) {
  scalar_op([](u64 a, u64 b) { return a | b; })(wave, step);
  if (step.operand(0).value == isa::kExec) wave.registers.rejoin();
}

/// EXEC becomes `Function(source, EXEC)`; the destination gets the old EXEC, or else the new.
template <typename Function, bool kSavesOld>
void update_exec(Wave& wave, const Step& step) {
  Registers& registers = wave.registers;
  const Scalar old = registers.pair(isa::kExec);
  bool source_known = true;
  const u64 source = read<u64>(registers, *step.instruction, 1, source_known);
  const u64 bits = Function{}(source, old.bits);
  const bool ignores_exec = Function{}(source, 0) == Function{}(source, kAllLanes);
  Scalar exec = {bits, source_known && (old.known || ignores_exec)};
  if (!exec.known && old.known && wave.group.guesses_lanes) {
    wave.group.assumptions.note(Assumption::exec, step.index);
    exec.known = true;
  }
  registers.set_pair(step.operand(0).value, kSavesOld ? old : exec);
  registers.set_pair(isa::kExec, exec);
  registers.set_scalar(isa::kScc, {bits != 0, exec.known});
}

template <typename Function>
void bind_logic(SemanticsTable& table, const std::string& name, Function) {
  table.bind("s_" + name + "_b32",
             scalar_op([](u32 a, u32 b) { return static_cast<u32>(Function{}(a, b)); }));
  table.bind("s_" + name + "_b64", scalar_op(Function{}));
  table.bind("s_" + name + "_saveexec_b64", update_exec<Function, true>);
  table.bind("s_" + name + "_wrexec_b64", update_exec<Function, false>);
}

template <typename Compare>
void bind_compare(SemanticsTable& table, const std::string& name, Compare) {
  table.bind("s_cmp_" + name + "_i32", scalar_op([](i32 a, i32 b) { return Compare{}(a, b); }));
  table.bind("s_cmp_" + name + "_u32", scalar_op([](u32 a, u32 b) { return Compare{}(a, b); }));
  table.bind("s_cmpk_" + name + "_i32", scalar_op([](i32 a, i16 b) { return Compare{}(a, i32{b}); }));
  table.bind("s_cmpk_" + name + "_u32", scalar_op([](u32 a, u16 b) { return Compare{}(a, u32{b}); }));
}

u32 carry_out(bool& scc, u64 wide) {
  scc = wide >> 32 != 0;
  return static_cast<u32>(wide);
}

i32 overflow_out(bool& scc, i64 wide) {
  scc = wide != static_cast<i32>(wide);
  return static_cast<i32>(wide);
}

template <int kShift>
constexpr Handler kShiftAdd =
    scalar_op([](bool& scc, u32 a, u32 b) { return carry_out(scc, (u64{a} << kShift) + b); });

void bind_arithmetic(SemanticsTable& table) {
  table.bind("s_add_u32", kShiftAdd<0>);
  table.bind("s_lshl1_add_u32", kShiftAdd<1>);
  table.bind("s_lshl2_add_u32", kShiftAdd<2>);
  table.bind("s_lshl3_add_u32", kShiftAdd<3>);
  table.bind("s_lshl4_add_u32", kShiftAdd<4>);
  table.bind("s_addc_u32",
             scalar_op([](bool& scc, u32 a, u32 b) { return carry_out(scc, u64{a} + b + scc); }));
  table.bind("s_sub_u32", scalar_op([](bool& scc, u32 a, u32 b) { return carry_out(scc, u64{a} - b); }));
  table.bind("s_subb_u32",
             scalar_op([](bool& scc, u32 a, u32 b) { return carry_out(scc, u64{a} - b - scc); }));
  table.bind("s_add_i32", scalar_op([](bool& scc, i32 a, i32 b) { return overflow_out(scc, i64{a} + b); }));
  table.bind("s_sub_i32", scalar_op([](bool& scc, i32 a, i32 b) { return overflow_out(scc, i64{a} - b); }));
  table.bind("s_addk_i32", scalar_op([](bool& scc, i32 a, i16 b) { return overflow_out(scc, i64{a} + b); }));
  table.bind("s_mul_i32", scalar_op([](u32 a, u32 b) { return a * b; }));
  table.bind("s_mulk_i32", scalar_op([](u32 a, i16 b) { return a * static_cast<u32>(b); }));
  table.bind("s_mul_hi_u32", scalar_op([](u32 a, u32 b) { return high_dword(u64{a} * b); }));
  table.bind("s_mul_hi_i32", scalar_op([](i32 a, i32 b) { return high_dword(i64{a} * b); }));
  table.bind("s_min_i32", scalar_op([](bool& scc, i32 a, i32 b) { return scc = a < b, std::min(a, b); }));
  table.bind("s_min_u32", scalar_op([](bool& scc, u32 a, u32 b) { return scc = a < b, std::min(a, b); }));
  table.bind("s_max_i32", scalar_op([](bool& scc, i32 a, i32 b) { return scc = a > b, std::max(a, b); }));
  table.bind("s_max_u32", scalar_op([](bool& scc, u32 a, u32 b) { return scc = a > b, std::max(a, b); }));
  table.bind("s_abs_i32", scalar_op([](i32 a) { return static_cast<u32>(std::abs(i64{a})); }));
  table.bind("s_absdiff_i32",
             scalar_op([](u32 a, u32 b) { return static_cast<i32>(a - b) < 0 ? b - a : a - b; }));
}

/// Each group of four bits becomes all ones if any of them is set.
template <typename T>
T whole_quads(T bits) {
  return ((bits | bits >> 1 | bits >> 2 | bits >> 3) & (~T{0} / 15)) * 15;
}

template <typename T>
T quad_mask(T bits) {
  T mask = 0;
  for (int quad = 0; quad < kBitsOf<T> / 4; ++quad) mask |= T{(bits >> 4 * quad & 15) != 0} << quad;
  return mask;
}

/// The instructions that exist for 32 and for 64 bits.
template <typename T>
void bind_bits(SemanticsTable& table) {
  using Signed = std::make_signed_t<T>;
  constexpr u32 kLast = kBitsOf<T> - 1;
  const auto bind = [&](const char* stem, Handler run) {
    table.bind(stem + std::to_string(kBitsOf<T>), run);
  };
  bind("s_mov_b", move);
  bind("s_cmov_b", select<1, 0>);
  bind("s_cselect_b", select<1, 2>);
  bind("s_not_b", scalar_op([](T a) { return ~a; }));
  bind("s_lshl_b", scalar_op([](T a, u32 b) { return a << (b & kLast); }));
  bind("s_lshr_b", scalar_op([](T a, u32 b) { return a >> (b & kLast); }));
  bind("s_ashr_i", scalar_op([](Signed a, u32 b) { return a >> (b & kLast); }));
  bind("s_bfm_b",
       scalar_op([](u32 width, u32 at) { return ((T{1} << (width & kLast)) - 1) << (at & kLast); }));
  bind("s_bfe_u", scalar_op([](T a, u32 b) { return bit_field(a, b & kLast, b >> 16 & 127); }));
  bind("s_bfe_i", scalar_op([](Signed a, u32 b) { return bit_field(a, b & kLast, b >> 16 & 127); }));
  bind("s_brev_b", scalar_op([](T a) { return reverse_bits(a); }));
  bind("s_wqm_b", scalar_op([](T a) { return whole_quads(a); }));
  bind("s_quadmask_b", scalar_op([](T a) { return quad_mask(a); }));
  bind("s_bcnt0_i32_b", scalar_op([](T a) { return std::popcount(static_cast<T>(~a)); }));
  bind("s_bcnt1_i32_b", scalar_op([](T a) { return std::popcount(a); }));
  bind("s_ff0_i32_b", scalar_op([](T a) { return lowest_one<T>(~a); }));
  bind("s_ff1_i32_b", scalar_op([](T a) { return lowest_one(a); }));
  bind("s_flbit_i32_b", scalar_op([](T a) { return leading_zeros(a); }));
  table.bind(kLast == 31 ? "s_flbit_i32" : "s_flbit_i32_i64",
             scalar_op([](Signed a) { return leading_signs(a); }));
  bind("s_bitset0_b", scalar_op([](T old, u32 bit) { return old & ~(T{1} << (bit & kLast)); }));
  bind("s_bitset1_b", scalar_op([](T old, u32 bit) { return old | T{1} << (bit & kLast); }));
  bind("s_bitcmp0_b", scalar_op([](T a, u32 bit) { return (a >> (bit & kLast) & 1) == 0; }));
  bind("s_bitcmp1_b", scalar_op([](T a, u32 bit) { return (a >> (bit & kLast) & 1) != 0; }));
}

u64 replicate_bits(u32 bits) {
  u64 doubled = 0;
  for (int i = 0; i < 32; ++i) doubled |= u64{bits >> i & 1} * 3 << 2 * i;
  return doubled;
}

/// s_movrels and s_movreld: M0 is added to one operand's register number.
template <int kIndexed>
void move_relative(Wave& wave, const Step& step) {
  constexpr u32 kLastSgprPair = 100;
  const Scalar m0 = wave.registers.scalar(isa::kM0);
  isa::Instruction moved = *step.instruction;
  u32& reg = moved.operand[kIndexed].value;
  reg = static_cast<u32>(std::min<u64>(reg + m0.bits, kLastSgprPair));
  copy(wave.registers, moved, 1, m0.known);
}

void set_index(Wave& wave, const Step& step) {
  const Scalar index = wave.registers.scalar(step.operand(0));
  const u64 mode = step.instruction->operand_count > 1 ? step.operand(1).value << 12
                                                       : wave.registers.scalar(isa::kM0).bits & 0xf000;
  wave.registers.set_scalar(isa::kM0, {mode | (index.bits & 0xff), index.known});
}

void bind_indexing(SemanticsTable& table) {
  table.bind("s_movrels_b32 s_movrels_b64", move_relative<1>);
  table.bind("s_movreld_b32 s_movreld_b64", move_relative<0>);
  table.bind("s_set_gpr_idx_idx", set_index);
  table.bind("s_set_gpr_idx_on", [](Wave& wave, const Step& step) {
    set_index(wave, step);
    wave.position.indexing = true;
  });
  table.bind("s_set_gpr_idx_off", [](Wave& wave, const Step&) { wave.position.indexing = false; });
  table.bind("s_set_gpr_idx_mode", [](Wave& wave, const Step& step) {
    const Scalar m0 = wave.registers.scalar(isa::kM0);
    wave.registers.set_scalar(isa::kM0, {(m0.bits & 0xfff) | step.operand(0).value << 12, m0.known});
  });
}

}  // namespace

void bind_scalar_ops(SemanticsTable& table) {
  bind_arithmetic(table);
  bind_bits<u32>(table);
  bind_bits<u64>(table);
  bind_indexing(table);

  bind_logic(table, "and", [](u64 a, u64 b) { return a & b; });
  bind_logic(table, "or", [](u64 a, u64 b) { return a | b; });
  bind_logic(table, "xor", [](u64 a, u64 b) { return a ^ b; });
  bind_logic(table, "nand", [](u64 a, u64 b) { return ~(a & b); });
  bind_logic(table, "nor", [](u64 a, u64 b) { return ~(a | b); });
  bind_logic(table, "xnor", [](u64 a, u64 b) { return ~(a ^ b); });
  bind_logic(table, "andn1", [](u64 a, u64 b) { return ~a & b; });
  bind_logic(table, "andn2", [](u64 a, u64 b) { return a & ~b; });
  bind_logic(table, "orn1", [](u64 a, u64 b) { return ~a | b; });
  bind_logic(table, "orn2", [](u64 a, u64 b) { return a | ~b; });
  table.bind("s_or_b64", or_masks);

  bind_compare(table, "eq", std::equal_to{});
  bind_compare(table, "lg", std::not_equal_to{});
  bind_compare(table, "lt", std::less{});
  bind_compare(table, "le", std::less_equal{});
  bind_compare(table, "gt", std::greater{});
  bind_compare(table, "ge", std::greater_equal{});
  table.bind("s_cmp_eq_u64", scalar_op([](u64 a, u64 b) { return a == b; }));
  table.bind("s_cmp_lg_u64", scalar_op([](u64 a, u64 b) { return a != b; }));

  table.bind("s_movk_i32 s_sext_i32_i16", scalar_op([](i16 a) { return i32{a}; }));
  table.bind("s_sext_i32_i8", scalar_op([](i32 a) { return bit_field(a, 0, 8); }));
  table.bind("s_cmovk_i32", scalar_op([](bool& scc, i32 old, i16 a) { return scc ? i32{a} : old; }));
  table.bind("s_pack_ll_b32_b16", scalar_op([](u32 a, u32 b) { return pack(a, b); }));
  table.bind("s_pack_lh_b32_b16", scalar_op([](u32 a, u32 b) { return pack(a, b >> 16); }));
  table.bind("s_pack_hh_b32_b16", scalar_op([](u32 a, u32 b) { return pack(a >> 16, b >> 16); }));
  table.bind("s_bitreplicate_b64_b32", scalar_op([](u32 a) { return replicate_bits(a); }));

  table.bind("s_getpc_b64", [](Wave& wave, const Step& step) {
    wave.registers.set_pair(step.operand(0).value, {address_after(*step.instruction)});
  });
  table.bind("s_getreg_b32", forget_results);
  table.bind("s_setreg_b32 s_setreg_imm32_b32", do_nothing);
}

}  // namespace wavesim::sim
