#pragma once

#include <span>
#include <vector>

#include "models/conditions.h"
#include "sim/gpu/sample/census.h"
#include "sim/memory/memory_system.h"

namespace wavesim::sim {

/// A launch of a job, and the XCD that stands for all in it.
struct FedLaunch {
  const PreparedLaunch* launch = nullptr;
  const Census* census = nullptr;
  int xcd = 0;
};

/// How far each instruction of each launch reaches. The addresses of the workgroups that run together are fed to
/// a sample of the sets of an L2, and of the Infinity Cache, until those have turned over.
std::vector<std::vector<Reach>> find_reach(std::span<const FedLaunch> launches, const models::Device& device,
                                           const models::Conditions& conditions);

}  // namespace wavesim::sim
