#pragma once

#include <algorithm>
#include <boost/circular_buffer.hpp>
#include <cstdint>
#include <span>
#include <vector>

#include "models/chip.h"
#include "sim/memory/access.h"
#include "sim/memory/cache.h"
#include "sim/memory/link.h"
#include "sim/memory/memory_port.h"
#include "sim/memory/memory_system.h"

namespace wavesim::sim {

/// A compute unit's L1: it answers in order, writes through, and stalls once misses have taken its room.
class L1Port final : public MemoryPort {
 public:
  /// `unit` tells this port's stand-ins for unknown addresses from those of the others.
  L1Port(const models::L1Cache& l1, isa::Target target, XcdMemory& beyond, int unit);

  MemoryReply access(const MemoryRequest& request) override;
  /// When it would start on a request that came at `cycle`.
  double accepts_at(Cycle cycle) const { return std::max(static_cast<double>(cycle), accepted_); }

 private:
  struct InFlight {
    double done = 0, bytes = 0;
  };

  void find_lines(const MemoryRequest& request, L2Request& onward);
  double wait_for_room(double cycle, double bytes);
  void hold_room(double until, double bytes);
  double load(L2Request& request);
  double store(L2Request& request, const Footprint& footprint);

  models::L1Cache l1_;
  isa::Target target_;
  XcdMemory* beyond_;
  Cache tags_;
  Link inbound_, outbound_;
  boost::circular_buffer<InFlight> in_flight_;
  double in_flight_bytes_ = 0;
  double accepted_ = 0;
  std::uint64_t next_unknown_line_;
  std::vector<Line> lines_;  ///< room for those of one request
  std::vector<ByteMask> masks_;
};

}  // namespace wavesim::sim
