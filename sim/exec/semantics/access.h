#pragma once

// The addresses that a memory instruction reaches.

#include <array>
#include <cstdint>
#include <span>

#include "sim/exec/semantics/semantics.h"
#include "sim/exec/state/registers.h"

namespace wavesim::sim {

enum class Space : std::uint8_t { global, lds, scratch };

/// Each lane has this much room in a wave's scratch memory.
inline constexpr int kScratchLaneBits = 20;

/// One address for each lane. A scalar access counts as lanes of up to 16 bytes.
struct Access {
  Space space = Space::global;
  bool reads = false, writes = false;
  bool known = true;
  bool lacks_format = false;  ///< its buffer resource has a range, but is unbound for want of a data format
  int bytes = 0;
  LaneMask lanes = 0;
  std::array<std::uint64_t, kLanes> address;
  std::array<std::uint8_t, kLanes> in_range;  ///< how many of `bytes` pass a buffer's range check
};

/// Two parts for the LDS forms with two addresses, and for a load to LDS: its source, then its destination.
struct Accesses {
  std::array<Access, 2> part;
  int count = 0;

  std::span<const Access> parts() const { return std::span(part).first(count); }
};

/// The unit whose counter proves an instruction complete. Like a scalar load, a flat LDS access returns out
/// of order.
inline isa::Unit counted_as(const Step& step, const Accesses& accesses) {
  const bool flat_lds =
      step.instruction->has(isa::Trait::flat) && accesses.count > 0 && accesses.part[0].space == Space::lds;
  return flat_lds ? isa::Unit::smem : step.instruction->unit();
}

void resolve(const Wave& wave, const Step& step, Accesses& accesses);

/// Where a load to LDS puts lane 0, and how far apart it puts the lanes.
struct LdsDestination {
  Scalar first;
  int stride = 0;
};

LdsDestination lds_destination(const Wave& wave, const Step& step);

/// The byte offset of an LDS instruction's first or second address.
inline std::uint32_t lds_offset(const Step& step, int part) {
  const isa::Modifiers& modifiers = step.instruction->modifiers;
  const std::uint32_t scale = step.semantics->memory.offset_scale;
  return scale == 0 ? modifiers.offset : scale * (part == 0 ? modifiers.offset : modifiers.offset1);
}

/// A buffer resource, as four SGPRs describe it. Where the ISA guides and AMD's emulator rocjitsu differ on
/// its use, the emulator is followed, since it was checked against hardware.
struct BufferResource {
  static constexpr std::uint64_t kAddressMask = (std::uint64_t{1} << 48) - 1;
  static constexpr std::uint64_t kSwizzleEnable = std::uint64_t{1} << 63;  // of the first two dwords
  static constexpr std::uint32_t kAddLaneEnable = 1 << 23;                 // of the last

  std::uint64_t base = 0;
  std::uint32_t records = 0;
  std::uint32_t stride = 0;
  std::uint32_t data_format = 0;   ///< or with `adds_lane`, the stride's high bits
  std::uint32_t index_stride = 0;  ///< how many records a swizzle interleaves
  bool swizzled = false;
  bool adds_lane = false;
  bool unbound = false;  ///< vector loads give zero, and stores and atomics are dropped
  bool base_known = false, limit_known = false;

  /// With `trusted`, the registers' bits count as known even if they derive from unknown values.
  BufferResource(const Registers& registers, unsigned first, bool trusted = false) {
    const Scalar low = registers.pair(first);
    const Scalar limit = registers.scalar(first + 2);
    const Scalar format = registers.scalar(first + 3);
    base = low.bits & kAddressMask;
    records = static_cast<std::uint32_t>(limit.bits);
    base_known = low.known || trusted;
    limit_known = limit.known || trusted;
    if (base_known) {
      stride = low.bits >> 48 & 0x3fff;
      swizzled = (low.bits & kSwizzleEnable) != 0;
    }
    if (format.known || trusted) {
      data_format = format.bits >> 15 & 15;
      index_stride = 8 << (format.bits >> 21 & 3);
      adds_lane = (format.bits & kAddLaneEnable) != 0;
      unbound = data_format == 0 && !adds_lane;
    }
  }

  /// Whether every lane is at the base plus its offsets, and is checked by those, unless it has an index.
  bool is_raw() const { return !swizzled && !adds_lane && !unbound; }
};

}  // namespace wavesim::sim
