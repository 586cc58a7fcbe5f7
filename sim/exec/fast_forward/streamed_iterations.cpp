#include "sim/exec/fast_forward/streamed_iterations.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "sim/exec/executable.h"

namespace wavesim::sim {
namespace {

/// Trip counts multiply in a nest, so it gives its budget to the inner loops first. Each loop around them
/// streams at least its first iteration and its last, which doubles their instructions.
void fit_budget(const Executable& executable, const DispatchOptions& options,
                std::vector<StreamedIterations>& plan) {
  const isa::ControlFlow& flow = executable.flow;
  std::vector<int> depth(flow.loops.size()), deepest_first(flow.loops.size());
  std::vector<double> iteration_instructions;
  for (std::size_t index = 0; index < flow.loops.size(); ++index) {
    for (int outer = flow.loops[index].parent; outer >= 0; outer = flow.loops[outer].parent) ++depth[index];
    iteration_instructions.push_back(flow.loops[index].instructions);
  }
  std::iota(deepest_first.begin(), deepest_first.end(), 0);
  std::ranges::stable_sort(deepest_first, std::greater(), [&](int index) { return depth[index]; });

  const int chosen = options.path.loop >= 0 ? options.path.loop : flow.main_loop;
  for (const int index : deepest_first) {
    StreamedIterations& iterations = plan[index];
    const double affordable = std::ldexp(static_cast<double>(options.streamed_instructions), -depth[index]) /
                              iteration_instructions[index];
    const double least = index == chosen || !executable.loops[index].has_loop ? options.path.trip_count : 1;
    iterations.first =
        static_cast<int>(std::min<double>(std::max(affordable - iterations.last, least), iterations.first));
    if (iterations.first == 1 && affordable < 1 + iterations.last) iterations.last = 1;
    if (const int outer = flow.loops[index].parent; outer >= 0)
      iteration_instructions[outer] += (iterations.first + iterations.last) * iteration_instructions[index];
  }
}

}  // namespace

std::vector<StreamedIterations> plan_streamed_iterations(const Executable& executable,
                                                         const DispatchOptions& options) {
  std::vector<StreamedIterations> plan;
  for (const LoopFacts& loop : executable.loops)
    plan.push_back({loop.has_loop ? options.streamed_outer_iterations : options.streamed_iterations});
  if (options.streamed_instructions > 0) fit_budget(executable, options, plan);
  return plan;
}

}  // namespace wavesim::sim
