#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "isa/tables/target.h"
#include "sim/exec/timing/lds_banks.h"

namespace wavesim::sim {

using isa::kLanes;
using LaneMask = std::uint64_t;

/// One vector register.
struct alignas(32) Lanes : std::array<std::uint32_t, kLanes> {};

constexpr bool has_lane(LaneMask mask, int lane) { return (mask >> lane & 1) != 0; }
constexpr LaneMask lane_bit(int lane) { return LaneMask{1} << lane; }
constexpr LaneMask first_lanes(int count) { return count >= kLanes ? kAllLanes : lane_bit(count) - 1; }
constexpr LaneMask all_if(bool condition) { return condition ? kAllLanes : 0; }

template <typename Action>
void for_each_lane(LaneMask mask, Action&& action) {
  for (; mask != 0; mask &= mask - 1) action(std::countr_zero(mask));
}

/// The bit of each lane in its half of a mask. With this table, compilers vectorise loops over masks.
inline constexpr auto kHalfMaskBits = [] {
  std::array<std::uint32_t, kLanes / 2> bits{};
  for (int lane = 0; lane < kLanes / 2; ++lane) bits[lane] = 1U << lane;
  return bits;
}();

/// All ones in the lanes of `mask`, and zero elsewhere.
inline void expand(LaneMask mask, Lanes& out) {
  const auto low = static_cast<std::uint32_t>(mask), high = static_cast<std::uint32_t>(mask >> kLanes / 2);
  for (int lane = 0; lane < kLanes / 2; ++lane) {
    out[lane] = (low & kHalfMaskBits[lane]) != 0 ? ~0U : 0U;
    out[kLanes / 2 + lane] = (high & kHalfMaskBits[lane]) != 0 ? ~0U : 0U;
  }
}
/// The inverse of `expand`.
LaneMask compress(const Lanes& lanes);
void blend(LaneMask mask, const Lanes& from, Lanes& to);
LaneMask lanes_below(const Lanes& values, std::uint32_t limit);

#if defined(__x86_64__)
template <auto Function, typename Result, typename... Arguments>
[[gnu::target("avx2,fma"), gnu::flatten]] Result with_avx2(Arguments... arguments) {
  return Function(arguments...);
}
#endif

/// `Function`, compiled for wider vectors if this processor has them.
template <auto Function>
decltype(Function) widest() {
#if defined(__x86_64__)
  __builtin_cpu_init();
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return &with_avx2<Function>;
#endif
  return Function;
}

}  // namespace wavesim::sim
