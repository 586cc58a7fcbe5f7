#include "sim/check/polling.h"

#include <algorithm>

#include "models/occupancy.h"
#include "sim/exec/endless_loop.h"
#include "sim/exec/group_run.h"
#include "sim/exec/state/job_memory.h"

namespace wavesim::sim {
namespace {

/// Wave instructions of the workgroups that end.
constexpr std::int64_t kBudget = 200'000;

}  // namespace

std::int64_t places_for(const isa::Launch& launch, const models::Device& device) {
  const models::Demand demand = models::demand_of(*launch.program, launch.waves(), launch.lds_bytes);
  return std::max(models::occupancy(device, demand).workgroups * device.resources().compute_units, 1);
}

std::optional<std::uint64_t> stalling_flag(const isa::Launch& launch, std::span<const isa::Buffer> buffers,
                                           const models::Device& device) {
  const auto executable = std::make_shared<const Executable>(launch.program, Purpose::ordering);
  const auto polls = [](const auto& loop) { return loop.has_flag; };
  if (std::ranges::none_of(executable->loops, polls)) return std::nullopt;

  const LaunchContext context(launch, executable, {});
  JobMemory data({buffers.begin(), buffers.end()}, device.target());
  JobMemory flags(data.buffers(), device.target(), JobMemory::Filling::zeros);
  const std::int64_t count = isa::volume(launch.grid);
  std::int64_t started = 0, budget = kBudget;
  const auto next = [&]() -> std::unique_ptr<GroupRun> {
    if (started == count || budget < 0) return nullptr;
    return std::make_unique<GroupRun>(context, started++, flags, NumericOptions{}, nullptr, &data);
  };
  try {
    const std::optional<Spin> spin = run_workgroups(
        next, [&](const GroupRun& run) { budget -= run.executed(); }, places_for(launch, device));
    if (!spin || (started < count && !spin->chip_full)) return std::nullopt;
    return spin->poll.address;
  } catch (const EndlessLoop&) {
    return std::nullopt;  // A simulation allows a wave more instructions, and reports this itself.
  }
}

}  // namespace wavesim::sim
