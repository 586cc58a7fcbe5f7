#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "models/chip.h"
#include "sim/memory/access.h"
#include "sim/memory/cache.h"
#include "sim/memory/link.h"
#include "sim/memory/memory_port.h"
#include "sim/memory/memory_system.h"
#include "sim/memory/miss_room.h"
#include "sim/memory/tlb.h"

namespace wavesim::sim {

/// A compute unit's caches. The vector L1 answers in order, writes through, and stalls once misses have taken
/// its room.
class L1Port final : public MemoryPort {
 public:
  /// `unit` tells this port's stand-ins for unknown addresses from those of the others.
  L1Port(const models::Chip& chip, isa::Target target, XcdMemory& beyond, int unit);

  MemoryReply access(const MemoryRequest& request) override;
  Cycle scalar_delay(const MemoryRequest& request) override;
  /// When it would start on a request that came at `cycle`.
  double accepts_at(Cycle cycle) const { return std::max(static_cast<double>(cycle), accepted_); }

 private:
  void find_lines(const MemoryRequest& request, L2Request& onward);
  double load(L2Request& request, double translation);
  double store(L2Request& request, const MemoryRequest& asked, double translation);
  double fence(const isa::Instruction& instruction, double cycle);
  double arguments_ready(const isa::Instruction& instruction, double cycle);

  models::L1Cache l1_;
  isa::Target target_;
  XcdMemory* beyond_;
  Cache tags_;
  Tlb tlb_;
  Link inbound_, outbound_;
  MissRoom room_;
  double accepted_ = 0;
  std::uint64_t next_unknown_line_;
  std::vector<Line> lines_;  ///< room for those of one request
  std::vector<ByteMask> masks_;

  Cache scalar_tags_;                      ///< of sectors
  std::vector<double> scalar_filled_at_;   ///< by slot
  std::array<double, 16> arguments_at_{};  ///< by sector; zero until it is asked for
};

}  // namespace wavesim::sim
