#pragma once

#include "sim/memory/memory_port.h"

namespace wavesim::sim {

/// Memory without addresses, in which every access takes the same time.
class LatencyPort final : public MemoryPort {
 public:
  explicit LatencyPort(Cycle latency) : latency_(latency) {}

  MemoryReply access(const MemoryRequest& request) override {
    return {request.cycle, request.cycle + latency_};
  }

 private:
  Cycle latency_;
};

}  // namespace wavesim::sim
