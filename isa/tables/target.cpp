#include "isa/tables/target.h"

#include "support/text.h"

namespace wavesim::isa {

std::string_view name(Target target) {
  constexpr std::array<std::string_view, kTargets.size()> kNames = {"gfx908", "gfx90a", "gfx942", "gfx950"};
  return kNames[static_cast<int>(target)];
}

std::optional<Target> find_target(std::string_view name) {
  const std::string processor = to_lower(name.substr(0, name.find(':')));
  for (const Target target : kTargets) {
    if (processor == isa::name(target)) return target;
  }
  // The names that MI300 had before its release.
  if (processor == "gfx940" || processor == "gfx941") return Target::gfx942;
  return std::nullopt;
}

}  // namespace wavesim::isa
