#include "sim/gpu/sample/census.h"

#include <algorithm>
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

Census::Census(const PreparedLaunch& launch) : grid_(launch.launch.grid), varying_(grid_) {
  const Executable& executable = *launch.executable;
  for (int axis = 0; axis < 3; ++axis) {
    if (!executable.influence.workgroup_axes[axis]) varying_[axis] = 1;
  }
  walked_ = std::min(isa::volume(varying_), kMostWalked);
  const bool countless = executable.loops.empty() && walked_ > kMostLoopFree;
  if (countless) walked_ = kLoopFreeSample;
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
  even = countless || (!waits && alike([](const Class& each) { return each.busy; }) &&
                       alike([](const Class& each) { return static_cast<double>(each.work.span); }));
  double spans = 0, longest = 0, lopsided = 0;
  for (const Class& each : classes) {
    spans += each.members * static_cast<double>(each.work.span);
    lopsided += each.lopsided ? each.members * each.busy : 0;
    longest = std::max(longest, static_cast<double>(each.work.span));
  }
  irregular = !even && longest > kOutlier * spans / static_cast<double>(launch.workgroups);
  varies_by_simd = !even && lopsided > busy / 4;
  count_visits(launch);
}

std::int64_t Census::place_of(std::int64_t workgroup) const {
  if (walked_ == 1) return 0;
  std::int64_t place = 0, stride = 1;
  for (int axis = 0; axis < 3; ++axis) {
    place += workgroup % grid_[axis] % varying_[axis] * stride;
    workgroup /= grid_[axis];
    stride *= varying_[axis];
  }
  return stride == walked_ ? place : place * walked_ / stride;
}

std::int64_t Census::workgroup_at(std::int64_t place) const {
  if (const std::int64_t count = isa::volume(varying_); count != walked_)
    place = (place * count + static_cast<std::int64_t>(mix_bits(place) % count)) / walked_;
  std::int64_t workgroup = 0, stride = 1;
  for (int axis = 0; axis < 3; ++axis) {
    workgroup += place % varying_[axis] * stride;
    place /= varying_[axis];
    stride *= grid_[axis];
  }
  return workgroup;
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
