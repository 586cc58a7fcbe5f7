#include "traces/excerpt.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <ranges>

namespace wavesim::traces {

Excerpt excerpt(const Run& run, std::int64_t limit) {
  std::map<int, Cycle> origins;
  for (const WaveRun& wave : run.waves) {
    Cycle& origin = origins.try_emplace(wave.engine, wave.begin).first->second;
    origin = std::min(origin, wave.begin);
  }
  Excerpt result;
  Cycle length = 0;
  for (const WaveRun& wave : run.waves) {
    result.waves.push_back({origins[wave.engine]});
    length = std::max(length, wave.end - origins[wave.engine] + kSlot);
  }

  const auto keep_before = [&](Cycle end) {
    std::int64_t total = 0;
    for (std::size_t i = 0; i < run.waves.size(); ++i) {
      const auto& issues = run.waves[i].issues;
      const auto stop = std::ranges::lower_bound(issues, result.waves[i].origin + end, {}, &Issue::issue);
      total += result.waves[i].issues = static_cast<int>(stop - issues.begin());
    }
    return total;
  };
  const std::int64_t all = keep_before(length);
  if (all <= limit) return result;
  const Cycle end = *std::ranges::partition_point(
      std::views::iota(Cycle{0}, length), [&](Cycle cycle) { return keep_before(cycle + 1) <= limit; });
  result.cut = fmt::format("The timeline is cut at cycle {} of {}: it holds {} of {} instructions.", end,
                           length - kSlot, keep_before(end), all);
  return result;
}

}  // namespace wavesim::traces
