#include "scheduler/policies/sub_iterations.h"

#include <algorithm>
#include <ranges>

namespace wavesim::scheduler {

SubIterations::SubIterations(const Graph& graph) : starts_{0} {
  const std::span<const int> mfmas = graph.of(Role::mfma);
  const int total = static_cast<int>(mfmas.size());
  no_use_ = std::max(2 * total - 1, 0);
  first_use_.assign(graph.vertices(), no_use_);
  for (int i = 0; i < total; ++i) {
    first_use_[mfmas[i]] = i;
    if (i > 0 && graph.operation(mfmas[i]).sub_iteration != graph.operation(mfmas[i - 1]).sub_iteration) {
      starts_.push_back(i);
    }
  }
  starts_.push_back(total);

  // The second round follows the values that cross into the next pass.
  for (int round = 0; round < 2; ++round) {
    for (const int vertex : graph.sequence() | std::views::reverse) {
      if (graph.is(vertex, Role::mfma)) continue;
      for (const Edge& edge : graph.successors(vertex)) {
        if (edge.kind != Edge::Kind::value) continue;
        first_use_[vertex] = std::min(first_use_[vertex], first_use_[edge.to] + edge.distance * total);
      }
    }
  }

  std::vector<int> reads(graph.of(Role::lds_read).begin(), graph.of(Role::lds_read).end());
  std::ranges::stable_sort(reads, {}, [&](int read) { return first_use(read); });
  if (!reads.empty() && total > 0) lead_ = std::max(containing(first_use(reads.back())) - count() + 1, 0);
  reads_.resize(count());
  for (const int read : reads)
    reads_[std::clamp(containing(first_use(read)) - lead_, 0, count() - 1)].push_back(read);
}

int SubIterations::containing(int mfma) const {
  if (mfma >= mfmas() && mfmas() > 0) return count() + containing(mfma - mfmas());
  return static_cast<int>(std::ranges::upper_bound(starts_, mfma) - starts_.begin()) - 1;
}

}  // namespace wavesim::scheduler
