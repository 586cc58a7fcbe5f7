#include "sim/gpu/sample/rough_dispatch.h"

#include <algorithm>
#include <queue>

#include "sim/gpu/gpu.h"
#include "support/integers.h"

namespace wavesim::sim {

namespace {

/// Stands for the dispatch and the first loads, which every workgroup waits for.
constexpr double kRoughStartCycles = 1000;

/// The workgroups of a unit run at their own pace until they fill it, and then slow down alike. `progress` is
/// the time that they would have needed alone.
struct RoughUnit {
  struct Resident {
    double ends_at = 0;  ///< in progress
    double load = 0;
    std::size_t stay = 0;

    bool operator<(const Resident& other) const { return ends_at > other.ends_at; }
  };

  double slowdown() const { return std::max(load, 1.0); }
  double next_end() const { return now + (residents.top().ends_at - progress) * slowdown(); }

  std::priority_queue<Resident> residents;
  double now = 0, progress = 0, load = 0;
};

}  // namespace

std::vector<RoughStay> rough_dispatch(const PreparedLaunch& launch, const Census& census,
                                      const models::Resources& resources, int xcd, std::int64_t limit) {
  const auto count = static_cast<std::size_t>(ceil_div<std::int64_t>(limit - xcd, resources.xcds));
  std::vector<RoughUnit> units(resources.compute_units / resources.xcds);
  std::vector<RoughStay> stays;
  stays.reserve(count);
  const auto start = [&](int index) {
    RoughUnit& unit = units[index];
    const std::int64_t workgroup = xcd + std::ssize(stays) * resources.xcds;
    const Census::Class& kind = census.of(workgroup);
    const double alone = std::max(static_cast<double>(kind.work.span), kind.busy) + kRoughStartCycles;
    unit.residents.push({unit.progress + alone, kind.busy / alone, stays.size()});
    unit.load += kind.busy / alone;
    stays.push_back({workgroup, xcd + index * resources.xcds, static_cast<float>(unit.now)});
  };
  while (stays.size() < std::min(count, units.size() * launch.occupancy.workgroups))
    start(static_cast<int>(stays.size() % units.size()));

  std::priority_queue<std::pair<double, int>, std::vector<std::pair<double, int>>, std::greater<>> ends;
  for (int index = 0; index < std::ssize(units); ++index) {
    if (!units[index].residents.empty()) ends.emplace(units[index].next_end(), index);
  }
  while (!ends.empty()) {
    const auto [now, index] = ends.top();
    ends.pop();
    RoughUnit& unit = units[index];
    const RoughUnit::Resident ended = unit.residents.top();
    unit.residents.pop();
    // Workgroups that end together must not all hand their places to the same unit.
    unit.now = now + 1;
    unit.progress = std::max(unit.progress, ended.ends_at);
    unit.load -= ended.load;
    stays[ended.stay].end = static_cast<float>(now);
    if (stays.size() < count) start(index);
    if (!unit.residents.empty()) ends.emplace(unit.next_end(), index);
  }
  return stays;
}

std::vector<traces::WorkgroupSpan> rough_spans(const PreparedLaunch& launch, const Census& census,
                                               const models::Resources& resources, double cycles) {
  const std::int64_t limit = std::min<std::int64_t>(launch.workgroups, kMaxSpans);
  std::vector<RoughStay> stays;
  for (int xcd = 0; xcd < resources.xcds; ++xcd)
    std::ranges::copy(rough_dispatch(launch, census, resources, xcd, limit), std::back_inserter(stays));
  double busy = 0;
  for (const RoughStay& stay : stays) busy += census.of(stay.workgroup).busy;
  const double scale =
      cycles * std::min(busy / census.busy, 1.0) / std::ranges::max(stays, {}, &RoughStay::end).end;
  std::vector<traces::WorkgroupSpan> spans(limit);
  for (const auto& [workgroup, unit, begin, end] : stays)
    spans[workgroup] = {workgroup, unit, static_cast<Cycle>(begin * scale), static_cast<Cycle>(end * scale)};
  return spans;
}

}  // namespace wavesim::sim
