#include "sim/exec/fast_forward/streamed_trips.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "sim/exec/executable.h"

namespace wavesim::sim {
namespace {

/// Trip counts multiply in a nest, so it gives its budget to the inner loops first. Each loop around them
/// streams at least its first trip and its last, which doubles their instructions.
void fit_budget(const Executable& executable, const DispatchOptions& options,
                std::vector<StreamedTrips>& plan) {
  const isa::ControlFlow& flow = executable.flow;
  std::vector<int> depth(flow.loops.size()), deepest_first(flow.loops.size());
  std::vector<double> trip_instructions;
  for (std::size_t index = 0; index < flow.loops.size(); ++index) {
    for (int outer = flow.loops[index].parent; outer >= 0; outer = flow.loops[outer].parent) ++depth[index];
    trip_instructions.push_back(flow.loops[index].instructions);
  }
  std::iota(deepest_first.begin(), deepest_first.end(), 0);
  std::ranges::stable_sort(deepest_first, std::greater(), [&](int index) { return depth[index]; });

  const int chosen = options.path.loop >= 0 ? options.path.loop : flow.main_loop;
  for (const int index : deepest_first) {
    StreamedTrips& trips = plan[index];
    const double affordable = std::ldexp(static_cast<double>(options.streamed_instructions), -depth[index]) /
                              trip_instructions[index];
    const double least = index == chosen || !executable.loops[index].has_loop ? options.path.iterations : 1;
    trips.first = static_cast<int>(std::min<double>(std::max(affordable - trips.last, least), trips.first));
    if (trips.first == 1 && affordable < 1 + trips.last) trips.last = 1;
    if (const int outer = flow.loops[index].parent; outer >= 0)
      trip_instructions[outer] += (trips.first + trips.last) * trip_instructions[index];
  }
}

}  // namespace

std::vector<StreamedTrips> plan_streamed_trips(const Executable& executable, const DispatchOptions& options) {
  std::vector<StreamedTrips> plan;
  for (const LoopFacts& loop : executable.loops)
    plan.push_back({loop.has_loop ? options.streamed_outer_trips : options.streamed_trips});
  if (options.streamed_instructions > 0) fit_budget(executable, options, plan);
  return plan;
}

}  // namespace wavesim::sim
