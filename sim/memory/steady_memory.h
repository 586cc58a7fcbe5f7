#pragma once

#include "models/device.h"
#include "sim/memory/l1_port.h"
#include "sim/memory/link.h"

namespace wavesim::sim {

/// The memory of a compute unit that is timed alone: its L1, its even share of the L2's bandwidth, and one
/// latency for all that lies beyond the L1.
class SteadyMemory final : private BeyondL1 {
 public:
  SteadyMemory(const models::Device& device, double latency)
      : link_(device.chip().l2.read_bytes_per_cycle * device.chip().l2.channels * device.resources().xcds /
              device.resources().compute_units),
        latency_(latency),
        l1_(device.chip().l1, device.target(), *this, 0) {}
  SteadyMemory(const SteadyMemory&) = delete;
  SteadyMemory& operator=(const SteadyMemory&) = delete;

  MemoryPort& port() { return l1_; }

 private:
  double read(const L2Request& request) override {
    return link_.carry(request.cycle, request.bytes) + latency_;
  }
  double write(const L2Request& request) override { return read(request); }

  Link link_;
  double latency_;
  L1Port l1_;
};

}  // namespace wavesim::sim
