#pragma once

#include <array>

#include "traces/run.h"

namespace wavesim::sim {

/// A hardware FIFO, known only by the cycles at which its entries free.
class Queue {
 public:
  static constexpr unsigned kMostEntries = 32;

  explicit Queue(int entries) : entries_(entries) {}

  /// Takes an entry until `frees`, and returns when there is room for the next.
  traces::Cycle add(traces::Cycle frees) {
    const unsigned number = count_++;
    frees_[(number + entries_ - 1) % kMostEntries] = frees;
    return frees_[number % kMostEntries];
  }

 private:
  unsigned entries_;
  unsigned count_ = 0;
  std::array<traces::Cycle, kMostEntries> frees_{};
};

}  // namespace wavesim::sim
