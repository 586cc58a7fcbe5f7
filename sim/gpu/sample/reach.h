#pragma once

#include <span>
#include <vector>

#include "models/conditions.h"
#include "sim/gpu/sample/window.h"
#include "sim/memory/memory_system.h"

namespace wavesim::sim {

struct LaunchReach {
  std::vector<Reach> by_instruction;
  Traffic traffic;  ///< of the whole launch, as if no L1 ever hit
  /// The bytes from the HBM that a longer window might find in the Infinity Cache.
  double doubtful_bytes = 0;
};

/// Finds how far each instruction of each launch of a job reaches. The addresses of the workgroups that run
/// together go through a sample of the sets of an L2, and of the Infinity Cache.
class ReachFinder {
 public:
  /// The launches and the device must outlive this.
  ReachFinder(std::span<const FedLaunch> launches, const models::Device& device,
              const models::Conditions& conditions);

  /// The Infinity Cache takes long to turn over, so at first it has only a quick look. This gives a launch
  /// more.
  void feed_further(std::size_t launch);

  /// By launch, for caches of `scale` times their true sizes.
  std::vector<LaunchReach> find(double scale = 1) const;

 private:
  struct FedCache {
    WatchedCache cache;
    std::vector<Window> windows;  ///< by launch
    std::vector<Window> ends;     ///< of the launches that another follows
  };

  void measure(const FedCache& fed, double scale, std::vector<LaunchReach>& reach) const;
  double buffer_bytes() const;
  bool stays_in_mall() const;

  std::span<const FedLaunch> launches_;
  const models::Device& device_;
  bool hot_;
  std::vector<FedCache> caches_;  ///< the L2, and the Infinity Cache unless it holds everything
};

}  // namespace wavesim::sim
