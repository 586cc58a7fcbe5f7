#pragma once

#include <cstdint>
#include <queue>
#include <vector>

#include "sim/gpu/sample/outliner.h"

namespace wavesim::sim {

/// One access to a line of the sample.
struct LineEvent {
  std::int64_t time = 0;   ///< as in Work::span
  std::uint64_t line = 0;  ///< its number among the sampled lines
  ByteMask bytes;
  std::uint32_t instruction = 0;
  std::uint32_t workgroup = 0;  ///< its turn in the feed
};

/// What the workgroups of a feed have done so far, by instruction.
struct FedAccesses {
  double executions = 0;
  double lines = 0, piece_bytes = 0;  ///< sampled or not
  double unknown_executions = 0;
  std::uint64_t lowest = UINT64_MAX, highest = 0;  ///< of the lines
  bool uncached = false;
};

/// Dispatches workgroups without timing them, and gives their accesses to every `period`th line in the order
/// of time. Those lines fall into a `period`th of a cache's sets, and there meet all that they would in the
/// whole.
class LineFeed {
 public:
  struct Workgroups {
    std::int64_t first = 0, step = 1, count = 0;
    std::int64_t places = 0;  ///< how many run at once
  };

  /// `period` is 1 or a prime, so that few strides favour the sample. A float holds its square exactly.
  LineFeed(const PreparedLaunch& launch, int line_bytes, Workgroups workgroups, std::uint32_t period,
           std::int64_t most_accesses);

  /// Starts another round of workgroups, and returns the events that no later one can precede.
  std::vector<LineEvent> next_round();
  /// Returns the remaining events of the workgroups that have started.
  std::vector<LineEvent> rest() { return take_until(INT64_MAX); }

  std::int64_t started() const { return started_; }
  bool exhausted() const { return started_ == workgroups_.count || cut_; }
  /// Whether a wave was too long to follow to its end, after which no more workgroups start.
  bool cut() const { return cut_; }
  std::int64_t effort() const { return effort_; }

  std::vector<FedAccesses> accesses;

 private:
  void add(const Outline::Entry& entry, std::int64_t begin, std::uint32_t workgroup);
  std::vector<LineEvent> take_until(std::int64_t time);

  Outliner outliner_;
  int line_shift_;
  Workgroups workgroups_;
  std::uint32_t period_;
  std::vector<std::uint32_t> inverses_;  ///< modulo the period
  std::priority_queue<std::int64_t, std::vector<std::int64_t>, std::greater<>> free_at_;  ///< of the places
  std::vector<std::int32_t> turns_;  ///< by line of a pattern: the first in which it is in the sample
  std::vector<LineEvent> pending_;
  std::int64_t started_ = 0, effort_ = 0;
  bool cut_ = false;
};

}  // namespace wavesim::sim
