#include "sim/exec/semantics/dpp.h"

namespace wavesim::sim {
namespace {

constexpr int kNone = -1;

int source_lane(int control, int lane) {
  const int row = lane & ~15;
  const int column = lane & 15;
  const int amount = control & 15;
  if (control < 0x100) return (lane & ~3) | (control >> 2 * (lane & 3) & 3);  // quad_perm
  switch (control & ~15) {
    case 0x100:
      return column + amount < 16 ? lane + amount : kNone;  // row_shl
    case 0x110:
      return column >= amount ? lane - amount : kNone;  // row_shr
    case 0x120:
      return row | ((column - amount) & 15);  // row_ror
    case 0x150:
      return row | amount;  // row_newbcast
    default:
      break;
  }
  switch (control) {
    case 0x130:
      return lane + 1 < kLanes ? lane + 1 : kNone;  // wave_shl
    case 0x134:
      return (lane + 1) % kLanes;  // wave_rol
    case 0x138:
      return lane - 1;  // wave_shr
    case 0x13c:
      return (lane + kLanes - 1) % kLanes;  // wave_ror
    case 0x140:
      return lane ^ 15;  // row_mirror
    case 0x141:
      return lane ^ 7;  // row_half_mirror
    case 0x142:
      return row - 1;  // row_bcast:15
    case 0x143:
      return lane >= 32 ? 31 : kNone;  // row_bcast:31
    default:
      return lane;
  }
}

}  // namespace

LaneMask permute(const LaneSources& from, const Lanes& in, LaneMask known, Lanes& out) {
  LaneMask result = 0;
  for (int lane = 0; lane < kLanes; ++lane) {
    out[lane] = from[lane] < 0 ? 0 : in[from[lane]];
    if (from[lane] < 0 || has_lane(known, from[lane])) result |= lane_bit(lane);
  }
  return result;
}

DppRouting route_dpp(const isa::Instruction& instruction, LaneMask active) {
  const isa::Modifiers& modifiers = instruction.modifiers;
  DppRouting routing;
  for_each_lane(active, [&](int lane) {
    const int from = source_lane(modifiers.dpp_control, lane);
    const bool valid = from >= 0 && has_lane(active, from);
    const bool enabled =
        has_lane(modifiers.row_mask, lane / 16) && has_lane(modifiers.bank_mask, lane / 4 % 4);
    routing.from[lane] = static_cast<std::int8_t>(valid ? from : kNone);
    if (enabled && (valid || instruction.has(isa::Flag::bound_ctrl))) routing.writes |= lane_bit(lane);
  });
  return routing;
}

}  // namespace wavesim::sim
