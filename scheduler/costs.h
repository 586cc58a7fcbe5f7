#pragma once

#include <array>
#include <cstdint>

#include "models/device.h"
#include "scheduler/loop.h"

namespace wavesim::scheduler {

/// What waves compete for.
enum class Resource : std::uint8_t { matrix, valu, lds, memory };
inline constexpr int kResources = 4;

/// What an operation takes when every wave of the workgroup runs it, in cycles. These are sums of the costs
/// in models/instruction_cost.h, for choosing an order; only the simulator times a kernel.
struct Cost {
  int issue = 0;  ///< for which it holds its wave
  /// One SIMD's matrix core and VALU; the compute unit's LDS and address unit.
  std::array<int, kResources> busy{};

  int on(Resource resource) const { return busy[static_cast<int>(resource)]; }
  int& on(Resource resource) { return busy[static_cast<int>(resource)]; }
  void add(const Cost& other, int times = 1) {
    issue += other.issue * times;
    for (int r = 0; r < kResources; ++r) busy[r] += other.busy[r] * times;
  }
};

using isa::kIssueCycles;

/// For a write that is split into several `parts`, this is the cost of one of them.
Cost cost_of(const Operation& operation, int parts, const models::Device& device, int waves);

}  // namespace wavesim::scheduler
