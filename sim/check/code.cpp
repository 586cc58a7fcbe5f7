#include "sim/check/code.h"

#include <algorithm>
#include <map>

#include "isa/analysis/hazards.h"
#include "isa/text/text.h"
#include "sim/check/code_facts.h"
#include "sim/check/descriptor.h"
#include "sim/check/least_time.h"
#include "sim/check/missing_waits.h"
#include "sim/check/paths.h"

namespace wavesim::sim {
namespace {

using isa::Instruction;
using isa::Trait;

/// The overlap of `registers` with the first range of the list that they overlap; empty if there is none.
isa::RegRange shared(const isa::RegList& list, isa::RegRange registers) {
  for (const isa::RegRange range : list) {
    const isa::Reg first = std::max(range.first, registers.first);
    if (range.overlaps(registers))
      return {first, static_cast<std::uint16_t>(std::min(range.end(), registers.end()) - first)};
  }
  return {};
}

/// The cause of a note where shipped kernels leave the wait out too, and otherwise of a finding.
FindingCause cause_of(const isa::Program& program, const LeastTime& time, const isa::MissingWait& wait,
                      bool reads) {
  // The path to memory has room for only so many accesses, and they return in order.
  constexpr int kLaterIfUnused = 20, kLaterIfRead = 30, kCyclesIfRead = 2000;
  const isa::Unit unit = program.instructions[wait.producer].unit();
  const auto passes = [&](int cycles) { return time.has_passed(wait.producer, wait.consumer, cycles); };
  if (unit == isa::Unit::vmem && wait.counts.lgkm == isa::WaitCounts::kMaxLgkm &&
      (reads ? wait.counts.vm >= kLaterIfRead && passes(kCyclesIfRead) : wait.counts.vm >= kLaterIfUnused))
    return FindingCause::load_far_behind;
  // The waits before MFMAs are where pipelined loops go wrong, and those loops keep the LDS fullest.
  const bool distant = unit == isa::Unit::lds && wait.counts.vm == isa::WaitCounts::kMaxVm &&
                       program.instructions[wait.consumer].unit() != isa::Unit::mfma &&
                       passes(kLdsReturnCycles);
  return distant ? FindingCause::distant_lds_use : FindingCause::register_in_flight;
}

Finding describe(const isa::Program& program, const LeastTime& time, const isa::MissingWait& wait) {
  const Instruction& producer = program.instructions[wait.producer];
  const Instruction& consumer = program.instructions[wait.consumer];
  const isa::RegisterUse use = isa::register_use(consumer);
  const bool reads = shared(use.reads, wait.registers).count > 0;
  return {.cause = cause_of(program, time, wait, reads),
          .instructions = {wait.producer, wait.consumer},
          .message = fmt::format(
              "{} {} {} while {} may still be loading it; put {} before it", consumer.opcode->name,
              reads ? "reads" : "overwrites",
              isa::to_text(shared(reads ? use.reads : use.writes, wait.registers)), producer.opcode->name,
              isa::to_text(Instruction("s_waitcnt", {wait.counts.encode()}), program.target))};
}

/// The rules count each instruction as one wait state, but MFMAs, branches and others take longer.
bool time_passes_anyway(const isa::Program& program, const LeastTime& time, const isa::Hazard& hazard) {
  const Instruction& producer = program.instructions[hazard.producer];
  const isa::Unit consumer = program.instructions[hazard.consumer].unit();
  const auto passes = [&](int wait_states) {
    return time.has_passed(hazard.producer, hazard.consumer, (wait_states + 1) * isa::kIssueCycles);
  };
  if (producer.unit() == isa::Unit::valu)
    return (consumer == isa::Unit::mfma || producer.has(Trait::lane_swap)) && passes(hazard.required);
  // An MFMA that waits for the one before it may have read its accumulator by then.
  if (producer.unit() != isa::Unit::mfma || consumer == isa::Unit::mfma) return false;
  // Where something in between does stall, shipped kernels let the VALU come this much earlier still.
  constexpr int kValuSlack = 2;
  const int counted = hazard.required - hazard.missing;
  return passes(consumer == isa::Unit::valu ? std::max(hazard.required - kValuSlack, counted + 1)
                                            : hazard.required);
}

/// The cause of a note if shipped kernels break the hazard's rule in this way, and otherwise of a finding.
FindingCause cause_of(const isa::Program& program, const LeastTime& time, const isa::Hazard& hazard) {
  const Instruction& producer = program.instructions[hazard.producer];
  if (hazard.use == isa::hazard::kLdsLoadBase) return FindingCause::m0_then_lds_load;
  if (hazard.use == isa::hazard::kSelectMask) return FindingCause::compare_then_select;
  if (hazard.use == isa::hazard::kDppUnmoved) return FindingCause::dpp_unmoved_operand;
  if (hazard.use == isa::hazard::kValuRead && hazard.cause == isa::hazard::Cause::valu_wrote_sgpr &&
      producer.has(Trait::lane_access))
    return FindingCause::lane_read_then_use;
  if (time_passes_anyway(program, time, hazard)) return FindingCause::time_passes_anyway;
  if (producer.unit() == isa::Unit::mfma) return FindingCause::mfma_wait_states;
  if (producer.unit() == isa::Unit::vmem) return FindingCause::store_wait_states;
  return producer.unit() == isa::Unit::valu ? FindingCause::valu_wait_states
                                            : FindingCause::scalar_wait_states;
}

Finding describe(const isa::Program& program, const LeastTime& time, const isa::Hazard& hazard) {
  std::string remedy;
  for (const Instruction& nop : isa::nops(hazard.missing, program.target)) {
    remedy += (remedy.empty() ? "" : " and ") + isa::to_text(nop, program.target);
  }
  return {.cause = cause_of(program, time, hazard),
          .instructions = {hazard.producer, hazard.consumer},
          .message = fmt::format(
              "{} needs {} wait state{} after {}, because of {}, and {} missing; put {} before it",
              program.instructions[hazard.consumer].opcode->name, hazard.required,
              hazard.required == 1 ? "" : "s", program.instructions[hazard.producer].opcode->name,
              hazard.registers.count > 0 ? isa::to_text(hazard.registers) : "a hardware register",
              hazard.missing == 1 ? "1 is" : fmt::format("{} are", hazard.missing), remedy)};
}

bool starts_by_waiting(const Instruction& instruction) {
  const isa::WaitCounts counts = isa::WaitCounts::decode(instruction.operand[0].value);
  return instruction.has(Trait::wait) && counts.vm == 0 && counts.lgkm == 0;
}

void list_unchecked(const isa::Program& program, Verdict& verdict) {
  const auto& code = program.instructions;
  const auto note = [&](std::string_view what, auto applies) {
    const auto first = std::ranges::find_if(code, applies);
    if (first == code.end()) return;
    verdict.unchecked.push_back(
        fmt::format("{}, first at {}.", what, place_of(program, static_cast<int>(first - code.begin()))));
  };
  note("Waits and hazards across calls", [&](const Instruction& call) {
    return call.has(Trait::call) &&
           (call.target == Instruction::kNoTarget || !starts_by_waiting(code[call.target]));
  });
  // Where there are calls, such a jump is a return.
  if (std::ranges::none_of(code,
                           [](const Instruction& instruction) { return instruction.has(Trait::call); })) {
    note("Waits and hazards across jumps to computed addresses", [](const Instruction& jump) {
      return jump.has(Trait::indirect) && jump.target == Instruction::kNoTarget;
    });
  }
  note("Waits and hazards of registers chosen at run time", chooses_registers);
}

}  // namespace

Verdict check_code(const isa::Program& program, int launch) {
  const isa::ControlFlow paths = feasible_paths(program);
  const MissingWaits waits = find_missing_waits(program, paths);
  const LeastTime time(program);
  const auto excuse = [&](const isa::Hazard& hazard) { return is_note(cause_of(program, time, hazard)); };
  std::map<std::pair<int, bool>, isa::Hazard> hazards;
  for (const isa::Hazard& hazard : isa::find_hazards(program, paths, isa::Margin::minimal, excuse)) {
    isa::Hazard& worst = hazards[{hazard.consumer, hazard.excused}];
    if (hazard.missing > worst.missing) worst = hazard;
  }
  Verdict verdict;
  const auto add = [&](Finding finding) {
    finding.launch = launch;
    verdict.add(std::move(finding));
  };
  for (const auto& [consumer, wait] : waits.by_consumer) add(describe(program, time, wait));
  for (const auto& [key, hazard] : hazards) {
    const auto fault = hazards.find({hazard.consumer, false});
    if (!hazard.excused || fault == hazards.end() || fault->second.producer != hazard.producer)
      add(describe(program, time, hazard));
  }
  for (const Finding& finding : check_descriptor(program)) add(finding);
  list_unchecked(program, verdict);
  if (!waits.ruled_out.empty()) {
    verdict.unchecked.push_back(
        fmt::format("Waits after a branch on a parity, for other sizes than were tried, first at {}.",
                    place_of(program, waits.ruled_out.front())));
  }
  return verdict;
}

}  // namespace wavesim::sim
