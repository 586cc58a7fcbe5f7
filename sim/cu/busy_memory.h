#pragma once

#include <deque>
#include <random>

#include "models/core_timing.h"
#include "sim/cu/memory_port.h"

namespace wavesim::sim {

/// Stands in for the caches of a busy chip where addresses are unknown. Latencies vary, and the
/// L1 holds only so many bytes in flight. The delays are a fixed pseudo-random sequence, so results repeat.
class BusyMemory final : public MemoryPort {
 public:
  explicit BusyMemory(const models::ReplayTiming& timing) : timing_(timing) {}

  MemoryReply access(const MemoryRequest& request) override;

 private:
  struct Flight {
    Cycle done;
    int bytes;
  };

  Cycle latency();

  models::ReplayTiming timing_;
  std::minstd_rand random_;
  std::deque<Flight> flights_;
  int bytes_in_flight_ = 0;
};

}  // namespace wavesim::sim
