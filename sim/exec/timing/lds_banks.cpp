#include "sim/exec/timing/lds_banks.h"

#include <algorithm>
#include <array>
#include <bit>

namespace wavesim::sim {
namespace {

constexpr int kMaxBanks = 64;

bool misaligned(LdsPattern pattern, LdsAddresses addresses, std::uint64_t lanes) {
  std::uint32_t bits = 0;
  for (; lanes != 0; lanes &= lanes - 1) bits |= addresses[std::countr_zero(lanes)];
  return pattern.lane_bytes > 4 && (bits & (std::bit_ceil<std::uint32_t>(pattern.lane_bytes) - 1)) != 0;
}

struct Collision {
  int cycles = 1;
  std::uint64_t lanes = 0;
};

/// Aligned accesses of one width overlap wholly or not at all, so it is enough to look at each lane's first
/// bank.
Collision busiest_bank(int banks, LdsAddresses addresses, std::uint64_t lanes) {
  std::array<std::uint64_t, kMaxBanks> distinct{};
  Collision worst;
  for (; lanes != 0; lanes &= lanes - 1) {
    const int lane = std::countr_zero(lanes);
    const std::uint32_t dword = addresses[lane] / 4;
    std::uint64_t& rivals = distinct[dword & (banks - 1)];
    std::uint64_t rest = rivals;
    while (rest != 0 && addresses[std::countr_zero(rest)] / 4 != dword) rest &= rest - 1;
    if (rest != 0) continue;  // Broadcast.
    const bool first = rivals == 0;
    rivals |= std::uint64_t{1} << lane;
    if (!first && std::popcount(rivals) > worst.cycles) worst = {std::popcount(rivals), rivals};
  }
  return worst;
}

}  // namespace

int ideal_lds_cycles(LdsPattern pattern) { return models::lds_phases(pattern).count; }

int lds_cycles(LdsPattern pattern, LdsAddresses addresses, std::uint64_t lanes) {
  const models::LdsPhases& phases = models::lds_phases(pattern);
  if (misaligned(pattern, addresses, lanes)) return std::max(phases.count, std::popcount(lanes));
  int cycles = 0;
  for (int i = 0; i < phases.count; ++i) {
    cycles += busiest_bank(phases.banks, addresses, lanes & phases.lanes[i]).cycles;
  }
  return cycles;
}

traces::LdsAccess explain_lds_access(LdsPattern pattern, LdsAddresses addresses, std::uint64_t lanes) {
  const models::LdsPhases& phases = models::lds_phases(pattern);
  traces::LdsAccess access;
  access.cycles = lds_cycles(pattern, addresses, lanes);
  access.ideal_cycles = phases.count;
  access.banks = phases.banks;
  Collision worst;
  for (int i = 0; i < phases.count; ++i) {
    const Collision collision = busiest_bank(phases.banks, addresses, lanes & phases.lanes[i]);
    if (collision.cycles > worst.cycles) worst = collision;
  }
  for (int lane = 0; lane < isa::kLanes; ++lane) {
    const auto holds_lane = [lane](std::uint64_t mask) { return (mask >> lane & 1) != 0; };
    access.addresses.push_back(holds_lane(lanes) ? static_cast<std::int32_t>(addresses[lane]) : -1);
    access.phases.push_back(std::ranges::find_if(phases.lanes, holds_lane) - phases.lanes.begin());
    if (holds_lane(worst.lanes)) access.colliding_lanes.push_back(lane);
  }
  return access;
}

}  // namespace wavesim::sim
