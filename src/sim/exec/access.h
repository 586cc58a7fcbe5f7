#pragma once

// The addresses that a memory instruction reaches.

#include <array>
#include <cstdint>

#include "sim/exec/registers.h"
#include "sim/exec/semantics.h"

namespace wavesim::sim {

enum class Space : std::uint8_t { global, lds, scratch };

/// Each lane has this much room in a wave's scratch memory.
inline constexpr int kScratchLaneBits = 20;

/// One address for each lane. A scalar access counts as lanes of up to 16 bytes.
struct Access {
  Space space = Space::global;
  bool reads = false, writes = false;
  bool known = true;
  int bytes = 0;
  LaneMask lanes = 0;
  LaneMask disputed = 0;  ///< in range by the ISA guides, but not if the range check counts soffset
  std::array<std::uint64_t, kLanes> address;
  std::array<std::uint8_t, kLanes> in_range;  ///< how many of `bytes` pass a buffer's range check
};

/// Two parts for the LDS forms with two addresses, and for a load to LDS: its source, then its destination.
struct Accesses {
  std::array<Access, 2> part;
  int count = 0;
};

/// Whose counter proves an instruction complete. Like a scalar load, a flat LDS access returns out of order.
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

/// A buffer resource, as four SGPRs describe it.
struct BufferResource {
  std::uint64_t base = 0;
  std::uint32_t records = 0;
  std::uint32_t stride = 0;
  bool swizzled = false;  ///< which compute kernels use for scratch alone
  bool adds_lane = false;
  bool base_known = false, limit_known = false;

  /// With `trusted`, the bits hold whatever is known of where they came from.
  BufferResource(const Registers& registers, unsigned first, bool trusted = false) {
    const Scalar low = registers.pair(first);
    const Scalar limit = registers.scalar(first + 2);
    const Scalar format = registers.scalar(first + 3);
    base = low.bits & ((std::uint64_t{1} << 48) - 1);
    records = static_cast<std::uint32_t>(limit.bits);
    base_known = low.known || trusted;
    limit_known = limit.known || trusted;
    if (base_known) {
      stride = low.bits >> 48 & 0x3fff;
      swizzled = low.bits >> 63 != 0;
    }
    adds_lane = (format.known || trusted) && (format.bits >> 23 & 1) != 0;
  }
};

}  // namespace wavesim::sim
