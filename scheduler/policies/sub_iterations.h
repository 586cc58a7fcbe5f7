#pragma once

#include <span>
#include <vector>

#include "scheduler/graph.h"

namespace wavesim::scheduler {

/// The loop as Tensile's policies see it: MFMAs in sub-iterations along K, each with the LDS reads that feed
/// it.
class SubIterations {
 public:
  explicit SubIterations(const Graph& graph);

  int count() const { return static_cast<int>(starts_.size()) - 1; }
  int mfmas() const { return starts_.back(); }
  /// The index of a sub-iteration's first MFMA; `count()` gives the end of the last.
  int start(int sub_iteration) const { return starts_[sub_iteration]; }
  /// The sub-iteration of an MFMA's index; past the last MFMA, that of the next pass, from `count()` on.
  int containing(int mfma) const;
  /// The index of the first MFMA that takes the operation's result; from `mfmas()` on, in the next pass.
  int first_use(int operation) const { return first_use_[operation]; }
  /// False also if the result reaches an MFMA only through the LDS.
  bool feeds_mfma(int operation) const { return first_use(operation) < no_use_; }

  /// How many sub-iterations the reads run ahead of their MFMAs, which is Tensile's PrefetchLocalRead.
  int lead() const { return lead_; }
  /// The reads that Tensile issues during a sub-iteration, in order of use.
  std::span<const int> reads_in(int sub_iteration) const { return reads_[sub_iteration]; }
  /// The first sub-iteration whose reads are for the next pass.
  int turn() const { return count() - lead_; }

 private:
  std::vector<int> starts_;
  std::vector<int> first_use_;
  std::vector<std::vector<int>> reads_;
  int no_use_ = 0;  ///< the first use of what no MFMA takes: the last of the next pass
  int lead_ = 0;
};

}  // namespace wavesim::scheduler
