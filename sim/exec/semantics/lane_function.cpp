// What surrounds a lane function: constants, DPP, SDWA, op_sel, negation and clamping on the way in and out.

#include "sim/exec/semantics/lane_function.h"

#include <string>

#include "sim/exec/semantics/dpp.h"
#include "sim/exec/state/wave.h"

namespace wavesim::sim {
namespace {

using isa::Encoding;
using isa::Operand;
using isa::Select;

constexpr bool is_wide(LaneType type) {
  return type == LaneType::b64 || type == LaneType::i64 || type == LaneType::f64;
}
constexpr bool is_narrow(LaneType type) { return type == LaneType::b16 || type == LaneType::f16; }
constexpr bool is_float(LaneType type) { return type >= LaneType::f16; }
constexpr bool bit_of(unsigned mask, int bit) { return (mask >> bit & 1) != 0; }

u64 constant_bits(const Operand& operand, LaneType type) {
  const bool real = operand.kind == Operand::Kind::real;
  if (real && type == LaneType::f16) return to_bits(static_cast<f16>(from_bits<float>(operand.value)));
  if (!is_wide(type)) return operand.value;
  if (type == LaneType::f64 && !real && !is_inline(operand)) return u64{operand.value} << 32;
  return wide_constant(operand, type == LaneType::i64);
}

LaneMask known_lanes(const Registers& registers, const Operand& operand, int dword) {
  if (!operand.is_reg()) return kAllLanes;
  const unsigned reg = operand.value + dword;
  return operand.is_vector_reg() ? registers.known(reg) : all_if(registers.scalar(reg).known);
}

/// Offset and width in bits.
std::pair<u32, u32> field_of(Select select) {
  const auto code = static_cast<u32>(select);
  if (select == Select::dword) return {0, 32};
  return select <= Select::byte3 ? std::pair{8 * code, 8U} : std::pair{16 * (code - 4), 16U};
}

template <typename T>
T finish_float(T value, const isa::Instruction& instruction) {
  constexpr std::array kScales = {1.0F, 2.0F, 4.0F, 0.5F};
  value = static_cast<T>(value * kScales[instruction.modifiers.output_modifier & 3]);
  if (!instruction.has(isa::Flag::clamp)) return value;
  return value > 0 ? std::min(value, T{1}) : T{0};
}

/// One application of a lane function.
class Evaluation {
 public:
  Evaluation(Wave& wave, const Step& step)
      : wave_(wave),
        registers_(wave.registers),
        instruction_(*step.instruction),
        modifiers_(instruction_.modifiers),
        function_(step.semantics->lane),
        first_(instruction_.operand_count - function_.sources),
        lanes_(registers_.active()) {
    in_.context = {&modifiers_, wave.target(), function_.variant};
  }

  void run_plain() {
    const bool dpp = instruction_.encoding == Encoding::dpp;
    const LaneMask permuted_known = dpp ? fetch_permuted() : 0;
    std::array known = {kAllLanes, kAllLanes};
    for (int i = 0; i < function_.sources; ++i) {
      known[0] &= dpp && position(i) == 0 ? permuted_known : known_lanes(registers_, source(i), 0);
      if (source(i).count > 1) known[1] &= known_lanes(registers_, source(i), 1);
    }
    known[1] &= known[0];
    if (!function_.low_from_low) known[0] = known[1];
    if (!wave_.trusts_lanes()) known = {};

    if (worth_computing(known[0])) {
      for (int i = 0; i < function_.sources; ++i) {
        if (!dpp || position(i) != 0) fetch(i);
        modify(i);
      }
      compute();
      if (is_narrow(function_.result) || instruction_.encoding == Encoding::sdwa) place_in_dword(known[0]);
      write(known);
    } else {
      write_unknown();
    }
  }

  void run_packed() {
    const bool halves = is_narrow(function_.result);
    std::array<Lanes, 2> results;
    std::array known = {all_if(wave_.trusts_lanes()), all_if(wave_.trusts_lanes())};
    const std::array<unsigned, 2> selects = {modifiers_.op_sel, modifiers_.op_sel_hi};
    const std::array<unsigned, 2> negations = {modifiers_.neg_lo, modifiers_.neg_hi};
    for (const int part : {0, 1}) {
      for (int i = 0; i < function_.sources; ++i) {
        known[part] &= known_lanes(registers_, source(i), !halves && bit_of(selects[part], position(i)));
      }
    }
    if (halves) known[0] &= known[1];
    if (!worth_computing(known[0] | known[1])) return write_unknown();

    for (const int part : {0, 1}) {
      for (int i = 0; i < function_.sources; ++i) {
        const bool high = position(i) < 0 || instruction_.encoding == Encoding::e32
                              ? part == 1
                              : bit_of(selects[part], position(i));
        fetch_dword(i, 0, high && !halves);
        if (high && halves) transform(i, 0, [](u32 bits) { return bits >> 16; });
        if (position(i) >= 0 && bit_of(negations[part], position(i))) change_sign(i, false, true);
      }
      compute();
      results[part] = out_.value[0];
    }
    if (halves) {
      for (int lane = 0; lane < kLanes; ++lane) results[0][lane] = pack(results[0][lane], results[1][lane]);
    }
    for (int i = 0; i < destination().count; ++i) {
      registers_.set_vector(destination().value + i, results[i], lanes_, known[i]);
    }
  }

  void run_mixed() {
    LaneMask known = all_if(wave_.trusts_lanes());
    for (int i = 0; i < function_.sources; ++i) known &= known_lanes(registers_, source(i), 0);
    if (!worth_computing(known)) return write_unknown();
    for (int i = 0; i < function_.sources; ++i) {
      fetch(i);
      if (bit_of(modifiers_.op_sel_hi, i) && source(i).kind != Operand::Kind::real) {
        const int shift = bit_of(modifiers_.op_sel, i) ? 16 : 0;
        transform(i, 0, [shift](u32 bits) { return to_bits(float{from_bits<f16>(bits >> shift)}); });
      }
      change_sign(i, source(i).abs, source(i).neg);
    }
    compute();
    if (function_.keeps_other_half) merge(function_.variant == 0 ? Select::word0 : Select::word1);
    write({known, known});
  }

 private:
  const Operand& source(int i) const { return instruction_.operand[first_ + i]; }
  const Operand& destination() const { return instruction_.operand[0]; }
  /// The source's number in modifier lists; -1 for a destination that is read.
  int position(int i) const { return first_ == 0 ? i - 1 : i; }
  bool worth_computing(LaneMask known) const { return (known & lanes_) != 0 || wave_.computes_unknowns(); }

  void fetch_dword(int i, int slot, int dword) {
    const Operand& operand = source(i);
    if (operand.is_vector_reg()) {
      in_.source[i][slot] = &registers_.vector(operand.value + dword);
      return;
    }
    const u64 bits = operand.is_reg() ? registers_.scalar(operand.value + dword).bits
                                      : constant_bits(operand, function_.source[i]) >> 32 * dword;
    copies_[i][slot].fill(static_cast<u32>(bits));
    in_.source[i][slot] = &copies_[i][slot];
  }

  void fetch(int i) {
    if (function_.source[i] == LaneType::bit) {
      const Operand& mask = source(i);
      expand(mask.is_reg() ? registers_.pair(mask.value).bits : constant_bits(mask, LaneType::b64),
             copies_[i][0]);
      in_.source[i][0] = copies_[i].data();
      return;
    }
    fetch_dword(i, 0, 0);
    if (is_wide(function_.source[i])) fetch_dword(i, 1, 1);
  }

  /// Reads source 0 through DPP, which also disables lanes. Returns those that are known.
  LaneMask fetch_permuted() {
    const int i = first_ == 0 ? 1 : 0;
    const DppRouting routing = route_dpp(instruction_, lanes_);
    lanes_ = routing.writes;
    LaneMask known = kAllLanes;
    for (int dword = 0; dword < source(i).count; ++dword) {
      const unsigned reg = source(i).value + dword;
      known &= permute(routing.from, registers_.vector(reg), registers_.known(reg), copies_[i][dword]);
      in_.source[i][dword] = &copies_[i][dword];
    }
    return known;
  }

  template <typename Function>
  void transform(int i, int dword, Function function) {
    Lanes changed = *in_.source[i][dword];
    for (u32& bits : changed) bits = function(bits);
    copies_[i][dword] = changed;
    in_.source[i][dword] = &copies_[i][dword];
  }

  void change_sign(int i, bool absolute, bool negate) {
    if (!absolute && !negate) return;
    const u32 sign = is_narrow(function_.source[i]) ? 0x8000 : 0x80000000;
    const u32 kept = absolute ? ~sign : ~0U;
    const u32 flipped = negate ? sign : 0;
    transform(i, is_wide(function_.source[i]) ? 1 : 0, [=](u32 bits) { return (bits & kept) ^ flipped; });
  }

  void modify(int i) {
    const int at = position(i);
    if (at < 0) return;
    if (instruction_.encoding == Encoding::sdwa && at < 2) {
      const auto [offset, width] = field_of(at == 0 ? modifiers_.src0_sel : modifiers_.src1_sel);
      transform(i, 0, [offset = offset, width = width, sext = source(i).sext](u32 bits) {
        return sext ? static_cast<u32>(bit_field<i32>(bits, offset, width)) : bit_field(bits, offset, width);
      });
    } else if (bit_of(modifiers_.op_sel, at) && is_narrow(function_.source[i]) && !function_.reads_op_sel) {
      transform(i, 0, [](u32 bits) { return bits >> 16; });
    }
    change_sign(i, source(i).abs, source(i).neg);
  }

  template <typename T>
  void finish_floats() {
    for (int lane = 0; lane < kLanes; ++lane) {
      const u64 high = sizeof(T) == 8 ? out_.value[1][lane] : 0;
      LaneResult<T>::store(out_, lane,
                           finish_float(from_bits<T>(high << 32 | out_.value[0][lane]), instruction_));
    }
  }

  void compute() {
    const bool clamps = instruction_.has(isa::Flag::clamp);
    (clamps && function_.saturating != nullptr ? function_.saturating : function_.kernel)(in_, out_);
    if (!is_float(function_.result) || (!clamps && modifiers_.output_modifier == 0)) return;
    if (function_.result == LaneType::f16) finish_floats<f16>();
    if (function_.result == LaneType::f32) finish_floats<float>();
    if (function_.result == LaneType::f64) finish_floats<double>();
  }

  void merge(Select select, isa::Unused unused = isa::Unused::preserve) {
    const auto [offset, width] = field_of(select);
    const u32 field = bit_field(~0U, 0, width) << offset;
    const Lanes& old = registers_.vector(destination().value);
    for (int lane = 0; lane < kLanes; ++lane) {
      u32& bits = out_.value[0][lane];
      if (unused == isa::Unused::sign_extend) {
        bits = static_cast<u32>(bit_field<i32>(bits, 0, width)) << offset;
      } else {
        bits = (bits << offset & field) | (unused == isa::Unused::preserve ? old[lane] & ~field : 0);
      }
    }
  }

  void place_in_dword(LaneMask& known) {
    if (function_.result == LaneType::none || is_wide(function_.result)) return;
    if (instruction_.encoding == Encoding::sdwa) {
      merge(modifiers_.dst_sel, modifiers_.dst_unused);
      if (modifiers_.dst_sel != Select::dword && modifiers_.dst_unused == isa::Unused::preserve) {
        known &= registers_.known(destination().value);
      }
    } else if (function_.keeps_other_half) {
      merge(bit_of(modifiers_.op_sel, position(function_.sources)) ? Select::word1 : Select::word0);
    }
  }

  void write_mask(LaneMask bits, bool known) {
    const Scalar mask = {bits & registers_.pair(isa::kExec).bits & lanes_, known && registers_.exec_known()};
    registers_.set_pair(instruction_.operand[function_.result == LaneType::none ? 0 : 1].value, mask);
    if (instruction_.has(isa::Trait::writes_exec)) registers_.set_pair(isa::kExec, mask);
  }

  /// Lets a guessed EXEC tell when divergent paths have joined; see Registers::rejoin.
  LaneMask guessed_mask() const {
    return (instruction_.address + LaneMask{1}) * 0x9e3779b97f4a7c15 & ~lane_bit(1);
  }

  void write(std::array<LaneMask, 2> known) {
    if (function_.result != LaneType::none) {
      registers_.set_vector(destination().value, out_.value[0], lanes_, known[0]);
    }
    if (is_wide(function_.result))
      registers_.set_vector(destination().value + 1, out_.value[1], lanes_, known[1]);
    if (!function_.writes_bit) return;
    const bool all_known = (~known[1] & lanes_) == 0;
    write_mask(all_known || wave_.computes_unknowns() ? compress(out_.bit) : guessed_mask(), all_known);
  }

  void write_unknown() {
    if (function_.result != LaneType::none) {
      for (int i = 0; i < destination().count; ++i) registers_.overwrite(destination().value + i, lanes_, 0);
    }
    if (!function_.writes_bit) return;
    // Compilers leave the loop of a maximum at a NaN. For timing, data that is not given has none.
    const bool ordered = instruction_.is(isa::Arithmetic::neither_is_nan);
    if (wave_.executable.purpose == Purpose::timing &&
        (ordered || instruction_.is(isa::Arithmetic::either_is_nan)))
      return write_mask(all_if(ordered), true);
    write_mask(guessed_mask(), lanes_ == 0);
  }

  Wave& wave_;
  Registers& registers_;
  const isa::Instruction& instruction_;
  const isa::Modifiers& modifiers_;
  const LaneFunction& function_;
  int first_;
  LaneMask lanes_;
  LaneInputs in_;
  LaneOutputs out_;
  std::array<std::array<Lanes, 2>, LaneInputs::kMaxSources> copies_;
};

template <int kSources>
void run_on_dwords(Wave& wave, const Step& step) {
  Registers& registers = wave.registers;
  const Operand* sources = &step.operand(step.instruction->operand_count - kSources);
  const unsigned destination = step.operand(0).value;
  const LaneMask lanes = registers.active();
  LaneMask known = all_if(wave.trusts_lanes());
  for (int i = 0; i < kSources; ++i) known &= known_lanes(registers, sources[i], 0);
  if ((known & lanes) == 0 && !wave.computes_unknowns()) {
    registers.overwrite(destination, lanes, 0);
    return;
  }
  LaneInputs in;
  in.context = {&step.instruction->modifiers, wave.target(), step.semantics->lane.variant};
  std::array<Lanes, kSources> copies;
  for (int i = 0; i < kSources; ++i) {
    if (sources[i].is_vector_reg()) {
      in.source[i][0] = &registers.vector(sources[i].value);
    } else {
      copies[i].fill(static_cast<u32>(registers.scalar(sources[i]).bits));
      in.source[i][0] = &copies[i];
    }
  }
  LaneOutputs out;
  step.semantics->lane.kernel(in, out);
  registers.set_vector(destination, out.value[0], lanes, known);
}

}  // namespace

Handler lane_handler(const isa::Instruction& instruction, const LaneFunction& function) {
  static const std::array kBySources = {widest<&run_on_dwords<1>>(), widest<&run_on_dwords<2>>(),
                                        widest<&run_on_dwords<3>>()};
  const auto is_dword = [](LaneType type) { return type == LaneType::b32 || type == LaneType::f32; };
  const bool plain =
      is_dword(function.result) && !function.writes_bit && function.sources <= kBySources.size() &&
      std::all_of(function.source.begin(), function.source.begin() + function.sources, is_dword) &&
      std::ranges::none_of(instruction.operands(),
                           [](const Operand& operand) { return operand.neg || operand.abs; }) &&
      instruction.encoding != Encoding::dpp && instruction.encoding != Encoding::sdwa &&
      !instruction.has(isa::Flag::clamp) && instruction.modifiers.output_modifier == 0;
  return plain ? kBySources[function.sources - 1] : run_lanes;
}

void run_lanes(Wave& wave, const Step& step) { Evaluation(wave, step).run_plain(); }
void run_packed(Wave& wave, const Step& step) { Evaluation(wave, step).run_packed(); }
void run_mixed(Wave& wave, const Step& step) { Evaluation(wave, step).run_mixed(); }

void run_indexed(Wave& wave, const Step& step) {
  if (!wave.position.indexing) return step.semantics->run(wave, step);
  const Scalar m0 = wave.registers.scalar(isa::kM0);
  if (!m0.known && !wave.computes_unknowns()) return forget_results(wave, step);
  isa::Instruction moved = *step.instruction;
  const int results = moved.opcode->results;
  for (int i = 0; i < moved.operand_count; ++i) {
    Operand& operand = moved.operand[i];
    const int mode_bit = 12 + (i < results ? 3 : i - results);
    if (operand.is_vector_reg() && bit_of(m0.bits, mode_bit)) {
      operand.value = std::min<u32>(operand.value + (m0.bits & 0xff), isa::kRegCount - operand.count);
    }
  }
  Step indexed = step;
  indexed.instruction = &moved;
  step.semantics->run(wave, indexed);
}

void bind_compares(SemanticsTable& table, std::string_view type, const Semantics& row) {
  static constexpr std::string_view kInteger[] = {"f", "lt", "eq", "le", "gt", "ne", "ge", "t"};
  static constexpr std::string_view kFloat[] = {"f", "lt",  "eq",  "le",  "gt",  "lg",  "ge",  "o",
                                                "u", "nge", "nlg", "ngt", "nle", "neq", "nlt", "tru"};
  int relations = 0;
  for (const std::string_view predicate :
       type[0] == 'f' ? std::span<const std::string_view>(kFloat) : kInteger) {
    for (const char* stem : {"v_cmp_", "v_cmpx_"}) {
      table.bind(std::string(stem).append(predicate).append("_").append(type), with_variant(relations, row));
    }
    ++relations;
  }
}

}  // namespace wavesim::sim
