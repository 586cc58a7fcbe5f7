#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "scheduler/policies/policies.h"

namespace wavesim::scheduler {

/// Times orders, in cycles for each iteration of the loop. Its functions are called from many threads at
/// once.
class CostModel {
 public:
  virtual ~CostModel() = default;

  /// A quick time, which is good enough to tell which orders deserve a full score.
  virtual double estimate(const Order& order) const = 0;
  virtual double score(const Order& order) const = 0;
  /// Returns, for each step, the cycles for which it leaves the matrix core idle.
  virtual std::vector<double> blame(const Order& order) const = 0;
};

struct SearchBudget {
  std::int64_t seed = 1;
  std::int64_t evaluations = 0;
  /// If this is set, it is called between rounds with the evaluations so far and the best score.
  std::function<void(std::int64_t, double)> progress;
};

struct SearchResult {
  /// The best order, and then some that led earlier, for a more exact timing to choose from.
  std::vector<Order> finalists;
  std::int64_t evaluations = 0;
};

/// Improves on the best of `starts` and of many variants of the policies, by local moves. The result depends
/// on the seed and the budget, and not on the number of threads.
SearchResult search(const PolicyInput& input, std::vector<Order> starts, const CostModel& cost_model,
                    const SearchBudget& budget);

}  // namespace wavesim::scheduler
