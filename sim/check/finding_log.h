#pragma once

#include <algorithm>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "sim/check/finding.h"

namespace wavesim::sim {

/// Collects a verdict from runs that meet the same fault many times.
class FindingLog {
 public:
  void begin_launch(int launch) { launch_ = launch; }
  int launch() const { return launch_; }

  /// Whether the instruction has had its finding of this kind.
  bool has(Finding::Kind kind, int instruction) const { return seen_.contains({launch_, kind, instruction}); }

  /// One fault often pairs many instructions, so a pair is left out once either has been named.
  void add(Finding::Kind kind, std::vector<int> instructions, std::string message) {
    const bool named =
        std::ranges::any_of(instructions, [&](int instruction) { return has(kind, instruction); });
    for (const int instruction : instructions) seen_.insert({launch_, kind, instruction});
    if (!named) verdict_.findings.push_back({kind, launch_, std::move(instructions), std::move(message)});
  }

  void leave_unchecked(const std::string& what) {
    if (std::ranges::count(verdict_.unchecked, what) == 0) verdict_.unchecked.push_back(what);
  }

  void miss_lds() { verdict_.misses_lds = true; }

  const Verdict& verdict() const { return verdict_; }

 private:
  Verdict verdict_;
  std::set<std::tuple<int, Finding::Kind, int>> seen_;
  int launch_ = 0;
};

}  // namespace wavesim::sim
