#include "sim/gpu/sample/hottest_line.h"

#include <algorithm>
#include <numbers>
#include <numeric>
#include <queue>
#include <unordered_map>

#include "sim/exec/executable.h"
#include "sim/gpu/sample/outliner.h"
#include "sim/memory/atomic_lines.h"

namespace wavesim::sim {

namespace {

/// A line that matters is to be seen in this many workgroups.
constexpr double kSightings = 32;
constexpr std::int64_t kOutlinedWorkgroups = 2048, kOutlinedAccesses = 1024, kPlacedSteps = 64,
                       kOutlinedEffort = 1'000'000, kQueuedEffort = 200'000;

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
      const auto origin =
          static_cast<std::int64_t>(AtomicLines::line_of(sweep.first.base + step * sweep.stride));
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

/// Workgroups that run together may share a line that no others do. Here those of the grid's start do nothing
/// but wait for their turns, and the result is how many turns that takes for each request. Each XCD has its
/// own dispatcher, and one that comes to a line alone runs ahead.
double passing_share(const PreparedLaunch& launch, const models::Resources& resources, Outliner& outliner) {
  using Place = std::pair<double, int>;  // when it is free, and its XCD
  std::priority_queue<Place, std::vector<Place>, std::greater<>> places;
  for (int place = 0; place < resources.compute_units * launch.occupancy.workgroups; ++place)
    places.emplace(static_cast<double>(place) / resources.compute_units, place % resources.xcds);
  std::vector<std::int64_t> started(resources.xcds);
  AtomicLines lines(1);
  double all = 0;
  for (std::int64_t effort = 0; !places.empty() && effort < kQueuedEffort;) {
    const auto [begin, xcd] = places.top();
    places.pop();
    const std::int64_t id = xcd + started[xcd]++ * resources.xcds;
    if (id >= launch.workgroups) continue;
    const Outline& outline = outliner.outline(id);
    effort += outline.effort;
    LineRequests own;
    all += place_requests(outline, *launch.launch.program, own);
    double end = begin;
    for (const auto& [line, requests] : own)
      end = std::max(end, lines.add({AtomicLines::queue_of(line), requests}, begin));
    places.emplace(end + 1, xcd);
  }
  return all > 0 ? lines.drained() / all : 0;
}

}  // namespace

double hottest_line_share(const PreparedLaunch& launch, const models::Device& device, double least_ns) {
  const isa::Program& program = *launch.launch.program;
  struct Seen {
    double requests = 0, most_of_one = 0;
  };
  std::unordered_map<std::int64_t, Seen> lines;
  Outliner outliner(launch, AtomicLines::kLineBytes, 1, kOutlinedAccesses);
  const auto workgroups = static_cast<double>(launch.workgroups);
  const std::int64_t step = golden_step(launch.workgroups);
  double all = 0, most_of_one = 0, outlined = 0, share_that_matters = 1;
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
    share_that_matters = least_ns / (most_of_one * workgroups * device.chip().atomics.line_ns);
    ++outlined;
    if (outlined * std::min(share_that_matters, 1.0) >= kSightings) break;
  }
  // A line was chosen for the workgroup that showed it, so that one says nothing of the unseen ones.
  const double unseen_for_each = (workgroups - outlined) / std::max(outlined - 1, 1.0);
  double hottest = 0;
  for (const auto& [line, seen] : lines)
    hottest = std::max(hottest, seen.requests + (seen.requests - seen.most_of_one) * unseen_for_each);
  if (all == 0) return 0;
  const double lasting = hottest / (all * workgroups / outlined);
  return share_that_matters < 1 ? std::max(lasting, passing_share(launch, device.resources(), outliner))
                                : lasting;
}

}  // namespace wavesim::sim
