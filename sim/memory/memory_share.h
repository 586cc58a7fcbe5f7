#pragma once

#include <optional>
#include <span>
#include <vector>

#include "models/chip.h"
#include "sim/memory/l1_port.h"
#include "sim/memory/outer_path.h"
#include "sim/memory/traffic.h"

namespace wavesim::sim {

/// How far one instruction's accesses reach, on average over the workgroups that run it.
struct Reach {
  /// The bytes of one access that its workgroup has not just read, and how many of those miss each cache.
  double new_bytes = 0, fabric_bytes = 0, hbm_bytes = 0;
  /// The shares of its loads that wait for the fabric and for the HBM. Workgroups that want a line at about
  /// the same time all wait for it, though it travels once.
  double far = 0, farthest = 0;
};

/// One compute unit's share of the memory system, when the others do as it does.
class MemoryShare final : public BeyondL1 {
 public:
  /// How many compute units, each as busy as this one, divide an L2 and the whole chip among them.
  struct Sharers {
    double of_l2 = 1, of_chip = 1;
    double later_rounds = 0;  ///< the rounds of workgroups that each runs after its first
  };

  /// `reach` is by instruction, and must outlive this.
  MemoryShare(const models::Chip& chip, int xcds, double clock_mhz, Warm warm, Sharers sharers,
              std::span<const Reach> reach);

  double read(const L2Request& request) override;
  double write(const L2Request& request) override;

  /// When every write-back has left.
  double drained() const { return outer_.drained(); }
  /// What one execution of each instruction moved on average, times `executions` of it.
  Traffic traffic(std::span<const double> executions) const;

 private:
  struct Tally {
    Traffic traffic;
    double reads = 0, writes = 0;
  };

  double advance(double cycle);
  Tally& tally_of(std::uint32_t instruction);

  const models::Chip* chip_;
  Warm warm_;
  std::span<const Reach> reach_;
  double drift_cycles_;
  std::optional<double> first_request_;
  Link l2_;
  OuterPath outer_;
  std::vector<std::int32_t> tally_index_;  ///< by instruction; -1 until it has run
  std::vector<Tally> tallies_;
};

}  // namespace wavesim::sim
