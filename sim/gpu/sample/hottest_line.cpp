#include "sim/gpu/sample/hottest_line.h"

#include <algorithm>
#include <numbers>
#include <numeric>
#include <unordered_map>

#include "sim/exec/executable.h"
#include "sim/gpu/sample/outliner.h"

namespace wavesim::sim {

namespace {

constexpr int kAtomicLineBytes = 2 * kSectorBytes;
/// A line that matters is to be seen in this many workgroups.
constexpr double kSightings = 32;
constexpr std::int64_t kOutlinedWorkgroups = 2048, kOutlinedAccesses = 1024, kPlacedSteps = 64,
                       kOutlinedEffort = 1'000'000;

using LineRequests = std::unordered_map<std::int64_t, double>;

/// Of a sweep that moves, only the first steps are placed. Returns the number of all requests.
double place_requests(const Outline& outline, const isa::Program& program, LineRequests& by_line) {
  double all = 0;
  for (const auto& [sweep, pattern] : outline.entries) {
    if (!program.instructions[sweep.instruction].has(isa::Trait::atomic) || !sweep.first.known) continue;
    double requests = 0;
    for (int at = 0; at < sweep.first.count; ++at) requests += sweep.first.requests(at) * pattern->waves;
    all += requests * static_cast<double>(sweep.count);
    if (sweep.stride == 0) requests *= static_cast<double>(sweep.count);
    for (std::int64_t step = 0; step < (sweep.stride == 0 ? 1 : std::min(sweep.count, kPlacedSteps));
         ++step) {
      const auto origin = static_cast<std::int64_t>((sweep.first.base + step * sweep.stride) / 2);
      for (const std::int64_t line : pattern->lines)
        by_line[origin + line] += requests / static_cast<double>(pattern->lines.size());
    }
  }
  return all;
}

/// Steps of this length spread evenly over the grid, and over the remainders by any small number.
std::int64_t golden_step(std::int64_t workgroups) {
  auto step = static_cast<std::int64_t>(static_cast<double>(workgroups) / std::numbers::phi);
  while (std::gcd(step, workgroups) != 1) ++step;
  return step;
}

}  // namespace

double hottest_line_share(const PreparedLaunch& launch, const models::Atomics& atomics, double least_ns) {
  const isa::Program& program = *launch.launch.program;
  const auto is_atomic = [](const isa::Instruction& instruction) {
    return instruction.unit() == isa::Unit::vmem && instruction.has(isa::Trait::atomic);
  };
  if (std::ranges::none_of(program.instructions, is_atomic)) return 0;

  struct Seen {
    double requests = 0, most_of_one = 0;
  };
  std::unordered_map<std::int64_t, Seen> lines;
  Outliner outliner(launch, kAtomicLineBytes, 1, kOutlinedAccesses);
  const auto workgroups = static_cast<double>(launch.workgroups);
  const std::int64_t step = golden_step(launch.workgroups);
  double all = 0, most_of_one = 0, outlined = 0;
  for (std::int64_t id = 0, effort = 0;
       outlined < std::min<double>(workgroups, kOutlinedWorkgroups) && effort < kOutlinedEffort;
       id = (id + step) % launch.workgroups) {
    const Outline& outline = outliner.outline(id);
    effort += outline.effort;
    LineRequests own;
    all += place_requests(outline, program, own);
    for (const auto& [line, requests] : own) {
      lines[line] = {lines[line].requests + requests, std::max(lines[line].most_of_one, requests)};
      most_of_one = std::max(most_of_one, requests);
    }
    const double share_that_matters = least_ns / (most_of_one * workgroups * atomics.line_ns);
    ++outlined;
    if (outlined * std::min(share_that_matters, 1.0) >= kSightings) break;
  }
  // A line was chosen for the workgroup that showed it, so that one says nothing of the unseen ones.
  const double unseen_for_each = (workgroups - outlined) / std::max(outlined - 1, 1.0);
  double hottest = 0;
  for (const auto& [line, seen] : lines)
    hottest = std::max(hottest, seen.requests + (seen.requests - seen.most_of_one) * unseen_for_each);
  return all > 0 ? hottest / (all * workgroups / outlined) : 0;
}

}  // namespace wavesim::sim
