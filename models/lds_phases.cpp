// The groups of lanes were measured by nod-ai/amd-shark-ai (empirical-lds) and HipKittens.
#include "models/lds_phases.h"

#include "isa/tables/features.h"
#include "support/integers.h"

namespace wavesim::models {
namespace {

constexpr LdsPhases consecutive(int banks, int count) {
  LdsPhases phases{banks, count};
  const int width = isa::kLanes / count;
  for (int i = 0; i < count; ++i) phases.lanes[i] = ~std::uint64_t{0} >> (isa::kLanes - width) << (i * width);
  return phases;
}

/// The upper 32 lanes repeat the groups of the lower.
constexpr LdsPhases scattered(int banks, std::initializer_list<std::uint64_t> lower) {
  LdsPhases phases{banks};
  for (const int shift : {0, 32}) {
    for (const std::uint64_t lanes : lower) phases.lanes[phases.count++] = lanes << shift;
  }
  return phases;
}

constexpr LdsPhases kEightGroups = scattered(32, {0x00f0000f, 0x000f00f0, 0xf0000f00, 0x0f00f000});
constexpr LdsPhases kFourGroups = scattered(64, {0x0ff0f00f, 0xf00f0ff0});

// These are indexed by the dwords of a lane, less one.
constexpr std::array kWrites = {consecutive(32, 2), consecutive(32, 4), consecutive(32, 8),
                                consecutive(32, 8)};
constexpr std::array kReads = {consecutive(32, 2), consecutive(32, 4), kEightGroups, kEightGroups};
constexpr std::array kReadsFrom64Banks = {consecutive(64, 1), consecutive(64, 2), kEightGroups, kFourGroups};

}  // namespace

const LdsPhases& lds_phases(LdsPattern pattern) {
  // In thread traces, reads of less than a dword reach only 32 of gfx950's banks.
  const bool all_64 = isa::feature::kLdsBanks.on(pattern.target) == 64 && pattern.lane_bytes >= 4;
  const auto& reads = all_64 ? kReadsFrom64Banks : kReads;
  return (pattern.write ? kWrites : reads)[ceil_div(pattern.lane_bytes, 4) - 1];
}

}  // namespace wavesim::models
