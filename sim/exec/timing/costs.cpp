#include "sim/exec/timing/costs.h"

#include <algorithm>
#include <utility>

#include "isa/tables/features.h"
#include "sim/exec/semantics/lane_function.h"
#include "sim/exec/timing/timed_wave.h"

namespace wavesim::sim {
namespace {

using isa::Flag;
using isa::Trait;

TimedWave& timed(Wave& wave) { return static_cast<TimedWave&>(wave); }

inline LaneMask lanes_of(TimedWave& wave, const Step& step) {
  if (!wave.registers.exec_known()) wave.group.assumptions.note(Assumption::exec, step.index);
  return wave.registers.active();
}

void touch_lds(TimedWave& wave, std::uint32_t first, std::uint32_t length) {
  // Kernels mask lanes off with addresses far out of range.
  if (first + length <= kMaxLdsBytes)
    wave.shared.lds_bytes_touched = std::max<int>(wave.shared.lds_bytes_touched, first + length);
}

[[gnu::noinline]] void record_lds_access(TimedWave& wave, const Step& step, const Shape& shape,
                                         std::uint32_t base, int cycles) {
  traces::LdsAccess& worst = wave.shared.memo->lds_accesses[step.index];
  if (cycles <= worst.cycles) return;
  worst =
      explain_lds_access(step.lds.pattern, Shapes::addresses(shape, base + step.lds.offsets[0]), shape.lanes);
  worst.instruction = step.index;
  worst.cycles = cycles;
  worst.ideal_cycles = step.lds.ideal_cycles;
}

void cost_lds(Wave& plain, const Step& step) {
  TimedWave& wave = timed(plain);
  const LdsOperands& lds = step.lds;
  const LaneMask lanes = lanes_of(wave, step);
  StreamOp& op = wave.op(step.index);
  if (lanes == 0) return;
  if ((lanes & ~wave.registers.known(lds.address)) != 0) {
    op.flags = StreamOp::kUnknown;
    wave.group.assumptions.note(Assumption::lds_address, step.index);
    return;
  }
  Shape& shape = wave.shapes().of(wave.registers, lds.address, lanes);
  const std::uint32_t base = wave.registers.tag(lds.address).base;
  int cycles = 0;
  for (int part = 0; part < lds.addresses; ++part)
    cycles += Shapes::lds_cycles(shape, lds.pattern, base + lds.offsets[part]);
  if (cycles > lds.ideal_cycles) op.flags = StreamOp::kConflict;
  op.lds_cycles = cycles;
  touch_lds(wave, base + lds.farthest, shape.span + lds.pattern.lane_bytes);
  if (!wave.shared.memo->lds_accesses.empty()) record_lds_access(wave, step, shape, base, cycles);
}

/// Costs an LDS access, and copies the result to the later ones that it stands for; see SharedCosts.
void cost_lds_and_alike(Wave& plain, const Step& step) {
  cost_lds(plain, step);
  TimedWave& wave = timed(plain);
  StreamOp* first = &wave.op(step.index);
  const std::uint16_t cycles = first->lds_cycles;
  const std::uint8_t flags = first->flags;
  if (flags == 0) return;
  for (const int distance : wave.executable.shared_costs.alike[step.lds.kind]) {
    first[distance].lds_cycles = cycles;
    first[distance].flags = flags;
  }
}

bool cost_alike(const LdsOperands& a, const LdsOperands& b) {
  return a.address == b.address && a.pattern == b.pattern && a.addresses == b.addresses &&
         (a.offsets[0] - b.offsets[0]) % kLdsAlignment == 0 &&
         (a.offsets[1] - b.offsets[1]) % kLdsAlignment == 0;
}

void stand_for(Step& first, const Step& later, SharedCosts& shared) {
  if (std::exchange(first.run, cost_lds_and_alike) == cost_lds) {
    first.lds.kind = static_cast<std::int32_t>(shared.alike.size());
    shared.alike.emplace_back();
  }
  shared.alike[first.lds.kind].push_back(later.index - first.index);
  first.lds.farthest = std::max(first.lds.farthest, later.lds.farthest);
}

/// Whether a step may change the address register or the lanes of an LDS access.
bool disturbs(const Step& step, const isa::RegList& written, const LdsOperands& access) {
  return step.run == run_indexed || std::ranges::any_of(written, [&](isa::RegRange range) {
           return range.overlaps({access.address, 1}) || range.overlaps(isa::kExecPair.range());
         });
}

void emit(TimedWave& wave, const Step& step, Shape& shape, Scalar base) {
  // A scalar load counts as lanes of up to 16 bytes.
  const int bytes = std::clamp<int>(step.semantics->memory.bytes, 1, sizeof(Datum::dwords));
  const std::uint64_t address = base.known && shape.lanes != 0 ? base.bits : 0;
  const Coverage& coverage =
      wave.shapes().coverage(shape, bytes, address, step.semantics->memory.atomic != nullptr, wave.target());
  StreamOp& op = wave.op(step.index);
  op.address_cycles = coverage.address_cycles;
  if (!base.known) op.flags = StreamOp::kUnknown;
  wave.stream().footprints.push_back({address / kLineBytes * (kLineBytes / kSectorBytes),
                                      coverage.sectors.data(), coverage.count, coverage.bytes, base.known,
                                      wave.shared.is_uncached(address)});
  if (!step.instruction->loads_to_lds()) return;
  const LdsDestination destination = lds_destination(wave, step);
  const int lanes = kLanes - std::countl_zero(wave.registers.active());
  if (destination.first.known)
    touch_lds(wave, static_cast<std::uint32_t>(destination.first.bits), lanes * destination.stride);
}

void emit_known_offsets(TimedWave& wave, const Step& step, Shape& shape, Scalar base) {
  if (!base.known) wave.group.assumptions.note(Assumption::global_base, step.index);
  emit(wave, step, shape, base);
}

void emit_unknown_offsets(TimedWave& wave, const Step& step) {
  wave.group.assumptions.note(Assumption::global_offsets, step.index);
  emit(wave, step, wave.shapes().strided(step.semantics->memory.bytes, wave.registers.active()), {0, false});
}

/// Costs any vector memory instruction, lane by lane.
void cost_any(Wave& plain, const Step& step) {
  TimedWave& wave = timed(plain);
  LaneMask lanes = lanes_of(wave, step);
  Accesses accesses;
  resolve(wave, step, accesses);
  const Access& access = accesses.part[0];
  if (access.space == Space::scratch) {
    // The hardware interleaves the lanes' dwords, and each wave has a region of its own.
    const std::uint64_t region =
        (wave.group.index * wave.group.context.launch.waves() + wave.index) % kScratchRegions;
    const std::uint64_t offset = access.known ? access.address[0] % (1 << 16) : 0;
    return emit(wave, step, wave.shapes().strided(access.bytes, lanes),
                {kScratchAddress + ((region << 16) + offset) * kLanes});
  }
  if (!access.known) return emit_unknown_offsets(wave, step);

  std::uint64_t base = ~std::uint64_t{0};
  for_each_lane(lanes, [&](int lane) {
    if (access.in_range[lane] == 0 || access.space == Space::lds) {
      lanes &= ~lane_bit(lane);
    } else {
      base = std::min(base, access.address[lane]);
    }
  });
  Lanes offsets{};  // A wave that spans more than 4 GiB folds into it.
  for_each_lane(lanes,
                [&](int lane) { offsets[lane] = static_cast<std::uint32_t>(access.address[lane] - base); });
  std::uint32_t zero = 0;
  emit(wave, step, wave.shapes().intern(offsets, lanes, zero), {base});
}

constexpr std::int64_t kNoLimit = std::int64_t{1} << 32;

/// A lane of a raw buffer access moves something if its offset plus the instruction's is below this.
std::int64_t offset_limit(const Wave& wave, const Step& step, const BufferResource& resource,
                          Scalar soffset) {
  if (!resource.limit_known) return kNoLimit;
  const int bytes = step.semantics->memory.bytes;
  const int least = step.semantics->memory.atomic != nullptr ? bytes : std::min(bytes, 4);
  const bool counted = soffset.known && isa::feature::kRangeCountsSoffset.on(wave.target());
  return std::int64_t{resource.records} - static_cast<std::int64_t>(counted ? soffset.bits : 0) - least + 1;
}

LaneMask lanes_within(const Lanes& offsets, std::int64_t limit) {
  if (limit >= kNoLimit) return kAllLanes;
  return lanes_below(offsets, static_cast<std::uint32_t>(std::max<std::int64_t>(limit, 0)));
}

/// Handles lanes with negative offsets, which the instruction's own offset brings back.
[[gnu::noinline]] void emit_wrapped(TimedWave& wave, const Step& step, Lanes offsets, LaneMask lanes,
                                    std::int64_t limit, Scalar base) {
  for (std::uint32_t& offset : offsets) offset += step.instruction->modifiers.offset;
  std::uint32_t lowest = 0;
  Shape& shape = wave.shapes().intern(offsets, lanes & lanes_within(offsets, limit), lowest);
  emit_known_offsets(wave, step, shape, {base.bits + lowest, base.known});
}

/// Costs a raw buffer access with an offset for each lane.
void cost_buffer(Wave& plain, const Step& step) {
  TimedWave& wave = timed(plain);
  Registers& registers = wave.registers;
  const BufferResource resource(registers, step.operand(step.roles.base).value);
  if (!resource.is_raw()) return cost_any(wave, step);
  const unsigned reg = step.operand(step.roles.address).value;
  LaneMask lanes = lanes_of(wave, step);
  if ((lanes & ~registers.known(reg)) != 0) return emit_unknown_offsets(wave, step);

  const Scalar soffset = registers.scalar(step.operand(step.roles.offset));
  const Scalar base = {resource.base + soffset.bits, resource.base_known && soffset.known};
  const std::uint32_t offset = step.instruction->modifiers.offset;
  const std::int64_t limit = offset_limit(wave, step, resource, soffset);
  const VectorTag& tag = registers.tag(reg);
  const bool all_in_range = tag.shape != nullptr && tag.shape->lanes == lanes &&
                            std::int64_t{tag.base} + tag.shape->span + offset < limit;
  if (!all_in_range) {
    const Lanes& offsets = registers.vector(reg);
    if (offset != 0 && (lanes & ~lanes_below(offsets, -offset)) != 0) [[unlikely]]
      return emit_wrapped(wave, step, offsets, lanes, limit, base);
    lanes &= lanes_within(offsets, limit - offset);
  }
  Shape& shape = wave.shapes().of(registers, reg, lanes);
  emit_known_offsets(wave, step, shape, {base.bits + offset + tag.base, base.known});
}

void cost_global(Wave& plain, const Step& step) {
  TimedWave& wave = timed(plain);
  Registers& registers = wave.registers;
  const isa::Operand& address = step.operand(step.roles.address);
  const LaneMask lanes = lanes_of(wave, step);
  if ((lanes & ~registers.known(address.value)) != 0) return emit_unknown_offsets(wave, step);
  Scalar base;
  if (address.count == 1) {
    base = registers.pair(step.operand(step.roles.base).value);
  } else if ((lanes & ~registers.known(address.value + 1)) == 0 &&
             wave.shapes().of(registers, address.value + 1, lanes).span == 0) {
    base.bits = std::uint64_t{registers.tag(address.value + 1).base} << 32;
  } else {
    return cost_any(wave, step);
  }
  Shape& shape = wave.shapes().of(registers, address.value, lanes);
  base.bits += std::int64_t{step.instruction->modifiers.offset} + registers.tag(address.value).base;
  emit_known_offsets(wave, step, shape, base);
}

void cost_scalar_load(Wave& plain, const Step& step) {
  TimedWave& wave = timed(plain);
  Accesses accesses;
  resolve(wave, step, accesses);
  const Access& access = accesses.part[0];
  emit(wave, step, wave.shapes().strided(access.bytes, access.lanes), {access.address[0], access.known});
  wave.op(step.index).flags |= StreamOp::kFromBuffer;
}

void cost_unaddressed(Wave& wave, const Step& step) {
  emit(timed(wave), step, timed(wave).shapes().strided(0, 0), {});
}

}  // namespace

LdsOperands lds_operands(const Step& step, isa::Target target) {
  const MemoryFunction& function = step.semantics->memory;
  LdsOperands operands;
  operands.pattern = {target, std::max<int>(function.bytes, 1),
                      step.roles.result < 0 || step.roles.data >= 0};
  if (function.exchanges_lanes) operands.pattern.lane_bytes = 4;
  operands.addresses = function.offset_scale != 0 ? 2 : 1;
  operands.ideal_cycles = ideal_lds_cycles(operands.pattern) * operands.addresses;
  if (step.roles.address >= 0) operands.address = step.operand(step.roles.address).value;
  operands.offsets = {lds_offset(step, 0), lds_offset(step, 1)};
  operands.farthest = std::ranges::max(operands.offsets);
  return operands;
}

Handler cost_handler(const Step& step) {
  const isa::Instruction& instruction = *step.instruction;
  if (instruction.unit() == isa::Unit::lds) return step.roles.address >= 0 ? cost_lds : nullptr;
  if (!step.has_footprint) return nullptr;
  if (instruction.unit() == isa::Unit::smem) return cost_scalar_load;
  if (step.semantics->memory.bytes == 0) return cost_unaddressed;
  if (instruction.has(Trait::buffer) && instruction.has(Flag::offen) && !instruction.has(Flag::idxen))
    return cost_buffer;
  return instruction.has(Trait::global) ? cost_global : cost_any;
}

SharedCosts share_costs(const Executable& executable) {
  SharedCosts shared;
  std::vector<int> costed;  // where the new listing has the accesses whose costs still hold
  for (int index = 0; index < std::ssize(executable.sites); ++index) {
    if (executable.starts_run(index)) costed.clear();
    for (const Step& step : executable.steps.of(index, index + 1)) {
      if (step.run != cost_lds) {
        shared.steps.add(step);
        if (costed.empty()) continue;
        const isa::RegList written = isa::register_use(*step.instruction).writes;
        std::erase_if(costed, [&](int place) { return disturbs(step, written, shared.steps[place].lds); });
        continue;
      }
      const auto alike = std::ranges::find_if(
          costed, [&](int place) { return cost_alike(shared.steps[place].lds, step.lds); });
      if (alike == costed.end()) {
        costed.push_back(shared.steps.add(step));
      } else {
        stand_for(shared.steps[*alike], step, shared);
      }
    }
    shared.steps.end_instruction();
  }
  return shared;
}

}  // namespace wavesim::sim
