#include "sim/check/wave_path.h"

#include <span>

namespace wavesim::sim {

bool WavePath::drops_result(const CodeFacts& code, std::uint32_t position) const {
  const isa::RegList& results = code.registers[steps_[position].instruction].writes;
  if (results.size != 1 || !code.follows_unwritten || !code.is_read[results.ranges[0].first]) return false;
  const isa::RegRange result = results.ranges[0];
  const auto bits_of = [&](isa::RegRange range) -> std::uint64_t {
    if (!range.overlaps(result)) return 0;
    return first_lanes(range.end() - result.first) & ~first_lanes(std::max(range.first - result.first, 0));
  };
  std::uint64_t held = first_lanes(result.count);
  for (const Step step : std::span(steps_).subspan(position + 1)) {
    const isa::RegisterUse& use = code.registers[step.instruction];
    for (const isa::RegRange range : use.reads) {
      if ((bits_of(range) & held) != 0) return false;
    }
    for (const isa::RegRange range : use.writes) held &= step.all_lanes ? ~bits_of(range) : held;
    if (held == 0) return true;
  }
  return ended_;
}

}  // namespace wavesim::sim
