#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "sim/check/cause.h"
#include "sim/exec/state/wave.h"

namespace wavesim::sim {

/// What it takes to run a workgroup again.
struct RunRecipe {
  std::int64_t workgroup = 0;
  int loop = -1;  ///< as in PathChoice
  std::optional<Guess> guess;

  bool operator==(const RunRecipe&) const = default;
};

/// Two LDS accesses that nothing orders.
struct LdsConflict {
  int first = 0, second = 0;  ///< instructions
  FindingCause cause{};
  /// It is harmless if two writes store the same, and the run did not compute what they store.
  bool depends_on_values = false;
  std::string message;
  std::vector<RunRecipe> runs;  ///< the first and the last that met it
};

/// The conflicts of all runs of a launch, each once, in the order in which they were met.
class LdsConflicts {
 public:
  /// `describe` gives the message, and is called only for a new conflict. Returns its place in `all`.
  std::size_t add(LdsConflict conflict, const auto& describe) {
    const auto [place, is_new] = places_.try_emplace(
        {conflict.first, conflict.second, conflict.cause, conflict.depends_on_values}, all_.size());
    if (!is_note(conflict.cause) && !conflict.depends_on_values) at_fault_.insert(conflict.second);
    if (is_new) {
      conflict.message = describe();
      all_.push_back(std::move(conflict));
    } else if (std::vector<RunRecipe>& runs = all_[place->second].runs;
               runs.front() != conflict.runs.back()) {
      runs = {runs.front(), conflict.runs.back()};
    }
    return place->second;
  }

  void add(const LdsConflicts& others) {
    for (const LdsConflict& other : others.all_) add(other, [&] { return other.message; });
  }

  /// Whether the instruction is the second of a conflict that is sure to be a finding.
  bool is_at_fault(int instruction) const { return at_fault_.contains(instruction); }
  const std::vector<LdsConflict>& all() const { return all_; }

 private:
  std::vector<LdsConflict> all_;
  std::map<std::tuple<int, int, FindingCause, bool>, std::size_t> places_;
  std::set<int> at_fault_;
};

}  // namespace wavesim::sim
