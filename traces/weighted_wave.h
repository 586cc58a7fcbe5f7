#pragma once

#include <vector>

#include "isa/analysis/control_flow.h"
#include "traces/activity.h"
#include "traces/profile.h"

namespace wavesim::traces {

/// A wave with its skipped iterations put back: the iterations just before a Skip count several times over,
/// and their stalls are scaled so that the cycles add up to what the Skip states.
class WeightedWave {
 public:
  WeightedWave(const WaveRun& wave, const isa::ControlFlow& flow);

  const WaveRun& run() const { return *wave_; }
  int size() const { return static_cast<int>(wave_->issues.size()); }
  int instruction(int index) const { return wave_->issues[index].instruction; }

  /// How many executions the issue stands for.
  double count(int index) const { return weights_.empty() ? 1 : weights_[index].count; }

  /// Adds the issue's slot, and the cycles since the one before, to `cost`. Returns their sum.
  double charge(int index, InstructionCost& cost) const {
    const Issue& issue = wave_->issues[index];
    const Weight weight = weights_.empty() ? Weight{} : weights_[index];
    const Cycle ready = ready_at(*wave_, index);
    cost.executions += weight.count;
    cost.cycles[Cause::none] += weight.count * kSlot;
    cost.cycles[issue.idle] += weight.stall * static_cast<double>(issue.attempt - ready);
    cost.cycles[issue.stall] += weight.stall * static_cast<double>(issue.issue - issue.attempt);
    return weight.count * kSlot + weight.stall * static_cast<double>(issue.issue - ready);
  }

 private:
  struct Weight {
    double count = 1, stall = 1;
  };

  void stand_in(const Skip& skip, int begin, int end);

  const WaveRun* wave_;
  std::vector<Weight> weights_;  ///< empty if nothing was skipped
};

}  // namespace wavesim::traces
