#include "sim/check/code.h"

#include <algorithm>
#include <map>

#include "isa/analysis/counters.h"
#include "isa/analysis/hazards.h"
#include "isa/text/text.h"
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

Finding describe(const isa::Program& program, const isa::MissingWait& wait) {
  const Instruction& consumer = program.instructions[wait.consumer];
  const isa::RegisterUse use = isa::register_use(consumer);
  const bool reads = shared(use.reads, wait.registers).count > 0;
  return {
      .kind = Finding::Kind::wait,
      .instructions = {wait.producer, wait.consumer},
      .message = fmt::format("{} {} {} while {} may still be loading it; put {} before it",
                             consumer.opcode->name, reads ? "reads" : "overwrites",
                             isa::to_text(shared(reads ? use.reads : use.writes, wait.registers)),
                             program.instructions[wait.producer].opcode->name,
                             isa::to_text(Instruction("s_waitcnt", {wait.counts.encode()}), program.target))};
}

Finding describe(const isa::Program& program, const isa::Hazard& hazard) {
  std::string remedy;
  for (const Instruction& nop : isa::nops(hazard.missing, program.target)) {
    remedy += (remedy.empty() ? "" : " and ") + isa::to_text(nop, program.target);
  }
  return {.kind = Finding::Kind::hazard,
          .instructions = {hazard.producer, hazard.consumer},
          .message = fmt::format(
              "{} needs {} wait state{} after {}, because of {}, and {} missing; put {} before it",
              program.instructions[hazard.consumer].opcode->name, hazard.required,
              hazard.required == 1 ? "" : "s", program.instructions[hazard.producer].opcode->name,
              hazard.registers.count > 0 ? isa::to_text(hazard.registers) : "a hardware register",
              hazard.missing == 1 ? "1 is" : fmt::format("{} are", hazard.missing), remedy)};
}

/// Reports the first use of a vector register that the wave was not given.
void check_granted_registers(const isa::Program& program, Verdict& verdict) {
  if (!program.descriptor) return;
  if (const std::string& damage = program.descriptor->damage; !damage.empty()) {
    verdict.findings.push_back(
        {.kind = Finding::Kind::bounds,
         .instructions = {program.entry},
         .message = fmt::format("the kernel's descriptor is damaged: {}; build the kernel again", damage)});
  }
  for (int i = 0; i < std::ssize(program.instructions); ++i) {
    for (const isa::Operand& operand : program.instructions[i].operands()) {
      const int first = operand.is_agpr() ? isa::kFirstAgpr : isa::kFirstVgpr;
      const int granted = operand.is_agpr() ? program.descriptor->agprs : program.descriptor->vgprs;
      if (!operand.is_vector_reg() || operand.range().end() <= first + granted) continue;
      verdict.findings.push_back(
          {.kind = Finding::Kind::bounds,
           .instructions = {i},
           .message =
               fmt::format("{} lies past the {} {} that the kernel's descriptor asks for; raise its count",
                           isa::to_text(operand.range()), granted, operand.is_agpr() ? "AGPRs" : "VGPRs")});
      return;
    }
  }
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
  note("Waits and hazards of registers chosen at run time", [](const Instruction& instruction) {
    return instruction.has(Trait::starts_gpr_indexing) || instruction.has(Trait::relative_source) ||
           instruction.has(Trait::relative_destination);
  });
}

}  // namespace

Verdict check_code(const isa::Program& program, int launch) {
  const isa::ControlFlow paths = feasible_paths(program);
  std::map<int, isa::MissingWait> waits;  // by consumer, which several paths may reach
  for (const isa::MissingWait& wait : isa::find_missing_waits(program, paths, isa::Margin::minimal)) {
    isa::WaitCounts& counts = waits.emplace(wait.consumer, wait).first->second.counts;
    counts = isa::both(counts, wait.counts);
  }
  std::map<int, isa::Hazard> hazards;
  for (const isa::Hazard& hazard : isa::find_hazards(program, paths, isa::Margin::minimal)) {
    if (hazard.missing > hazards[hazard.consumer].missing) hazards[hazard.consumer] = hazard;
  }
  Verdict verdict;
  for (const auto& [consumer, wait] : waits) verdict.findings.push_back(describe(program, wait));
  for (const auto& [consumer, hazard] : hazards) verdict.findings.push_back(describe(program, hazard));
  check_granted_registers(program, verdict);
  list_unchecked(program, verdict);
  for (Finding& finding : verdict.findings) finding.launch = launch;
  return verdict;
}

}  // namespace wavesim::sim
