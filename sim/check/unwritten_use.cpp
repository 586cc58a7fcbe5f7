#include "sim/check/unwritten_use.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "isa/tables/value_flow.h"
#include "isa/text/text.h"
#include "sim/check/bounds.h"

namespace wavesim::sim {
namespace {

/// Scratch is followed up to this offset.
constexpr std::uint64_t kFollowedScratchBytes = 1 << 16;

int dwords_at_each_address(const Access& access) { return (access.bytes + 3) / 4; }

LaneMask lanes_in_range(const Access& access, int dword) {
  LaneMask lanes = 0;
  for_each_lane(access.lanes,
                [&](int lane) { lanes |= access.in_range[lane] > 4 * dword ? lane_bit(lane) : 0; });
  return lanes;
}

Finding describe_use(const Wave& wave, int instruction, const Unwritten& value, std::string_view what) {
  const Unwritten::Source& source = value.source;
  Finding finding{.cause = FindingCause::unwritten_register, .instructions = {source.instruction}};
  if (source.instruction != instruction) finding.instructions.push_back(instruction);
  std::string origin =
      fmt::format("{}, which nothing has written,", isa::to_text(isa::RegRange{source.reg, 1}));
  std::string_view remedy = "give it a value first";
  if (source.space != Space::global) {
    finding.cause =
        source.space == Space::lds ? FindingCause::unwritten_lds : FindingCause::unwritten_scratch;
    origin = source.space == Space::lds ? "LDS that no wave has written" : "scratch that was never written";
    remedy = "write or clear all that is read";
  } else if (source.reg == isa::kFirstVgpr) {
    origin = "a work-item id that the descriptor does not enable";
    remedy = "raise .amdhsa_system_vgpr_workitem_id";
  } else if (const int past_ids = source.reg - wave.program().descriptor->entry_sgprs;
             (past_ids >= 0 && past_ids < 2) ||
             (source.reg > isa::kFirstVgpr && source.reg < isa::kFirstVgpr + 3)) {
    remedy = "give it a value first, or if it should hold an id, enable that in the descriptor";
  }
  finding.message = fmt::format("{} reaches {} in {}; {}", origin, what,
                                lane_name(wave, std::countr_zero(value.some)), remedy);
  return finding;
}

}  // namespace

/// The lanes of scratch are interleaved, so that it takes room only as far as it is used.
std::size_t UnwrittenUse::Bytes::place(const Access& access, int lane, int dword) {
  const std::uint64_t address = access.address[lane] + 4 * dword;
  if (access.space == Space::lds) return address < kMaxLdsBytes ? address : SIZE_MAX;
  const std::uint64_t offset = address % (1 << kScratchLaneBits);
  return offset < kFollowedScratchBytes ? (offset / 4 * kLanes + lane) * 4 + offset % 4 : SIZE_MAX;
}

/// A quick test for the usual case, on whole dwords.
bool UnwrittenUse::Bytes::is_written(const Access& access, int dword) const {
  constexpr std::uint32_t kFourWritten = 0x01010101U * kWritten;
  if (access.space != Space::lds) return false;
  for (LaneMask rest = access.lanes; rest != 0; rest &= rest - 1) {
    const std::uint64_t first = access.address[std::countr_zero(rest)] + 4 * dword;
    std::uint32_t four = 0;
    if (first + 4 <= states_.size()) std::memcpy(&four, &states_[first], 4);
    if (four != kFourWritten) return false;
  }
  return true;
}

Unwritten UnwrittenUse::Bytes::load(const Access& access, int dword, int instruction) const {
  Unwritten value{.source = {instruction, 0, access.space}};
  if (all_written_ || !access.known || is_written(access, dword)) return value;
  const int count = std::min(access.bytes, 4);
  for_each_lane(access.lanes, [&](int lane) {
    const std::size_t first = place(access, lane, dword);
    if (first == SIZE_MAX) return;
    int whole = 0, some = 0;
    for (std::size_t at = first; at < first + count; ++at) {
      const State state = at < states_.size() ? states_[at] : kNever;
      whole += state == kNever || state == kCopied ? 1 : 0;
      some += state == kNever || state == kCopied || (state == kPartlyCopied && count == 4) ? 1 : 0;
      if (state >= kCopied) value.source = copied_;
    }
    value.whole |= whole == count ? lane_bit(lane) : 0;
    value.some |= some > 0 ? lane_bit(lane) : 0;
  });
  return value;
}

void UnwrittenUse::Bytes::store(const Access& access, int dword, const Unwritten& value) {
  const int count = std::min(access.bytes, 4);
  if ((value.some & access.lanes) != 0) copied_ = value.source;
  for_each_lane(access.lanes, [&](int lane) {
    const std::size_t first = place(access, lane, dword);
    if (first == SIZE_MAX) return;
    if (states_.size() < first + 4) states_.resize(2 * first + 4, kNever);
    const bool partly = has_lane(value.some, lane) && count == 4;
    std::fill_n(&states_[first], count,
                has_lane(value.whole, lane) ? kCopied
                : partly                    ? kPartlyCopied
                                            : kWritten);
  });
}

void UnwrittenUse::test(const Wave& wave, int instruction, const Unwritten& value, std::string_view what) {
  if (wave.registers.active() != 0) seen_.tested[instruction] = 1;
  if (value.some == 0) return;
  const Assumptions& assumptions = wave.group.assumptions;
  const bool sure = !assumed_lanes_ && wave.registers.exec_known() && !wave.group.context.guess &&
                    !assumptions.made(Assumption::branch) && !assumptions.made(Assumption::trip_count);
  const auto [use, is_new] = seen_.uses.try_emplace(instruction);
  if (is_new || (sure && !use->second.sure))
    use->second = {describe_use(wave, instruction, value, what), sure};
}

void UnwrittenUse::give_up(int instruction) {
  if (seen_.first_unfollowed < 0) seen_.first_unfollowed = instruction;
}

void UnwrittenUse::lose(int instruction) {
  if (seen_.first_lost < 0) seen_.first_lost = instruction;
}

void UnwrittenUse::issue(const Wave& wave, int index) {
  while (std::ssize(waves_) <= wave.index) waves_.push_back({UnwrittenRegisters(wave)});
  const isa::Instruction& instruction = wave.program().instructions[index];
  UnwrittenRegisters& registers = waves_[wave.index].registers;
  const isa::RegisterUse& use = register_uses_[index];
  const isa::Unit unit = instruction.unit();
  if (!wave.registers.exec_known() && registers.touches(use.reads)) assumed_lanes_ = true;
  if (unit == isa::Unit::salu || unit == isa::Unit::valu || unit == isa::Unit::mfma) {
    test(wave, index, registers.compute(wave, index, use), "the choice of lanes");
    if (registers.take_doubt()) lose(index);
  } else if (instruction.has(isa::Trait::conditional) && !instruction.has(isa::Trait::tests_exec)) {
    const bool on_scc = instruction.has(isa::Trait::reads_scc);
    test(wave, index,
         on_scc ? registers.read(isa::sgpr(isa::kScc), 0, index)
                : registers.read_mask(isa::kVccPair, index).throughout(wave.registers.active()),
         "a branch");
  } else if (instruction.has(isa::Trait::call) && instruction.target == isa::Instruction::kNoTarget) {
    registers.define_all();
    waves_[wave.index].scratch.define_all();
    lds_.define_all();
    give_up(index);
  } else if (unit == isa::Unit::branch) {
    registers.define(use.writes, kAllLanes);
  }
}

UnwrittenUse::Bytes& UnwrittenUse::bytes_of(const Wave& wave, const Access& access) {
  return access.space == Space::lds ? lds_ : waves_[wave.index].scratch;
}

Unwritten UnwrittenUse::address_of(const Wave& wave, const Step& step) const {
  const UnwrittenRegisters& registers = waves_[wave.index].registers;
  Unwritten address;
  for (const int role : {step.roles.address, step.roles.base, step.roles.offset}) {
    for (int dword = 0; role >= 0 && dword < step.operand(role).count; ++dword)
      address = address | registers.read(step.operand(role), dword, step.index).wholly();
  }
  if (step.instruction->loads_to_lds()) address = address | registers.read(isa::kM0Operand, 0, step.index);
  return address;
}

void UnwrittenUse::store(const Wave& wave, const Step& step, const Accesses& accesses, bool to_workspace) {
  const UnwrittenRegisters& registers = waves_[wave.index].registers;
  for (int part = 0; part < accesses.count; ++part) {
    const Access& access = accesses.part[part];
    if (!access.writes || access.lanes == 0) continue;
    // A flat store to an unknown address may lead anywhere.
    const bool flat = step.instruction->has(isa::Trait::flat);
    if (!access.known && (access.space != Space::global || flat)) {
      if (flat || access.space == Space::lds) lds_.define_all();
      if (flat || access.space == Space::scratch) waves_[wave.index].scratch.define_all();
      give_up(step.index);
      continue;
    }
    for (int dword = 0; dword < dwords_at_each_address(access); ++dword) {
      Unwritten value;
      if (step.roles.data >= 0)
        value = registers.read(step.operand(step.roles.data + part), dword, step.index);
      if (access.bytes < 4) value = value.wholly();
      if (access.space != Space::global) {
        Bytes& bytes = bytes_of(wave, access);
        const bool adds = access.reads && step.semantics->memory.operation != isa::AtomicOperation::swap;
        bytes.store(access, dword, adds ? value | bytes.load(access, dword, step.index) : value);
      } else if (to_workspace) {
        if ((value.some & access.lanes) != 0) lose(step.index);
      } else {
        // A dword of memory that is written in part may be that of a padded struct.
        if (value.source.space != Space::global) value = value.wholly();
        // Without its range, a buffer store may drop any lanes.
        const bool may_drop = !access.known && step.instruction->has(isa::Trait::buffer);
        test(wave, step.index,
             (may_drop ? value.throughout(access.lanes) : value).only(lanes_in_range(access, dword)),
             "an output");
      }
    }
  }
}

void UnwrittenUse::load(const Wave& wave, const Step& step, const Accesses& accesses,
                        const Unwritten& spoilt) {
  UnwrittenRegisters& registers = waves_[wave.index].registers;
  const isa::Operand& result = step.operand(0);
  const LaneMask lanes = result.is_scalar_reg() ? kAllLanes : wave.registers.active();
  for (int dword = 0; dword < result.count; ++dword) {
    Unwritten value = spoilt;
    if (accesses.count > 0 && accesses.part[0].space != Space::global) {
      const int each = dwords_at_each_address(accesses.part[0]);
      const Access& access = accesses.part[std::min(dword / each, accesses.count - 1)];
      value = value | bytes_of(wave, access).load(access, dword % each, step.index);
    }
    registers.write(result.value + dword,
                    step.semantics->memory.transposed_bits != 0 ? value.throughout(lanes) : value, lanes);
  }
}

/// Only ds_bpermute_b32 is followed lane by lane.
Unwritten UnwrittenUse::exchanged(const Wave& wave, const Step& step) const {
  const LaneMask lanes = wave.registers.active();
  const Unwritten sent =
      waves_[wave.index].registers.read(step.instruction->operands().back(), 0, step.index);
  if (isa::flow_of(*step.instruction->opcode) != isa::Flow::pulls || sent.some == 0 ||
      (lanes & ~wave.registers.known(step.operand(1).value)) != 0)
    return sent.throughout(lanes);
  LaneMask spoilt = 0;
  for_each_lane(lanes, [&](int lane) {
    spoilt |= has_lane(sent.whole & lanes, addressed_lane(wave, step, lane)) ? lane_bit(lane) : 0;
  });
  return Unwritten::in(spoilt, sent.source);
}

void UnwrittenUse::access(const Wave& wave, const Step& step, const Accesses& accesses, bool to_workspace) {
  const isa::Instruction& instruction = *step.instruction;
  const LaneMask lanes = accesses.count > 0 ? accesses.part[0].lanes : wave.registers.active();
  Unwritten spoilt = address_of(wave, step).only(instruction.unit() == isa::Unit::smem ? kAllLanes : lanes);
  if (step.semantics->memory.exchanges_lanes) spoilt = exchanged(wave, step);
  // A load from the LDS or through a descriptor cannot fault, so its address matters only if its result does.
  const bool guarded = instruction.unit() == isa::Unit::lds || instruction.has(isa::Trait::buffer);
  if (instruction.has(isa::Trait::store) || !guarded) test(wave, step.index, spoilt, "an address");
  if (instruction.loads_to_lds())
    test(wave, step.index, waves_[wave.index].registers.read(isa::kM0Operand, 0, step.index).only(lanes),
         "an address");
  // An atomic may return into the registers that it sends, and returns what memory held before.
  if (instruction.results() > 0 && !instruction.has(isa::Trait::atomic))
    return load(wave, step, accesses, spoilt);
  const Unwritten held =
      accesses.count == 1 && accesses.part[0].space != Space::global && instruction.results() > 0
          ? bytes_of(wave, accesses.part[0]).load(accesses.part[0], 0, step.index)
          : Unwritten{};
  store(wave, step, accesses, to_workspace);
  for (int dword = 0; instruction.results() > 0 && dword < step.operand(0).count; ++dword)
    waves_[wave.index].registers.write(step.operand(0).value + dword, held, lanes);
}

}  // namespace wavesim::sim
