#include "sim/check/unwritten_values.h"

#include "isa/tables/features.h"
#include "isa/tables/mfma.h"
#include "isa/tables/value_flow.h"
#include "sim/exec/semantics/dpp.h"

namespace wavesim::sim {
namespace {

constexpr LaneMask kScalarBits = UINT32_MAX;

}  // namespace

UnwrittenRegisters::UnwrittenRegisters(const Wave& wave) {
  const isa::Descriptor& descriptor = *wave.program().descriptor;
  const auto leave = [&](int first, int end) {
    for (int reg = first; reg < end; ++reg)
      write(reg, Unwritten::in(kAllLanes, {.reg = static_cast<isa::Reg>(reg)}), kAllLanes);
  };
  leave(descriptor.entry_sgprs, isa::kSgprCount);
  leave(isa::kVcc, isa::kVcc + 2);
  leave(isa::kM0, isa::kM0 + 1);
  leave(isa::kScc, isa::kScc + 1);
  const int ids = isa::feature::kPackedWorkItemId.on(wave.target()) ? 1 : descriptor.work_item_axes;
  leave(isa::kFirstVgpr + ids, std::min<int>(isa::kFirstVgpr + descriptor.vgprs, isa::kFirstAgpr));
  leave(isa::kFirstAgpr, std::min<int>(isa::kFirstAgpr + descriptor.agprs, isa::kRegCount));
}

bool UnwrittenRegisters::touches(const isa::RegList& registers) const {
  for (const isa::RegRange range : registers) {
    for (int reg = range.first; reg < range.end(); ++reg) {
      if (any_[reg]) return true;
    }
  }
  return false;
}

Unwritten UnwrittenRegisters::read(const isa::Operand& operand, int dword, int instruction) const {
  if (!operand.is_reg() || !any_[operand.value + dword]) return {};
  Unwritten value = values_[operand.value + dword];
  if (value.source.instruction < 0) value.source.instruction = instruction;
  return operand.is_vector_reg() ? value : value.throughout(kScalarBits);
}

Unwritten UnwrittenRegisters::read_mask(const isa::Operand& operand, int instruction) const {
  Unwritten mask;
  for (int half = 0; half < operand.count; ++half) {
    if (!any_[operand.value + half]) continue;
    const Unwritten& value = values_[operand.value + half];
    mask = mask | Unwritten::in(value.whole << 32 * half, value.source);
  }
  if (mask.source.instruction < 0) mask.source.instruction = instruction;
  return mask;
}

void UnwrittenRegisters::write(int reg, const Unwritten& value, LaneMask lanes) {
  if (reg < isa::kFirstVgpr) {
    values_[reg] = Unwritten::in(has_lane(value.whole, std::countr_zero(lanes) % kLanes) ? kScalarBits : 0,
                                 value.source);
  } else {
    values_[reg] = value.only(lanes) | (any_[reg] ? values_[reg].only(~lanes) : Unwritten{});
  }
  any_[reg] = values_[reg].some != 0;
}

void UnwrittenRegisters::write_mask(const isa::Operand& operand, const Unwritten& value) {
  for (int half = 0; half < operand.count; ++half) {
    values_[operand.value + half] = Unwritten::in(value.whole >> 32 * half & kScalarBits, value.source);
    any_[operand.value + half] = values_[operand.value + half].some != 0;
  }
}

void UnwrittenRegisters::define(const isa::RegList& registers, LaneMask lanes) {
  for (const isa::RegRange range : registers) {
    has_ids_ = has_ids_ && range.first != isa::kFirstVgpr;
    for (int reg = range.first; reg < range.end(); ++reg) {
      if (any_[reg]) write(reg, {}, lanes);
    }
  }
}

bool UnwrittenRegisters::extracts_missing_id(const Wave& wave, const isa::Instruction& instruction) const {
  constexpr unsigned kIdBits = 10;
  const auto& operand = instruction.operand;
  if (!has_ids_ || !instruction.is(isa::Arithmetic::extract_bits) || operand[1] != isa::vgpr(0) ||
      operand[2].is_reg())
    return false;
  const auto axis = static_cast<int>(operand[2].value / kIdBits);
  return axis < 3 && axis >= wave.program().descriptor->work_item_axes &&
         wave.group.context.launch.workgroup[axis] > 1 && isa::feature::kPackedWorkItemId.on(wave.target());
}

/// One instruction that reads something unwritten.
class UnwrittenRegisters::Computation {
 public:
  Computation(UnwrittenRegisters& registers, const Wave& wave, int index)
      : registers_(registers),
        wave_(wave),
        index_(index),
        instruction_(wave.program().instructions[index]),
        flow_(isa::flow_of(*instruction_.opcode)),
        sources_(
            instruction_.operands().subspan(flow_ == isa::Flow::accumulates ? 0 : instruction_.results())),
        lanes_(instruction_.unit() == isa::Unit::salu ? kAllLanes : wave.registers.active()) {}

  /// Returns what goes to EXEC.
  Unwritten run(const isa::RegisterUse& use) {
    if (instruction_.unit() == isa::Unit::mfma) {
      multiply_matrices();
    } else if (instruction_.has(isa::Trait::lane_access)) {
      access_lane();
    } else if (instruction_.results() == 2 && instruction_.operand[1].is_vector_reg()) {  // a swap
      const Unwritten both =
          (read(instruction_.operand[0]) & read(instruction_.operand[1])).throughout(lanes_);
      for (const int i : {0, 1}) registers_.write(instruction_.operand[i].value, both, lanes_);
    } else {
      return run_by_lane(use);
    }
    return {};
  }

 private:
  Unwritten run_by_lane(const isa::RegisterUse& use) {
    if (instruction_.encoding == isa::Encoding::dpp) {
      routing_ = route_dpp(instruction_, lanes_);
      lanes_ = routing_->writes;
    }
    const isa::Operand& destination = instruction_.operand[0];
    const bool has_result = instruction_.results() > 0;
    const bool on_masks =
        instruction_.unit() == isa::Unit::salu && has_result && destination.count == 2 &&
        (flow_ == isa::Flow::masks || flow_ == isa::Flow::ands || flow_ == isa::Flow::copies);
    const Unwritten low = on_masks ? combine_masks() : result(0);
    const Unwritten high = has_result && destination.count > 1 && !on_masks ? result(1) : low;
    const bool may_hide = flow_ == isa::Flow::ands || flow_ == isa::Flow::masks || flow_ == isa::Flow::picks;
    if (may_hide && instruction_.unit() == isa::Unit::valu && (in_any(0).whole & ~low.whole & lanes_) != 0)
      registers_.doubt_ = true;
    registers_.define(use.writes, lanes_);
    if (instruction_.has(isa::Trait::writes_scc)) registers_.write(isa::kScc, low.throughout(kAllLanes), 1);
    if (instruction_.has(isa::Trait::writes_exec) ||
        (has_result && destination.range().overlaps(isa::kExecPair.range())))
      return low.only(wave_.registers.active());
    for (const isa::Operand& written : instruction_.operands().first(instruction_.results())) {
      if (on_masks || (written.is_scalar_reg() && instruction_.unit() == isa::Unit::valu)) {
        registers_.write_mask(written, low.only(lanes_));
      } else {
        for (int dword = 0; dword < written.count; ++dword)
          registers_.write(written.value + dword, dword == 0 ? low : high, lanes_);
      }
    }
    return {};
  }

  Unwritten read(const isa::Operand& operand, int dword = 0) const {
    return registers_.read(operand, dword, index_);
  }

  /// What source `i` gives to a dword of the result.
  Unwritten source(int i, int dword) const {
    const isa::Operand& operand = sources_[i];
    const isa::Modifiers& modifiers = instruction_.modifiers;
    const LaneFunction& function = semantics_of(*instruction_.opcode).lane;
    Unwritten value = read(operand);
    if (operand.count != 2) {
      // That is all of it.
    } else if (instruction_.opcode->valu_class == isa::ValuClass::packed_f32) {
      value = read(operand, has_lane(dword == 0 ? modifiers.op_sel : modifiers.op_sel_hi, i) ? 1 : 0);
    } else if (flow_ == isa::Flow::copies) {
      value = read(operand, dword);
    } else if (!function.low_from_low) {
      value = value & read(operand, 1);
    } else if (dword == 1) {
      value = read(operand, 1);
    }
    if (!routing_ || &operand != &instruction_.operand[instruction_.results()]) return value;
    Unwritten moved{.source = value.source};
    for_each_lane(lanes_, [&](int lane) {
      const std::int8_t from = routing_->from[lane];
      if (from >= 0 && has_lane(value.whole, from))
        moved = Unwritten::in(moved.whole | lane_bit(lane), value.source);
    });
    return moved;
  }

  /// The sources that are unwritten all together. Constants are left out, unless one is zero.
  Unwritten in_all(int count, int dword) const {
    std::optional<Unwritten> all;
    for (int i = 0; i < count; ++i) {
      if (sources_[i].is_reg() || sources_[i].value == 0)
        all = all ? *all & source(i, dword) : source(i, dword);
    }
    return all.value_or(Unwritten{}).wholly();
  }

  Unwritten in_any(int dword) const {
    Unwritten any;
    for (int i = 0; i < std::ssize(sources_); ++i) any = any | source(i, dword).wholly();
    return any;
  }

  Unwritten select(int dword) const {
    const bool by_lane = sources_.size() > 2;
    const Unwritten condition =
        by_lane ? registers_.read_mask(sources_[2], index_) : read(isa::sgpr(isa::kScc));
    const Unwritten first = source(0, dword), second = source(1, dword);
    if (!by_lane || !sources_[2].is_reg()) return condition | (first & second);
    const Scalar mask = wave_.registers.pair(sources_[2].value);
    return condition | (mask.known ? first.only(~mask.bits) | second.only(mask.bits) : first & second);
  }

  Unwritten result(int dword) const {
    const auto is_zero = [](const isa::Operand& operand) { return operand == isa::Operand(0); };
    switch (flow_) {
      case isa::Flow::copies:
        return source(0, dword);
      case isa::Flow::multiplies:
        return std::ranges::any_of(sources_, is_zero) ? Unwritten{} : in_any(dword);
      case isa::Flow::cancels:
        return sources_[0] == sources_[1] ? Unwritten{} : in_any(dword);
      case isa::Flow::ands:
      case isa::Flow::masks:
        return in_all(static_cast<int>(sources_.size()), dword);
      case isa::Flow::selects:
        return select(dword);
      case isa::Flow::picks:
        return in_all(2, dword);
      case isa::Flow::packs: {
        const Unwritten any = source(0, dword).wholly() | source(1, dword).wholly();
        return {source(0, dword).whole & source(1, dword).whole, any.some, any.source};
      }
      default:
        return in_any(dword);
    }
  }

  /// Compilers merge masks into registers that hold nothing yet, so only an AND with EXEC lets a lane
  /// through.
  Unwritten combine_masks() const {
    const bool ands = flow_ == isa::Flow::ands;
    Unwritten all =
        registers_.read_mask(sources_[sources_[0] == isa::kExecPair ? sources_.size() - 1 : 0], index_);
    for (const isa::Operand& operand : sources_) {
      all = operand == isa::kExecPair ? all.only(ands ? wave_.registers.active() : 0)
                                      : all & registers_.read_mask(operand, index_);
    }
    return instruction_.has(isa::Trait::writes_exec) && !ands ? Unwritten{} : all;
  }

  void access_lane() {
    const isa::Operand& destination = instruction_.operand[0];
    const Unwritten value = read(sources_[0]);
    const bool first = sources_.size() == 1, fixed = !first && !sources_[1].is_reg();
    const LaneMask lane = fixed   ? lane_bit(static_cast<int>(sources_[1].value % kLanes))
                          : first ? lanes_
                                  : kAllLanes;
    if (destination.is_vector_reg()) {
      registers_.write(destination.value, fixed ? value : Unwritten{}, lane);
    } else {
      registers_.write(destination.value, first || fixed ? value : value.throughout(kAllLanes), lane);
    }
  }

  /// An unwritten element of A spoils its row of the result, and one of B its column, even if it meets a
  /// zero.
  void multiply_matrices() {
    const isa::Mfma& mfma = isa::mfma_of(instruction_, wave_.target());
    const isa::Operand& destination = instruction_.operand[0];
    std::array<Unwritten, 2> factors;
    for (const int side : {0, 1}) {
      const isa::Operand& operand = instruction_.operand[1 + side];
      for (int dword = 0; dword < std::min<int>(operand.count, side == 0 ? mfma.a_regs : mfma.b_regs);
           ++dword)
        factors[side] = factors[side] | read(operand, dword);
    }
    const Unwritten::Source source = (factors[0] | factors[1]).source;
    std::vector<LaneMask> spoilt(destination.count,
                                 all_if(factors[0].some == kAllLanes || factors[1].some == kAllLanes));
    if (spoilt[0] == 0 && mfma.blocks == 1 && (factors[0].some | factors[1].some) != 0) {
      LaneMask rows = 0, columns = 0;
      for_each_lane(factors[0].some, [&](int lane) { rows |= lane_bit(lane % mfma.m); });
      for_each_lane(factors[1].some, [&](int lane) { columns |= lane_bit(lane % mfma.n); });
      const int dwords = isa::bits(mfma.d_type) / 32;
      for (int i = 0; i < mfma.m; ++i) {
        for_each_lane(has_lane(rows, i) ? first_lanes(mfma.n) : columns, [&](int j) {
          const isa::ElementPlace place = isa::place_of_d(mfma, 0, i, j);
          for (int dword = 0; dword < dwords; ++dword) spoilt[place.reg + dword] |= lane_bit(place.lane);
        });
      }
    }
    const isa::Operand& addend = instruction_.operand[mfma.sparse ? 0 : 3];
    for (int dword = 0; dword < destination.count; ++dword)
      registers_.write(destination.value + dword, Unwritten::in(spoilt[dword], source) | read(addend, dword),
                       kAllLanes);
  }

  UnwrittenRegisters& registers_;
  const Wave& wave_;
  int index_;
  const isa::Instruction& instruction_;
  isa::Flow flow_;
  std::span<const isa::Operand> sources_;
  LaneMask lanes_;
  std::optional<DppRouting> routing_;
};

Unwritten UnwrittenRegisters::compute(const Wave& wave, int index, const isa::RegisterUse& use) {
  const isa::Instruction& instruction = wave.program().instructions[index];
  if (touches(use.reads) || instruction.has(isa::Trait::lane_access))
    return Computation(*this, wave, index).run(use);
  const bool lacks_id = extracts_missing_id(wave, instruction);
  const bool all_lanes = instruction.unit() == isa::Unit::mfma;
  define(use.writes, all_lanes ? kAllLanes : wave.registers.active());
  if (lacks_id)
    write(instruction.operand[0].value, Unwritten::in(kAllLanes, {index, isa::kFirstVgpr}),
          wave.registers.active());
  return {};
}

}  // namespace wavesim::sim
