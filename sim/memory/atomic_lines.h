#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "sim/exec/stream.h"
#include "support/integers.h"

namespace wavesim::sim {

/// The atomics that wait for their turns at each line. Lines share so many queues that few meet by chance.
class AtomicLines {
 public:
  static constexpr int kLineBytes = 128;

  /// Some requests to one line.
  struct Turn {
    std::uint32_t queue = 0;
    double requests = 0;
  };

  explicit AtomicLines(double request_cycles) : request_cycles_(request_cycles) {}

  static std::uint64_t line_of(std::uint64_t sector) { return sector / (kLineBytes / kSectorBytes); }
  static std::uint32_t queue_of(std::uint64_t line) { return mix_bits(line) % kQueues; }

  /// When the turn would end, if nothing else were added before it.
  double end_of(const Turn& turn, double cycle) const {
    return std::max(cycle, queues_.empty() ? 0 : queues_[turn.queue].free) + turn.requests * request_cycles_;
  }

  /// Returns when the turn ends.
  double add(const Turn& turn, double horizon) {
    queues_.resize(kQueues);
    Queue& queue = queues_[turn.queue];
    queue = {end_of(turn, horizon), queue.requests + turn.requests};
    drained_ = std::max(drained_, queue.free);
    most_requests_ = std::max(most_requests_, queue.requests);
    return queue.free;
  }

  double drained() const { return drained_; }
  /// Those of the busiest line.
  double most_requests() const { return most_requests_; }

 private:
  static constexpr std::uint32_t kQueues = 1 << 14;

  struct Queue {
    double free = 0, requests = 0;
  };

  double request_cycles_;
  std::vector<Queue> queues_;  ///< empty until the first atomic
  double drained_ = 0, most_requests_ = 0;
};

}  // namespace wavesim::sim
