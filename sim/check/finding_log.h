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

  /// Whether the instruction has had its finding, or its note, of this cause's kind.
  bool has(FindingCause cause, int instruction) const { return seen_.contains(key(cause, instruction)); }

  /// One fault often pairs many instructions, so a pair is left out once both have been named.
  void add(FindingCause cause, std::vector<int> instructions, std::string message) {
    const bool named = !instructions.empty() && std::ranges::all_of(instructions, [&](int instruction) {
      return has(cause, instruction);
    });
    for (const int instruction : instructions) seen_.insert(key(cause, instruction));
    if (!named) verdict_.add({cause, launch_, std::move(instructions), std::move(message)});
  }

  void leave_unchecked(const std::string& what) {
    if (std::ranges::count(verdict_.unchecked, what) == 0) verdict_.unchecked.push_back(what);
  }

  void miss_lds() { verdict_.misses_lds = true; }

  void miss_flags() { verdict_.misses_flags = true; }

  const Verdict& verdict() const { return verdict_; }

 private:
  using Key = std::tuple<int, Finding::Kind, bool, int>;

  Key key(FindingCause cause, int instruction) const {
    return {launch_, facts_of(cause).kind, is_note(cause), instruction};
  }

  Verdict verdict_;
  std::set<Key> seen_;
  int launch_ = 0;
};

}  // namespace wavesim::sim
