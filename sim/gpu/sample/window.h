#pragma once

// Decides how much of a launch a cache must see: its start, until the cache has turned over or nothing new
// comes.

#include <span>
#include <vector>

#include "sim/gpu/sample/census.h"
#include "sim/gpu/sample/line_feed.h"
#include "sim/memory/traffic.h"

namespace wavesim::sim {

/// A launch of a job, and the XCD that stands for all in it.
struct FedLaunch {
  const PreparedLaunch* launch = nullptr;
  const Census* census = nullptr;
  int xcd = 0;
};

/// An L2 or the Infinity Cache, of which every `period`th line is watched.
struct WatchedCache {
  /// `level` is Level::l2 or Level::fabric.
  WatchedCache(Level level, const models::Device& device, std::span<const FedLaunch> launches);

  /// The workgroups whose accesses come to it.
  LineFeed::Workgroups workgroups_of(const FedLaunch& fed) const;

  Level level;
  models::Resources resources;
  models::Chip chip;
  int line_bytes;
  double lines;
  std::uint32_t period = 1;
};

/// The start of a launch, as far as it was fed.
struct Window {
  std::vector<LineEvent> events;
  std::vector<FedAccesses> accesses;
  double share = 1;      ///< of the launch's accesses
  bool repeats = false;  ///< Its later half runs the instructions of the earlier again.
  bool turned_over = false;
  std::int64_t effort = 0;
  std::int64_t cut_after = 0;  ///< the accesses after which a wave was left, if any was
  double brought_in = 0;       ///< lines
  double footprint_lines = 0;  ///< that the whole launch would bring in, at the rate at which the window ends
};

/// Efforts count the accesses that are really executed.
inline constexpr std::int64_t kQuickEffort = 30'000, kAffordableEffort = 400'000, kMostEffort = 1'000'000;

/// It ends with the round of workgroups in which `most_effort` is reached, at the latest. It need not try
/// what gave a `shorter` one.
Window feed_window(const FedLaunch& fed, const WatchedCache& cache, std::int64_t most_effort,
                   const Window& shorter = {});

/// The last workgroups of a launch, which decide what it leaves in the cache. It has no events if the `start`
/// is the whole launch, or if its waves are too long to follow.
Window feed_end(const FedLaunch& fed, const WatchedCache& cache, const Window& start);

/// The lines that the chip's workgroups touch on average, over those that the fed XCD's do. It is 1 unless
/// they clearly differ, as when every edge tile falls to the same XCDs.
double xcd_weight(const FedLaunch& fed, const models::Device& device);

}  // namespace wavesim::sim
