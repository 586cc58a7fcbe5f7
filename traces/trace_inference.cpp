// What a thread trace leaves unsaid: its target, and why its waves stalled.

#include <algorithm>
#include <span>

#include "isa/tables/features.h"
#include "isa/text/text.h"
#include "support/error.h"
#include "support/text.h"
#include "traces/activity.h"
#include "traces/trace_format.h"

namespace wavesim::traces {
namespace {

using isa::Target;
using isa::Trait;
using isa::Unit;

/// Kernels start on such a boundary. Keeping it keeps the code's alignment, on which fetch depends.
constexpr std::int64_t kKernelAlignment = 256;
/// The fixed gap from a VALU instruction to an LDS or memory instruction, past the next slot.
constexpr Cycle kValuInterlock = 8;
/// The bubble after a taken branch, past the next slot.
constexpr Cycle kBranchBubble = 16;
/// LDS answers sooner than this even with a full queue, so a later release is vector memory's.
constexpr Cycle kLongestLdsLatency = 256;

bool is_comment(const CodeRow& row) { return trim(row.text).empty() || trim(row.text).front() == ';'; }

/// The rows that are instructions, by code object and address.
std::vector<CodeRow*> in_address_order(std::vector<CodeRow>& rows) {
  std::vector<CodeRow*> code;
  for (CodeRow& row : rows) {
    if (!is_comment(row)) code.push_back(&row);
  }
  std::ranges::stable_sort(code, {},
                           [](const CodeRow* row) { return std::pair(row->code_object, row->address); });
  return code;
}

/// Where code is missing after a branch that was always taken, ends the path that no wave took. It would
/// otherwise run on into whatever is listed next, which may be the middle of a loop.
void end_untaken_path(isa::Program& program, std::int64_t next_address) {
  const isa::Instruction& branch = program.instructions.back();
  const std::uint32_t end = branch.address + branch.bytes;
  if (!branch.has(Trait::conditional) || next_address <= end) return;
  isa::Instruction stop("s_endpgm", {});
  stop.address = end;
  stop.bytes = static_cast<std::uint8_t>(encoded_size(stop, program.target));
  program.instructions.push_back(stop);
  program.origins.push_back({0, "stands for code that the trace does not list"});
}

/// Appends the rows to `program`, so that after an InputError its size tells how far they fitted its target.
void decode_into(isa::Program& program, std::span<CodeRow* const> rows) {
  std::int64_t base = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    CodeRow& row = *rows[i];
    auto instruction = at_place(fmt::format("row {}", row.line),
                                [&] { return isa::parse_instruction(trim(row.text), program.target); });
    if (i == 0 || row.code_object != rows[i - 1]->code_object) {  // Each has its own addresses.
      const std::int64_t used = i == 0 ? 0 : rows[i - 1]->address - base + 2 * kKernelAlignment;
      base = (row.address / kKernelAlignment - used / kKernelAlignment) * kKernelAlignment;
    }
    instruction.address = static_cast<std::uint32_t>(row.address - base);
    const bool is_last = i + 1 == rows.size() || rows[i + 1]->code_object != row.code_object;
    const std::int64_t step = is_last ? 0 : rows[i + 1]->address - row.address;
    // The text does not show a literal that an inline constant could have replaced; the next address does,
    // unless the code that follows never ran.
    const bool may_leave = instruction.unit() == Unit::branch || instruction.has(Trait::end);
    const int shortest = encoded_size(instruction, program.target);
    instruction.bytes = static_cast<std::uint8_t>(step == 8 && !may_leave ? std::max(shortest, 8) : shortest);
    row.instruction = static_cast<int>(program.instructions.size());
    program.instructions.push_back(instruction);
    program.origins.push_back({row.line, row.source});
    end_untaken_path(program, instruction.address + step);
  }
  if (program.instructions.empty()) fail("it lists no instructions");
  resolve_branches(program);
}

/// What holds a wave back after, or ahead of, an instruction of this unit.
Cause busy_cause(Unit unit, Cause otherwise) {
  switch (unit) {
    case Unit::mfma:
      return Cause::mfma_busy;
    case Unit::valu:
      return Cause::valu_busy;
    case Unit::lds:
      return Cause::lds_busy;
    case Unit::vmem:
      return Cause::memory_busy;
    default:
      return otherwise;
  }
}

/// Why the instruction was not offered in the slot after `previous`.
Cause idle_cause(const isa::Instruction& instruction, const isa::Instruction& previous) {
  if (previous.unit() == Unit::valu && previous.opcode->valu_class == isa::ValuClass::plain) {
    return instruction.unit() == Unit::valu ? Cause::fetch : Cause::interlock;
  }
  if (previous.unit() == Unit::salu)
    return instruction.unit() == Unit::salu ? Cause::fetch : Cause::interlock;
  return busy_cause(previous.unit(), Cause::fetch);
}

Cause stall_cause(const isa::Instruction& instruction, Unit previous, Cycle stall) {
  if (instruction.has(Trait::barrier)) return Cause::barrier;
  if (instruction.has(Trait::nop)) return Cause::nop;
  switch (instruction.unit()) {
    case Unit::valu:
      return previous == Unit::mfma ? Cause::mfma_busy : Cause::valu_busy;
    case Unit::lds:
    case Unit::vmem:
      if (previous == Unit::valu && stall <= kValuInterlock) return Cause::interlock;
      break;
    case Unit::salu:
    case Unit::smem:
      return previous == Unit::valu ? Cause::interlock : Cause::arbitration;
    case Unit::branch:
      return Cause::interlock;
    case Unit::internal:
      return busy_cause(previous, Cause::fetch);
    case Unit::mfma:
      break;
  }
  return busy_cause(instruction.unit(), Cause::none);
}

/// Blames each wait that blocked on the last instruction that it covers.
void blame_waits(const isa::Program& program, WaveRun& wave) {
  const auto waits = covering_waits(program, wave);
  for (std::int32_t i = 0; i < std::ssize(waits); ++i) {
    if (waits[i] < 0) continue;
    Issue& wait = wave.issues[waits[i]];
    if (wait.issue == wait.attempt) continue;
    const Unit unit = program.instructions[wave.issues[i].instruction].unit();
    const bool recent = wait.issue - wave.issues[i].issue <= kLongestLdsLatency;
    if (wait.waited_for >= 0 && wait.stall == Cause::memory_wait && unit != Unit::vmem && !recent) continue;
    wait.waited_for = i;
    wait.stall = unit == Unit::vmem  ? Cause::memory_wait
                 : unit == Unit::lds ? Cause::lds_wait
                                     : Cause::scalar_wait;
  }
}

}  // namespace

isa::Program decode_rows(std::vector<CodeRow>& rows, std::optional<Target> target) {
  const std::vector<CodeRow*> code = in_address_order(rows);
  std::string closest_error;
  std::size_t furthest = 0;
  for (const Target candidate : isa::kLikeliestTargets) {
    if (target && candidate != *target) continue;
    isa::Program program{.target = candidate};
    try {
      decode_into(program, code);
      return program;
    } catch (const InputError& error) {
      if (closest_error.empty() || program.instructions.size() > furthest) closest_error = error.what();
      furthest = std::max(furthest, program.instructions.size());
    }
  }
  throw InputError(closest_error);
}

void infer_causes(const isa::Program& program, WaveRun& wave) {
  const isa::Instruction start("s_nop", {0});
  for (std::size_t i = 0; i < wave.issues.size(); ++i) {
    Issue& issue = wave.issues[i];
    const isa::Instruction& instruction = program.instructions[issue.instruction];
    const isa::Instruction& previous = i > 0 ? program.instructions[wave.issues[i - 1].instruction] : start;
    const Cycle ready = ready_at(wave, i);
    // The decoder folds the bubble after a branch into a wait or barrier that follows it.
    if (i > 0 && wave.issues[i - 1].taken)
      issue.attempt = std::clamp(ready + kBranchBubble, issue.attempt, issue.issue);
    if (issue.attempt > ready) issue.idle = idle_cause(instruction, previous);
    if (issue.issue > issue.attempt)
      issue.stall = stall_cause(instruction, previous.unit(), issue.issue - issue.attempt);
  }
  blame_waits(program, wave);
}

}  // namespace wavesim::traces
