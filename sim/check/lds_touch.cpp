#include "sim/check/lds_touch.h"

#include "support/integers.h"

namespace wavesim::sim {

LdsTouch::LdsTouch(const Wave& by, const Step& step, const Accesses& accesses, int part, Moment at)
    : wave(by.index),
      instruction(step.index),
      moment(at),
      use(!accesses.part[part].writes ? kRead
          : accesses.part[part].reads ? kAtomic
                                      : kWrite),
      from_memory(step.instruction->loads_to_lds()),
      guessed(!by.registers.exec_known()),
      bytes(accesses.part[part].bytes) {
  const Access& access = accesses.part[part];
  for_each_lane(access.lanes, [&](int lane) {
    if (access.address[lane] >= kMaxLdsBytes) return;
    lanes |= lane_bit(lane);
    address[lane] = static_cast<std::uint32_t>(access.address[lane]);
    extent.include({address[lane], address[lane] + bytes});
  });
  if (from_memory) {
    note_loaded(by, accesses.part[0]);
  } else if (use == kWrite && step.moves_data && step.roles.data >= 0) {
    note_stored(by, step, part);
  }
}

void LdsTouch::note_stored(const Wave& by, const Step& step, int part) {
  const isa::RegRange stored = step.operand(step.roles.data + part).range();
  known = lanes;
  for (int reg = stored.first; reg < stored.end() && !by.computes_everything(); ++reg)
    known &= by.registers.known(reg);
  for (int reg = stored.first; reg < stored.end() && known != 0; ++reg)
    data.push_back(by.registers.vector(reg));
  if (known != 0 && step.semantics->memory.half == MemoryFunction::Half::high) {
    for (std::uint32_t& bits : data[0]) bits >>= 16;
  }
}

void LdsTouch::note_loaded(const Wave& by, const Access& source) {
  if (!source.known && !by.computes_everything()) return;
  known = lanes;
  data.resize(ceil_div(bytes, 4));
  for (int dword = 0; dword < std::ssize(data); ++dword) {
    for (int lane = 0; lane < kLanes; ++lane) {
      const bool in_range = 4 * dword < source.in_range[lane];
      data[dword][lane] =
          in_range ? static_cast<std::uint32_t>(mix_bits(source.address[lane] + 4 * dword) >> 32) : 0;
    }
  }
}

int LdsTouch::lane_at(std::uint32_t byte) const {
  int found = -1;
  if (extent.overlaps({byte, byte + 1})) {
    for_each_lane(lanes, [&](int lane) {
      if (byte - address[lane] < static_cast<std::uint32_t>(bytes)) found = lane;
    });
  }
  return found;
}

std::optional<std::uint32_t> LdsTouch::shared_with(const LdsTouch& load) const {
  if (!extent.overlaps(load.extent)) return std::nullopt;
  for (LaneMask rest = lanes; rest != 0; rest &= rest - 1) {
    const std::uint32_t first = address[std::countr_zero(rest)];
    // A load writes whole dwords, so one byte of each tells.
    for (std::uint32_t byte = first; byte < first + bytes; byte = byte / 4 * 4 + 4) {
      if (load.lane_at(byte) >= 0) return byte;
    }
  }
  return std::nullopt;
}

}  // namespace wavesim::sim
