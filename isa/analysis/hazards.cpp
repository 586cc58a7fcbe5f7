// Each instruction leaves marks on the registers that it affects, which expire within 20 wait states. A later
// instruction's uses are held against the live marks, by the rules of hazard_rules.cpp.
#include "isa/analysis/hazards.h"

#include <algorithm>
#include <bit>

#include "isa/analysis/dataflow.h"
#include "isa/tables/features.h"
#include "isa/tables/hazard_rules.h"
#include "isa/tables/mfma.h"
#include "isa/tables/value_flow.h"

namespace wavesim::isa {
namespace {

using namespace hazard;

struct Mark {
  const Demands* demands;
  const Instruction* producer;
  RegRange registers;
  int since;  ///< the clock just after the producer
  Cause cause;
};

/// The live marks, on a clock that counts wait states and is 0 between blocks.
struct Marks {
  std::vector<Mark> live;
  int clock = 0;

  void reset_clock() {
    for (Mark& mark : live) mark.since -= clock;
    clock = 0;
  }

  bool merge(const Marks& other) {
    bool changed = false;
    for (const Mark& mark : other.live) {
      const auto same = std::ranges::find_if(live, [&](const Mark& mine) {
        return mine.producer == mark.producer && mine.cause == mark.cause && mine.registers == mark.registers;
      });
      if (same != live.end() && same->since >= mark.since) continue;
      changed = true;
      (same == live.end() ? live.emplace_back() : *same) = mark;
    }
    return changed;
  }
};

bool is_matrix_result(Cause cause) { return cause <= Cause::dgemm_4x4_result; }

bool is_transcendental(const Opcode& opcode) {
  return opcode.valu_class == ValuClass::transcendental || opcode.valu_class == ValuClass::transcendental_f64;
}

/// Hardware registers are numbered after all others, so that they can overlap like them.
RegRange hardware_register(const Instruction& instruction) {
  return {static_cast<Reg>(kRegCount + (instruction.operand[instruction.opcode->results].value & 63)), 1};
}

/// Whether a VALU result is shifted into its place in the dword, and so cannot be forwarded.
bool shifts_result(const Instruction& instruction) {
  // A conversion that fills one byte chooses it by bits 2 and 3 of op_sel, even if it has three sources.
  const Family family = family_of(*instruction.opcode);
  const bool chooses_byte = family == Family::narrow && instruction.opcode->format == Format::vop3 &&
                            instruction.modifiers.op_sel >> 2 != 0;
  return writes_part(instruction) || chooses_byte || family == Family::stochastic_fp4;
}

/// Whether a VALU instruction merges its result into what its destination holds.
bool merges_result(const Instruction& instruction) {
  const Modifiers& modifiers = instruction.modifiers;
  if (modifiers.dst_sel != Select::dword) return modifiers.dst_unused == Unused::preserve;
  return writes_part(instruction) || family_of(*instruction.opcode) == Family::keeps_half;
}

/// What one instruction does to which registers.
class Uses {
 public:
  struct Entry {
    RegRange registers;
    std::uint32_t kinds;
  };

  Uses(const Instruction& instruction, const Mfma* mfma) {
    const Unit unit = instruction.unit();
    if (mfma != nullptr) {
      matrix(instruction, *mfma);
    } else if (unit == Unit::valu) {
      vector(instruction);
    } else if (unit == Unit::lds || unit == Unit::vmem) {
      memory(instruction);
    } else if (instruction.has(Trait::hardware_register)) {
      add(hardware_register(instruction), kHardwareRegister);
    } else if (instruction.has(Trait::reads_m0) && !instruction.has(Trait::writes_m0)) {
      add({kM0, 1}, kImplicitM0);
    }
  }

  std::span<const Entry> entries() const { return {entries_.data(), size_}; }

 private:
  void add(RegRange registers, std::uint32_t kinds) { entries_[size_++] = {registers, kinds}; }
  void add(const Operand& operand, std::uint32_t kinds) {
    if (operand.is_reg()) add(operand.range(), kinds);
  }

  void matrix(const Instruction& instruction, const Mfma& mfma) {
    constexpr std::array kByFamily = {kSgemmC, kDgemmC, kXdlC};
    const int c = mfma.sparse ? 0 : 3;
    add(instruction.operand[0], kMfmaWrite);
    add(instruction.operand[c], kByFamily[static_cast<int>(mfma.family)] | kPlainRead);
    for (int i = 1; i < instruction.operand_count; ++i) {
      if (i != c) add(instruction.operand[i], kMfmaAB | kPlainRead);
    }
    add(kExecPair, kMfmaExec);
  }

  void vector(const Instruction& instruction) {
    const Opcode& opcode = *instruction.opcode;
    std::uint32_t crossing = 0;  // how it crosses lanes
    if (instruction.encoding == Encoding::dpp || instruction.modifiers.dpp_control != 0) crossing = kDppRead;
    if (opcode.has(Trait::lane_access)) crossing = kLaneRead;
    if (opcode.has(Trait::lane_swap)) crossing = kLaneSwap;
    if (crossing != 0) add(kExecPair, crossing);
    if (opcode.has(Trait::reads_vcc)) add(kVccPair, kDivideScale);
    if (family_of(opcode) == Family::double_fma) add(kExecPair, kDoubleFma);

    std::uint32_t read = kValuRead | (is_transcendental(opcode) ? 0U : kPlainRead);
    if (instruction.operand[0].is_agpr()) read |= kCopyToAgpr;
    const std::uint32_t unmoved = crossing == kDppRead ? kDppUnmoved : crossing;
    const std::uint32_t kept = opcode.has(Trait::reads_destination) ? read | (unmoved & ~kLaneRead) : 0;
    const std::uint32_t write = kValuWrite | (merges_result(instruction) ? kMergingWrite : 0U);
    for (int i = 0; i < opcode.results; ++i) add(instruction.operand[i], write | kept);
    for (int i = opcode.results; i < instruction.operand_count; ++i) {
      const Operand& operand = instruction.operand[i];
      if (!operand.is_reg()) continue;
      if (operand.value == kVccz || operand.value == kExecz) {
        add(operand.value == kVccz ? kVccPair : kExecPair, kZeroTest);
      } else if (opcode.results == 2 && opcode.slots[i].kind == Slot::Kind::scalar) {
        add(operand, kCarryIn);
      } else if (i == 3 && flow_of(opcode) == Flow::selects) {
        add(operand, kSelectMask);
      } else {
        add(operand, read | (i == opcode.results ? crossing : unmoved) |
                         (crossing == kLaneRead && i == 2 ? kLaneSelect : 0U));
      }
    }
  }

  void memory(const Instruction& instruction) {
    const bool vmem = instruction.unit() == Unit::vmem;
    const std::uint32_t read = vmem ? kVmemRead : kLdsRead;
    const int results = instruction.results();
    const bool returns_in_place = instruction.has(Trait::atomic) && instruction.has(Trait::buffer);
    for (int i = 0; i < instruction.operand_count; ++i) {
      add(instruction.operand[i], i >= results ? read : kLoadWrite | (returns_in_place ? read : 0));
    }
    if (vmem) add(kExecPair, kVmemExec);
    if (instruction.has(Trait::reads_m0) || instruction.has(Flag::lds) || instruction.has(Flag::gds))
      add({kM0, 1}, instruction.loads_to_lds() ? kLdsLoadBase : kImplicitM0);
  }

  std::array<Entry, kMaxOperands + 2> entries_;
  std::size_t size_ = 0;
};

/// The data of a store that is too wide to be read at issue, if any.
RegRange wide_store_data(const Instruction& instruction) {
  if (!instruction.has(Trait::store) || instruction.opcode->format == Format::mimg) return {};
  const Operand& data = instruction.operand[instruction.has(Trait::buffer) ? 0 : instruction.results() + 1];
  return data.is_vector_reg() && data.count > 2 ? data.range() : RegRange{};
}

class Tracker {
 public:
  Tracker(Target target, Margin margin) : target_(target), margin_(margin), rules_(rules(target, margin)) {}

  struct Shortfall {
    const Instruction* producer = nullptr;
    RegRange registers;
    int required = 0, missing = 0;
    Cause cause{};
    Use use{};
  };

  Shortfall issue(const Instruction& instruction, Marks& marks) const {
    return issue(instruction, marks, [](const Shortfall&) { return false; });
  }

  /// Issues an instruction, after whatever wait states it lacks without an excuse.
  Shortfall issue(const Instruction& instruction, Marks& marks, const auto& excuses) const {
    const Mfma* mfma = instruction.unit() == Unit::mfma ? &mfma_of(instruction, target_) : nullptr;
    const Shortfall worst = marks.live.empty() ? Shortfall{} : shortfall(instruction, mfma, marks, excuses);
    marks.clock += worst.missing;
    if (mfma != nullptr && mfma->family == MfmaFamily::dgemm) {
      prolong_valu_writes(Cause::valu_wrote_before_dgemm, marks);
    } else if (instruction.unit() == Unit::valu &&
               (instruction.operand[0].is_agpr() || instruction.operand[1].is_agpr())) {
      prolong_valu_writes(Cause::valu_wrote_before_copy, marks);
    }
    marks.clock += wait_states_of(instruction);
    std::erase_if(marks.live, [&](const Mark& mark) {
      return marks.clock - mark.since >= mark.demands->longest || supersedes(instruction, mark);
    });
    leave_marks(instruction, mfma, marks);
    return worst;
  }

 private:
  /// Some hazards need three instructions. The middle one calls this to mark the VALU's latest writes with
  /// `cause` too.
  void prolong_valu_writes(Cause cause, Marks& marks) const {
    const Demands& demands = rules_[static_cast<int>(cause)][0];
    if (demands.longest == 0) return;
    for (std::size_t i = 0, count = marks.live.size(); i < count; ++i) {
      const Mark mark = marks.live[i];
      if (mark.cause == Cause::valu_wrote_vgpr || mark.cause == Cause::valu_wrote_agpr)
        marks.live.push_back({&demands, mark.producer, mark.registers, mark.since, cause});
    }
  }

  /// Whether the instruction ends a mark by overwriting its registers. An MFMA does that to an MFMA's result,
  /// and a scalar instruction to the VALU's, since it waits for that write. LLVM does not count on that, but
  /// Tensile does, when it resets EXEC after a v_cmpx.
  bool supersedes(const Instruction& instruction, const Mark& mark) const {
    if (instruction.opcode->results == 0 || instruction.operand[0].range() != mark.registers) return false;
    if (instruction.unit() == Unit::mfma) return is_matrix_result(mark.cause);
    return instruction.unit() == Unit::salu && margin_ == Margin::minimal;
  }

  Shortfall shortfall(const Instruction& instruction, const Mfma* mfma, const Marks& marks,
                      const auto& excuses) const {
    Shortfall worst;
    const Uses uses(instruction, mfma);
    for (const Uses::Entry& use : uses.entries()) {
      for (const Mark& mark : marks.live) {
        if (!use.registers.overlaps(mark.registers)) continue;
        for (std::uint32_t kinds = refined(use, instruction, mark) & mark.demands->uses; kinds != 0;
             kinds &= kinds - 1) {
          const int required = mark.demands->wait_states[std::countr_zero(kinds)];
          const int missing = required - (marks.clock - mark.since);
          if (missing <= worst.missing) continue;
          const Shortfall found = {mark.producer, mark.registers, required,
                                   missing,       mark.cause,     static_cast<Use>(kinds & -kinds)};
          if (!excuses(found)) worst = found;
        }
      }
    }
    return worst;
  }

  /// Returns the kinds of a use, allowing for the accumulator that a chain of MFMAs or of equal dot products
  /// forwards.
  std::uint32_t refined(const Uses::Entry& use, const Instruction& consumer, const Mark& mark) const {
    const bool same_opcode = consumer.opcode == mark.producer->opcode;
    if (mark.cause == Cause::dot_result && same_opcode) {
      const bool factor =
          consumer.operand[1].range() == use.registers || consumer.operand[2].range() == use.registers;
      return factor ? use.kinds : 0;
    }
    if (!is_matrix_result(mark.cause) || (use.kinds & kOverlappingC) == 0 || use.registers != mark.registers)
      return use.kinds;
    const Mfma& first = mfma_of(*mark.producer, target_);
    const Mfma& second = mfma_of(consumer, target_);
    if (same_opcode && first.cycles == second.cycles) return kExactC;
    const bool other_shape = first.k != second.k && first.cycles == second.cycles;
    return kExactC | (other_shape ? kOtherShapeC : 0U) | (margin_ == Margin::safe ? use.kinds : 0);
  }

  void leave_marks(const Instruction& instruction, const Mfma* mfma, Marks& marks) const {
    const int passes = mfma != nullptr ? std::countr_zero(static_cast<unsigned>(mfma->cycles / 4)) : 0;
    const auto mark = [&](Cause cause, RegRange registers) {
      const Demands& demands = rules_[static_cast<int>(cause)][passes];
      if (demands.longest > 0 && registers.count > 0)
        marks.live.push_back({&demands, &instruction, registers, marks.clock, cause});
    };
    const Operand& first = instruction.operand[0];
    if (mfma != nullptr) {
      const bool xdl = mfma->family == MfmaFamily::xdl;
      if (mfma->family == MfmaFamily::dgemm) {
        mark(mfma->m == 16 ? Cause::dgemm_16x16_result : Cause::dgemm_4x4_result, first.range());
        mark(Cause::dgemm_issued, kExecPair.range());
        return;
      }
      mark(xdl ? Cause::xdl_result : Cause::sgemm_result, first.range());
      const Operand& c = instruction.operand[3];
      if (!mfma->sparse && c.is_vector_reg() && c != first)
        mark(xdl ? Cause::xdl_read_c : Cause::sgemm_read_c, c.range());
    } else if (instruction.unit() == Unit::valu) {
      leave_valu_marks(instruction, mark);
    } else if (instruction.unit() == Unit::vmem) {
      const bool sgpr_offset = instruction.has(Trait::buffer) && instruction.operand[3].is_reg();
      mark(sgpr_offset ? Cause::wide_store_data_with_sgpr_offset : Cause::wide_store_data,
           wide_store_data(instruction));
    } else if (instruction.opcode->results == 0) {
      if (instruction.has(Trait::hardware_register))
        mark(Cause::wrote_hardware_register, hardware_register(instruction));
    } else if (instruction.unit() == Unit::salu && first == kM0Operand) {
      mark(Cause::salu_wrote_m0, first.range());
    }
  }

  static void leave_valu_marks(const Instruction& instruction, const auto& mark) {
    const Opcode& opcode = *instruction.opcode;
    bool writes_exec = opcode.has(Trait::writes_exec);
    for (const Operand& result : instruction.operands().first(opcode.results)) {
      const Cause in_vector = result.is_agpr() ? Cause::valu_wrote_agpr : Cause::valu_wrote_vgpr;
      mark(result.is_scalar_reg() ? Cause::valu_wrote_sgpr : in_vector, result.range());
      writes_exec = writes_exec || result.range().overlaps(kExecPair.range());
    }
    if (writes_exec) {
      mark(Cause::valu_wrote_exec, kExecPair.range());
      mark(Cause::valu_wrote_sgpr, kExecPair.range());
    }
    if (opcode.results == 0) return;
    const RegRange result = instruction.operand[0].range();
    const Select part = instruction.modifiers.dst_sel;
    if (part == Select::byte0 || part == Select::word0) {
      mark(Cause::valu_wrote_low_part, result);
    } else if (shifts_result(instruction)) {
      mark(Cause::valu_wrote_part, result);
    }
    if (family_of(opcode) == Family::narrow) mark(Cause::narrow_result, result);
    if ((instruction.modifiers.op_sel_hi & 1) != 0 && opcode.valu_class != ValuClass::dot)
      mark(Cause::packed_result, result);
    if (instruction.operand[1].is_agpr()) mark(Cause::accvgpr_read_result, result);
    if (opcode.valu_class == ValuClass::dot) mark(Cause::dot_result, result);
    if (is_transcendental(opcode)) mark(Cause::transcendental_result, result);
  }

  Target target_;
  Margin margin_;
  const Rules& rules_;
};

}  // namespace

std::vector<Hazard> find_hazards(const Program& program, const ControlFlow& flow, Margin margin,
                                 const Excuse& excuse) {
  const Tracker tracker(program.target, margin);
  const auto run = [&](const Block& block, Marks& marks) {
    std::vector<Hazard> hazards;
    for (int i = block.begin; i < block.end; ++i) {
      const auto hazard_of = [&](const Tracker::Shortfall& lack) -> Hazard {
        return {static_cast<int>(lack.producer - program.instructions.data()),
                i,
                lack.registers.first < kRegCount ? lack.registers : RegRange{},
                lack.required,
                lack.missing,
                lack.cause,
                lack.use};
      };
      const Tracker::Shortfall worst = tracker.issue(program.instructions[i], marks, [&](const auto& lack) {
        if (!excuse || !excuse(hazard_of(lack))) return false;
        hazards.emplace_back(hazard_of(lack)).excused = true;
        return true;
      });
      if (worst.missing > 0) hazards.push_back(hazard_of(worst));
    }
    marks.reset_clock();
    return hazards;
  };
  return collect_forward<Marks>(program, flow, run);
}

bool is_nop(const Instruction& instruction) { return family_of(*instruction.opcode) == Family::nop; }

bool is_idle(const Instruction& instruction) { return is_nop(instruction) || instruction.has(Trait::wait); }

int wait_states_of(const Instruction& instruction) {
  return 1 + (instruction.has(Trait::nop) ? static_cast<int>(instruction.operand[0].value & 15) : 0);
}

std::vector<int> unexplained_nops(const Program& program, const ControlFlow& flow) {
  const Tracker tracker(program.target, Margin::safe);
  const std::vector<Instruction>& code = program.instructions;
  // A rule explains a nop if the next instruction would come too early with one wait state less.
  const auto is_explained = [&](int nop, Marks marks) {
    int next = nop;
    for (; next < std::ssize(code) && is_idle(code[next]); ++next) marks.clock += wait_states_of(code[next]);
    --marks.clock;
    return next < std::ssize(code) && tracker.issue(code[next], marks).missing > 0;
  };
  const auto run = [&](const Block& block, Marks& marks) {
    std::vector<int> unexplained;
    for (int i = block.begin; i < block.end; ++i) {
      if (is_nop(code[i]) && !is_explained(i, marks)) unexplained.push_back(i);
      tracker.issue(code[i], marks);
    }
    marks.reset_clock();
    return unexplained;
  };
  return collect_forward<Marks>(program, flow, run);
}

std::vector<Instruction> nops(int wait_states, Target target) {
  const int longest = feature::kLongestNop.on(target);
  std::vector<Instruction> result;
  for (int left = wait_states; left > 0; left -= longest)
    result.push_back({"s_nop", {std::min(left, longest) - 1}});
  return result;
}

void insert_nops(Program& program) {
  std::vector<Insertion> insertions;
  for (const Hazard& hazard : find_hazards(program, control_flow(program), Margin::safe)) {
    for (const Instruction& nop : nops(hazard.missing, program.target))
      insertions.push_back({hazard.consumer, nop});
  }
  insert(program, insertions);
}

int wait_states_between(const Instruction& producer, const Instruction& consumer, Target target,
                        Margin margin) {
  const Tracker tracker(target, margin);
  Marks marks;
  tracker.issue(producer, marks);
  return tracker.issue(consumer, marks).missing;
}

}  // namespace wavesim::isa
