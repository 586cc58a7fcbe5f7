#pragma once

#include <cstdint>
#include <vector>

#include "sim/exec/dispatch.h"
#include "sim/exec/fast_forward/fast_forward.h"

namespace wavesim::sim {

/// What a workgroup does, going by its waves' paths alone.
struct GroupWork {
  Work work;                  ///< of all waves, but with the span of the longest
  std::int64_t raised = -1;   ///< the last, as in Signals
  std::int64_t awaited = -1;  ///< the first
  bool chained = false;
  bool lopsided = false;  ///< Its longest wave takes far longer than its mean.
};

/// Follows the paths of a launch's workgroups, and executes only what their branches depend on.
class PathWalker {
 public:
  /// `visits`, if given, has an entry for each block, to which every walk adds the visits of all its waves.
  explicit PathWalker(const Dispatch& dispatch, std::vector<double>* visits = nullptr);

  /// See Group::guesses_lanes.
  void guess_lanes();

  GroupWork walk(std::int64_t index, double weight = 1);

 private:
  Workgroup workgroup_;
  std::vector<TimedWave*> waves_;
  std::vector<double>* visits_;
  PassMemo memo_;
};

}  // namespace wavesim::sim
