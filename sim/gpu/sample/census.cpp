#include "sim/gpu/sample/census.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "support/integers.h"
#include "support/parallel.h"
#include "traces/activity.h"

namespace wavesim::sim {

namespace {

/// Without a loop no workgroup can run longer than the code, so in a grid of more than kMostLoopFree a rare
/// one cannot matter, and kLoopFreeSample show how often each path is taken.
constexpr std::int64_t kMostLoopFree = 8192, kLoopFreeSample = 1024;
constexpr std::int64_t kMostWalked = 1 << 24;
/// In a grid of more than kCountless, a workgroup that takes under this share of the launch does not matter.
constexpr std::int64_t kCountless = 1 << 16;
constexpr double kNoMatter = 0.03;
constexpr std::int64_t kBatch = 256, kBatchesAtOnce = 64;
/// The blocks that the launch visits are counted on this many workgroups, drawn in proportion to their work.
constexpr int kCountedWorkgroups = 64;
constexpr double kSameWork = 1.03;
/// A workgroup of this many times the mean length is an outlier.
constexpr double kOutlier = 4;
constexpr double kCyclesPerAccess = 16;

double busy_cycles_of(const Work& work) {
  const auto on_simds = static_cast<double>(work.mfma_cycles + work.valu_instructions * traces::kSlot);
  return std::max({on_simds / isa::kSimds, static_cast<double>(work.accesses) * kCyclesPerAccess,
                   static_cast<double>(work.instructions) / 2});
}

}  // namespace

Census::Census(const PreparedLaunch& launch, const models::Resources& resources)
    : grid_(launch.launch.grid, launch.executable->influence),
      walked_(std::min(grid_.places(), kMostWalked)) {
  if (launch.executable->loops.empty() && walked_ > kMostLoopFree) walked_ = kLoopFreeSample;
  if (walked_ < grid_.places()) grid_ = {launch.launch.grid, {{true, true, true}}};
  walk(launch);

  for (const Class& each : classes) {
    instructions += each.members * static_cast<double>(each.work.instructions);
    accesses += each.members * static_cast<double>(each.work.accesses);
    busy += each.members * each.busy;
    waits |= each.awaited >= 0;
    chained |= each.chained;
  }
  const auto alike = [&](auto measure) {
    const auto [least, most] = std::ranges::minmax(classes, {}, measure);
    return measure(most) <= measure(least) * kSameWork;
  };
  const bool same = alike([](const Class& each) { return each.busy; }) &&
                    alike([](const Class& each) { return static_cast<double>(each.work.span); });
  mean_busy_ = busy / static_cast<double>(launch.workgroups);
  double spans = 0, longest = 0, lopsided = 0;
  for (const Class& each : classes) {
    spans += each.members * static_cast<double>(each.work.span);
    lopsided += each.lopsided ? each.members * each.busy : 0;
    longest = std::max(longest, static_cast<double>(each.work.span));
  }
  const double on_unit = busy / resources.compute_units;
  const bool countless =
      walked_ < grid_.places() || (launch.workgroups > kCountless && longest < kNoMatter * on_unit);
  even = (same && !waits) || countless;
  if (even && !same) find_busiest_xcd(launch.workgroups, resources.xcds);
  irregular = !even && longest > kOutlier * spans / static_cast<double>(launch.workgroups);
  varies_by_simd = !even && lopsided > busy / 4;
  count_visits(launch);
}

const Census::Class& Census::of(std::int64_t workgroup) const {
  if (walked_ == 1) return classes.front();
  const std::int64_t place = grid_.place_of(workgroup);
  return classes[class_of_[walked_ == grid_.places() ? place : place / stretch()]];
}

std::int64_t Census::workgroup_at(std::int64_t place) const {
  if (walked_ == grid_.places()) return grid_.workgroup_at(place);
  return (place * stretch() + static_cast<std::int64_t>(mix_bits(place) % stretch())) % grid_.places();
}

/// An XCD counts as busier only if chance cannot explain that.
void Census::find_busiest_xcd(std::int64_t workgroups, int xcds) {
  constexpr std::int64_t kDraws = 1 << 16;
  constexpr double kDeviations = 3;
  const bool all_known = walked_ == grid_.places();
  std::vector<double> sums(xcds), counts(xcds);
  double squares = 0;
  for (std::int64_t draw = 0; draw < (all_known ? kDraws : walked_); ++draw) {
    const std::int64_t workgroup =
        all_known ? static_cast<std::int64_t>(mix_bits(draw) % workgroups) : workgroup_at(draw);
    const double excess = (all_known ? of(workgroup) : classes[class_of_[draw]]).busy / mean_busy_ - 1;
    sums[workgroup % xcds] += excess;
    ++counts[workgroup % xcds];
    squares += excess * excess;
  }
  const int most = static_cast<int>(std::ranges::max_element(sums) - sums.begin());
  if (sums[most] <= kDeviations * std::sqrt(squares / xcds)) return;
  busiest_xcd = most;
  xcd_load = 1 + sums[most] / counts[most];
}

/// Seeded values decide no trip count, so they are left unknown here, which lets loops be extrapolated.
void Census::walk(const PreparedLaunch& launch) {
  JobMemory contents = launch.memory;
  contents.forget(launch.seeded);
  contents.kept.reset();
  const Dispatch dispatch = launch.dispatch(contents);
  const double members = static_cast<double>(launch.workgroups) / static_cast<double>(walked_);
  std::unordered_map<std::uint64_t, std::uint32_t> by_path;
  std::vector<GroupWork> found;
  for (std::int64_t first = 0; first < walked_; first += std::ssize(found)) {
    found.resize(std::min(kBatch * kBatchesAtOnce, walked_ - first));
    const std::int64_t parts = std::min<std::int64_t>(ceil_div(std::ssize(found), kBatch), thread_count());
    parallel_for(parts, [&](std::size_t part) {
      PathWalker walker(dispatch);
      if (launch.seeded.any()) walker.guess_lanes();
      for (std::size_t at = part * found.size() / parts; at < (part + 1) * found.size() / parts; ++at)
        found[at] = walker.walk(workgroup_at(first + static_cast<std::int64_t>(at)));
    });
    for (const GroupWork& group : found) {
      const auto [entry, is_new] = by_path.try_emplace(group.work.path, classes.size());
      if (is_new)
        classes.push_back({group, workgroup_at(std::ssize(class_of_)), 0, busy_cycles_of(group.work)});
      classes[entry->second].members += members;
      class_of_.push_back(entry->second);
    }
  }
}

void Census::count_visits(const PreparedLaunch& launch) {
  JobMemory contents = launch.memory;
  const Dispatch dispatch = launch.dispatch(contents);
  visits.resize(dispatch.control_flow().blocks.size());
  PathWalker walker(dispatch, &visits);
  if (launch.seeded.any() && classes.size() == 1) {
    const std::int64_t count = std::min<std::int64_t>(launch.workgroups, kCountedWorkgroups);
    for (std::int64_t turn = 0; turn < count; ++turn)
      walker.walk(turn * launch.workgroups / count,
                  static_cast<double>(launch.workgroups) / static_cast<double>(count));
    return;
  }
  const double each_draw = instructions / kCountedWorkgroups;
  double passed = each_draw / 2;
  for (const Class& each : classes) {
    const auto work = static_cast<double>(each.work.instructions);
    passed += each.members * work;
    const double draws = std::floor(passed / each_draw);
    passed -= draws * each_draw;
    if (std::ssize(classes) <= kCountedWorkgroups) {
      walker.walk(each.example, each.members);
    } else if (draws > 0) {
      walker.walk(each.example, draws * each_draw / work);
    }
  }
}

}  // namespace wavesim::sim
