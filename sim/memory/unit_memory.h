#pragma once

#include "models/device.h"
#include "sim/memory/l1_port.h"

namespace wavesim::sim {

/// The memory system, set up for a compute unit that runs without a launch. Its addresses are unknown, so
/// every access is to new lines, and one latency stands for all that lies beyond the L1.
class UnitMemory final : public MemoryPort {
 public:
  /// Every access takes `latency` cycles, however many there are.
  static UnitMemory idle(const models::Device& device, double latency);
  /// The device's L1, an even share of the L2's bandwidth, and `latency` beyond the L1.
  static UnitMemory sharing(const models::Device& device, double latency);
  /// What thread traces show of a busy chip: latencies vary, and only so many bytes are in flight.
  static UnitMemory busy(const models::Device& device);

  UnitMemory(const UnitMemory&) = delete;
  UnitMemory& operator=(const UnitMemory&) = delete;

  MemoryReply access(const MemoryRequest& request) override;

 private:
  UnitMemory(const models::Chip& chip, isa::Target target, Cycle scratch_latency = 0);

  models::Chip chip_;
  Cycle scratch_latency_;  ///< If this is not zero, spills stay in the L1 and take this long.
  XcdMemory beyond_;
  L1Port l1_;
};

}  // namespace wavesim::sim
