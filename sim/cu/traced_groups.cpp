#include "sim/cu/traced_groups.h"

#include <algorithm>
#include <map>
#include <set>

#include "sim/cu/compute_unit.h"

namespace wavesim::sim {
namespace {

/// A workgroup's waves start within a few slots of each other; the next workgroup takes longer to set up.
constexpr Cycle kLongestGapInGroup = 64;
/// This is ten times what any traced workgroup took to start.
constexpr Cycle kLongestLaunch = 1000;

int turn_of(int simd) { return static_cast<int>(std::ranges::find(kSimdOrder, simd) - kSimdOrder.begin()); }

/// Starts are rounded to slots, which can swap neighbours. The rotation over the SIMDs says which came first.
void undo_rounding(const traces::Run& trace, WaveList& waves) {
  for (std::size_t i = 1; i < waves.size(); ++i) {
    const traces::WaveRun& first = trace.waves[waves[i - 1]];
    const traces::WaveRun& second = trace.waves[waves[i]];
    const bool reversed = (turn_of(second.simd) + 1) % isa::kSimds == turn_of(first.simd);
    if (reversed && second.begin == first.begin) std::swap(waves[i - 1], waves[i]);
  }
}

/// Whether no wave left a barrier before another had reached it.
bool pass_barriers_together(const traces::Run& trace, std::span<const int> waves) {
  const Cycle slack = trace.waves[waves.back()].begin - trace.waves[waves.front()].begin + 2 * traces::kSlot;
  std::vector<Cycle> last_arrival, first_departure;
  for (const int wave : waves) {
    std::size_t barrier = 0;
    for (const traces::Issue& issue : trace.waves[wave].issues) {
      if (!trace.program->instructions[issue.instruction].has(isa::Trait::barrier)) continue;
      if (barrier == last_arrival.size()) {
        last_arrival.push_back(issue.attempt);
        first_departure.push_back(issue.issue);
      }
      last_arrival[barrier] = std::max(last_arrival[barrier], issue.attempt);
      first_departure[barrier] = std::min(first_departure[barrier], issue.issue);
      if (last_arrival[barrier] > first_departure[barrier] + slack) return false;
      ++barrier;
    }
  }
  return true;
}

}  // namespace

std::vector<WaveList> launch_order(const traces::Run& trace) {
  std::map<std::pair<int, int>, WaveList> by_unit;
  for (int wave = 0; wave < std::ssize(trace.waves); ++wave) {
    by_unit[{trace.waves[wave].engine, trace.waves[wave].cu}].push_back(wave);
  }
  std::vector<WaveList> units;
  for (auto& [unit, waves] : by_unit) {
    std::ranges::stable_sort(waves, {}, [&](int wave) { return trace.waves[wave].begin; });
    undo_rounding(trace, waves);
    units.push_back(std::move(waves));
  }
  return units;
}

std::size_t waves_of_one_group(const traces::Run& trace, std::span<const int> waves, std::size_t size) {
  std::set<std::pair<int, int>> slots;
  for (const int index : waves.first(std::min(size, waves.size()))) {
    const traces::WaveRun& wave = trace.waves[index];
    if (wave.begin - trace.waves[waves.front()].begin > kLongestLaunch) break;
    if (!slots.emplace(wave.simd, wave.slot).second) break;
  }
  return slots.size();
}

int infer_waves_per_group(const traces::Run& trace, const std::vector<WaveList>& units) {
  if (units.empty()) return 1;
  const std::span<const int> waves = *std::ranges::max_element(units, {}, &WaveList::size);
  const auto far_apart = [&](int a, int b) {
    return trace.waves[b].begin - trace.waves[a].begin > kLongestGapInGroup;
  };
  const auto gap = std::ranges::adjacent_find(waves, far_apart);
  const int together = static_cast<int>(gap == waves.end() ? waves.size() : gap - waves.begin() + 1);
  for (int size = std::min(together, isa::kMaxWorkgroupWaves); size > 1; --size) {
    if (together % size == 0 && pass_barriers_together(trace, waves.first(size))) return size;
  }
  return 1;
}

}  // namespace wavesim::sim
