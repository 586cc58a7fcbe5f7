#pragma once

#include <memory>
#include <string>
#include <vector>

#include "kernels/plan.h"
#include "models/device.h"
#include "scheduler/options.h"

namespace wavesim::kernels {

/// The kernels that a config's `schedule` is about, by index: those whose loop has MFMAs.
std::vector<std::size_t> mfma_kernels(const Plan& plan);

struct ScheduledPlan {
  std::vector<std::shared_ptr<const isa::Program>> programs;  ///< one for each of the plan's kernels
  /// The kernel whose loop an explicit order names: the first with MFMAs, or else the first.
  std::size_t main = 0;
  scheduler::Options pinned;  ///< options that give the same programs: an order, if one loop has MFMAs
  std::vector<std::string> warnings;
};

/// Applies an order to the main kernel, or a policy to every loop with MFMAs; the other kernels get the
/// default. Throws InputError as scheduler::schedule does, which serves no Policy::search.
ScheduledPlan schedule_plan(const Plan& plan, const models::Device& device,
                            const scheduler::Options& options);

}  // namespace wavesim::kernels
