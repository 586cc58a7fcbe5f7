#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace wavesim::isa {

/// The architectures, in order of release. isa/tables/features.h says how they differ.
enum class Target : std::uint8_t { gfx908, gfx90a, gfx942, gfx950 };

inline constexpr std::array kTargets = {Target::gfx908, Target::gfx90a, Target::gfx942, Target::gfx950};
inline constexpr int kLanes = 64;
inline constexpr int kSimds = 4;
inline constexpr int kMaxWorkgroupWaves = 16;
/// The length of an issue slot, in which a wave can issue one instruction.
inline constexpr int kIssueCycles = 4;

std::string_view name(Target target);
/// Accepts feature suffixes, as in "gfx942:xnack-".
std::optional<Target> find_target(std::string_view name);

}  // namespace wavesim::isa
