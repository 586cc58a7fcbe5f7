#pragma once

#include <boost/circular_buffer.hpp>
#include <cstdint>
#include <span>
#include <vector>

#include "models/chip.h"
#include "sim/cu/memory_port.h"
#include "sim/memory/access.h"
#include "sim/memory/cache.h"
#include "sim/memory/link.h"

namespace wavesim::sim {

/// What one instruction sends past the L1.
struct L2Request {
  std::uint32_t instruction = 0;
  CachePolicy policy;
  double cycle = 0;
  double touched_bytes = 0;  ///< whole lines of a load, L1 hits included; the data of a store
  double bytes = 0;          ///< on the way to the L2: the lines that a load missed, or a store's sectors
  std::span<const Line> lines;
};

/// The L2 and all behind it. Both calls return the cycle of the answer, without the L1's own latency.
class BeyondL1 {
 public:
  virtual ~BeyondL1() = default;

  /// This is also called for a load that hits the L1 throughout, and so has no lines.
  virtual double read(const L2Request& request) = 0;
  virtual double write(const L2Request& request) = 0;
};

/// A compute unit's L1: it answers in order, writes through, and stalls once misses have taken its room.
class L1Port final : public MemoryPort {
 public:
  /// `unit` tells this port's stand-ins for unknown addresses from those of the others.
  L1Port(const models::L1Cache& l1, isa::Target target, BeyondL1& beyond, int unit);

  MemoryReply access(const MemoryRequest& request) override;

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
  BeyondL1* beyond_;
  Cache tags_;
  Link inbound_, outbound_;
  boost::circular_buffer<InFlight> in_flight_;
  double in_flight_bytes_ = 0;
  double accepted_ = 0;
  std::uint64_t next_unknown_line_;
  std::vector<Line> lines_;  ///< room for those of one request
};

}  // namespace wavesim::sim
