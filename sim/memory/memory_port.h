#pragma once

#include <cstdint>

#include "isa/instruction.h"
#include "sim/exec/stream.h"

namespace wavesim::sim {

struct MemoryRequest {
  const isa::Instruction* instruction = nullptr;  ///< says load, store or atomic, and the cache policy
  std::uint32_t index = 0;                        ///< of the instruction in its program
  const Footprint* footprint = nullptr;
  Cycle cycle = 0;  ///< when the address unit hands it to the L1
};

struct MemoryReply {
  /// When the L1 has taken it and can take the next: later than the request when misses have filled it.
  Cycle accepted = 0;
  /// When the data is back or the store acknowledged.
  Cycle done = 0;
};

/// Everything behind a compute unit's address unit: the L1 and beyond, and its scalar cache. The core keeps
/// vector returns in order.
class MemoryPort {
 public:
  virtual ~MemoryPort() = default;

  virtual MemoryReply access(const MemoryRequest& request) = 0;
  /// Returns by how much a scalar load takes longer than a hit. One without a footprint reads the arguments.
  virtual Cycle scalar_delay(const MemoryRequest& /*request*/) { return 0; }
};

}  // namespace wavesim::sim
