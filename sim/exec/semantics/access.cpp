#include "sim/exec/semantics/access.h"

#include <algorithm>

#include "isa/tables/features.h"
#include "sim/exec/semantics/bit_functions.h"
#include "sim/exec/state/wave.h"
#include "support/integers.h"

namespace wavesim::sim {
namespace {

using isa::Flag;
using isa::Operand;
using isa::Trait;

constexpr Lanes kZeros{};

class Resolver {
 public:
  Resolver(const Wave& wave, const Step& step, Access& access)
      : wave_(wave),
        registers_(wave.registers),
        step_(step),
        instruction_(*step.instruction),
        access_(access) {
    access.space = Space::global;
    access.reads = instruction_.has(Trait::load);
    access.writes = instruction_.has(Trait::store);
    access.known = true;
    access.bytes = step.semantics->memory.bytes;
    access.lanes = registers_.active();
    access.lacks_format = false;
    access.in_range.fill(static_cast<std::uint8_t>(access.bytes));
  }

  void lds(int part) {
    access_.space = Space::lds;
    const u32 offset = lds_offset(step_, part);
    if (step_.semantics->memory.adds_lane)
      return strided(offset + (use(registers_.scalar(isa::kM0)) & 0xffff), 4);
    const Lanes& base = vector(step_.roles.address);
    for (int lane = 0; lane < kLanes; ++lane) access_.address[lane] = base[lane] + offset;
  }

  void into_lds() {
    const LdsDestination destination = lds_destination(wave_, step_);
    access_.space = Space::lds;
    access_.reads = false;
    access_.writes = true;
    access_.bytes = std::max(access_.bytes, 4);
    access_.in_range.fill(static_cast<std::uint8_t>(access_.bytes));
    strided(use(destination.first), destination.stride);
  }

  void scalar_memory() {
    constexpr int kChunk = sizeof(Datum::dwords);
    access_.lanes = first_lanes(ceil_div(access_.bytes, kChunk));
    access_.bytes = std::min(access_.bytes, kChunk);
    access_.in_range.fill(static_cast<std::uint8_t>(access_.bytes));
    const Operand& base = step_.operand(step_.roles.base);
    const u64 added = scalar(step_.roles.offset);
    const i64 offset =
        instruction_.modifiers.offset +
        (step_.operand(step_.roles.offset).is_reg() ? static_cast<i64>(added) : static_cast<i32>(added));
    if (base.count == 2) return strided((use(registers_.pair(base.value)) + offset) & ~u64{3}, kChunk);
    const BufferResource resource(registers_, base.value, trusted_);
    strided((use({resource.base, resource.base_known}) + offset) & ~u64{3}, kChunk);
    if (!resource.limit_known) return;
    const i64 limit = i64{resource.records} * std::max(resource.stride, 1U);
    for_each_lane(access_.lanes,
                  [&](int lane) { access_.in_range[lane] = fitting(limit - offset - lane * kChunk); });
  }

  void buffer() {
    const BufferResource resource(registers_, step_.operand(step_.roles.base).value, trusted_);
    const bool indexed = instruction_.has(Flag::idxen);
    const Lanes& indices = indexed ? vector(step_.roles.address) : kZeros;
    const Lanes& offsets =
        instruction_.has(Flag::offen) ? vector(step_.roles.address, indexed ? 1 : 0) : kZeros;
    const u32 soffset = static_cast<u32>(scalar(step_.roles.offset));
    const bool checked = resource.limit_known && (access_.known || !wave_.seeded());
    const u64 base = use({resource.base, resource.base_known}) + soffset;
    if (resource.swizzled && resource.base >> 32 == kScratchAddress >> 32)
      return in_scratch(offsets, static_cast<u32>(base) / kLanes);

    place_in_buffer(resource, base, indices, offsets);
    if (resource.unbound) {
      access_.lacks_format = access_.lanes != 0 && resource.limit_known && resource.records != 0;
      return access_.in_range.fill(0);
    }
    if (resource.adds_lane && !indexed) return;  // Such a buffer has no range.
    // If the limit is unknown, so is which lanes pass it.
    access_.known = access_.known && resource.limit_known;
    if (!checked) return;
    const bool counted = isa::feature::kRangeCountsSoffset.on(wave_.target()) || indexed || resource.swizzled;
    const i64 limit = i64{resource.records} - (counted ? soffset : 0);
    for (int lane = 0; lane < kLanes; ++lane) {
      if (!indexed || resource.stride == 0) {
        access_.in_range[lane] = fitting(limit - buffer_offset(offsets[lane]));
      } else if (indices[lane] >= resource.records) {
        access_.in_range[lane] = 0;
      }
    }
  }

  void scratch() { in_scratch(vector(step_.roles.address), static_cast<u32>(scalar(step_.roles.base))); }

  void global() {
    const bool based = step_.roles.base >= 0 && step_.operand(step_.roles.base).is_reg();
    const Lanes& low = vector(step_.roles.address);
    const Lanes& high = based ? kZeros : vector(step_.roles.address, 1);
    const u64 base = (based ? use(registers_.pair(step_.operand(step_.roles.base).value)) : 0) +
                     instruction_.modifiers.offset;
    for (int lane = 0; lane < kLanes; ++lane)
      access_.address[lane] = base + (u64{high[lane]} << 32 | low[lane]);
    if (!instruction_.has(Trait::flat) || access_.lanes == 0 ||
        !(access_.known || wave_.computes_everything()))
      return;

    const u32 aperture = high[std::countr_zero(access_.lanes)];
    if (aperture == kScratchAperture) in_scratch(low, 0);
    if (aperture == kLdsAperture) {
      access_.space = Space::lds;
      for (u64& address : access_.address) address = static_cast<u32>(address);
    }
  }

 private:
  u64 use(Scalar value) {
    access_.known = access_.known && value.known;
    return value.bits;
  }

  u64 scalar(int role) { return role < 0 ? 0 : use(registers_.scalar(step_.operand(role))); }

  const Lanes& vector(int role, int dword = 0) {
    if (role < 0 || !step_.operand(role).is_vector_reg()) return kZeros;
    const unsigned reg = step_.operand(role).value + dword;
    access_.known = access_.known && (access_.lanes & ~registers_.known(reg)) == 0;
    return registers_.vector(reg);
  }

  /// The lane's offset and the instruction's add in 32 bits, so the lane's may be negative.
  u32 buffer_offset(u32 of_lane) const { return of_lane + static_cast<u32>(instruction_.modifiers.offset); }

  void place_in_buffer(const BufferResource& resource, u64 base, const Lanes& indices, const Lanes& offsets) {
    const bool independent = !isa::feature::kSwizzleNeedsAddTid.on(wave_.target());
    const bool swizzles =
        resource.swizzled && resource.index_stride != 0 && (independent || resource.adds_lane);
    const bool adds_lane = resource.adds_lane && (independent || swizzles || !instruction_.has(Flag::idxen));
    const u64 stride = adds_lane ? resource.data_format << 14 | resource.stride : resource.stride;
    for (int lane = 0; lane < kLanes; ++lane) {
      const u32 index = indices[lane] + (adds_lane ? lane : 0);
      const u64 offset = buffer_offset(offsets[lane]);
      const u32 group = resource.index_stride;
      const u64 place =
          swizzles ? (index / group * stride + offset / 4 * 4) * group + index % group * 4 + offset % 4
                   : index * stride + offset;
      access_.address[lane] = (base + place) & BufferResource::kAddressMask;
    }
    // A swizzle separates a lane's dwords, which one address cannot express.
    if (swizzles && access_.bytes > 4) access_.known = false;
  }

  void strided(u64 first, int stride) {
    for_each_lane(access_.lanes,
                  [&](int lane) { access_.address[lane] = first + static_cast<u64>(lane) * stride; });
  }

  void in_scratch(const Lanes& offsets, u32 base) {
    access_.space = Space::scratch;
    for (int lane = 0; lane < kLanes; ++lane) {
      const u32 offset = offsets[lane] + base + instruction_.modifiers.offset;
      access_.address[lane] =
          static_cast<u64>(lane) << kScratchLaneBits | bit_field(offset, 0, kScratchLaneBits);
    }
  }

  /// Dwords pass or fail one by one; narrower accesses and atomics as a whole.
  std::uint8_t fitting(i64 room) const {
    if (room >= access_.bytes) return static_cast<std::uint8_t>(access_.bytes);
    return room <= 0 || instruction_.has(Trait::atomic) ? 0 : static_cast<std::uint8_t>(room & ~3);
  }

  const Wave& wave_;
  const Registers& registers_;
  const Step& step_;
  const isa::Instruction& instruction_;
  Access& access_;
  bool trusted_ = wave_.executable.purpose == Purpose::numbers;
};

}  // namespace

LdsDestination lds_destination(const Wave& wave, const Step& step) {
  const Scalar m0 = wave.registers.scalar(isa::kM0);
  const u64 base = m0.bits & ((u64{1} << isa::feature::kLdsBaseBitsInM0.on(wave.target())) - 1);
  return {{static_cast<u32>(base + step.instruction->modifiers.offset), m0.known},
          step.semantics->memory.bytes > 4 ? 16 : 4};
}

void resolve(const Wave& wave, const Step& step, Accesses& accesses) {
  const isa::Instruction& instruction = *step.instruction;
  accesses.count = 0;
  const auto next = [&] { return Resolver(wave, step, accesses.part[accesses.count++]); };
  if (instruction.unit() == isa::Unit::lds) {
    next().lds(0);
    if (step.semantics->memory.offset_scale != 0) next().lds(1);
  } else if (instruction.unit() == isa::Unit::smem) {
    next().scalar_memory();
  } else if (instruction.has(Trait::buffer)) {
    next().buffer();
  } else if (instruction.has(Trait::scratch)) {
    next().scratch();
  } else {
    next().global();
  }
  if (instruction.loads_to_lds()) next().into_lds();
}

OperandRoles operand_roles(const isa::Instruction& instruction, const MemoryFunction& function) {
  const auto from_end = [&](int back) { return static_cast<std::int16_t>(instruction.operand_count - back); };
  const bool sends = instruction.has(Trait::store);
  const bool returns = instruction.results() > 0;
  OperandRoles roles;
  if (function.bytes != 0 || function.exchanges_lanes) roles.result = returns ? 0 : -1;
  if (function.bytes == 0) return roles;
  if (instruction.unit() == isa::Unit::lds) {
    const int results = instruction.results();
    const bool addressed = !function.adds_lane;
    if (addressed) roles.address = static_cast<std::int16_t>(results);
    if (sends) roles.data = static_cast<std::int16_t>(results + (addressed ? 1 : 0));
  } else if (instruction.unit() == isa::Unit::smem || instruction.has(Trait::buffer)) {
    if (sends) roles.data = 0;
    if (instruction.unit() == isa::Unit::vmem) roles.address = from_end(3);
    roles.base = from_end(2);
    roles.offset = from_end(1);
  } else {
    roles.address = returns ? 1 : 0;
    if (sends) roles.data = static_cast<std::int16_t>(roles.address + 1);
    if (!instruction.has(Trait::flat)) roles.base = from_end(1);
  }
  return roles;
}

}  // namespace wavesim::sim
