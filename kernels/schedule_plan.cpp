#include "kernels/schedule_plan.h"

#include <fmt/core.h>

#include <algorithm>

#include "scheduler/schedule.h"

namespace wavesim::kernels {

std::vector<std::size_t> mfma_kernels(const Plan& plan) {
  std::vector<std::size_t> indices;
  for (std::size_t i = 0; i < plan.kernels.size(); ++i) {
    const auto& loop = plan.kernels[i].source.loop;
    if (loop && std::ranges::count(loop->operations, scheduler::Role::mfma, &scheduler::Operation::role) != 0)
      indices.push_back(i);
  }
  return indices;
}

ScheduledPlan schedule_plan(const Plan& plan, const models::Device& device,
                            const scheduler::Options& options) {
  const std::vector<std::size_t> loops = mfma_kernels(plan);
  ScheduledPlan result{.main = loops.empty() ? 0 : loops.front(), .pinned = options};
  for (std::size_t i = 0; i < plan.kernels.size(); ++i) {
    const scheduler::Source& source = plan.kernels[i].source;
    bool applies = i == result.main || (options.order.empty() && std::ranges::count(loops, i) != 0);
    // A backend's inner GEMMs have tiles that the user did not choose, and may have too few waves.
    if (applies && loops.size() != 1 && options.policy == scheduler::Policy::pingpong &&
        !scheduler::can_stagger(source)) {
      result.warnings.push_back(
          fmt::format("{} has too few waves for pingpong, so it takes the default policy", source.name));
      applies = false;
    }
    scheduler::Scheduled scheduled =
        scheduler::schedule(source, device, applies ? options : scheduler::Options{});
    if (i == result.main && loops.size() == 1) result.pinned = std::move(scheduled.pinned);
    result.warnings.insert(result.warnings.end(), scheduled.warnings.begin(), scheduled.warnings.end());
    result.programs.push_back(std::make_shared<const isa::Program>(std::move(scheduled.program)));
  }
  return result;
}

}  // namespace wavesim::kernels
