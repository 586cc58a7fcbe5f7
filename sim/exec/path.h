#pragma once

// Chooses where a branch goes when its condition is unknown: to the chosen loop, through it a number of
// times, and out to an end that stores something. Other loops run once. The choice depends on the code and
// the trip counts alone, so the waves of a workgroup choose alike.

#include <array>
#include <compare>
#include <cstdint>
#include <mutex>
#include <span>
#include <vector>

#include "sim/exec/dispatch.h"
#include "sim/exec/executable.h"

namespace wavesim::sim {

class Path {
 public:
  Path(const Executable& executable, PathChoice choice);

  struct Choice {
    bool taken = false;
    bool decides_trip_count = false;  ///< one way stays in the branch's loop, and the other leaves it
  };

  /// `landings` are the instructions that the jump and the fall-through are sure to lead to. `iterations`
  /// counts the visits to each loop's header since the wave last entered it.
  Choice choose(int branch, std::array<int, 2> landings, std::span<const std::int64_t> iterations) const;
  int trip_count() const { return trip_count_; }

 private:
  /// The merit of the best way on from a block. Earlier members count more.
  struct Merit {
    int goal = 0;  ///< 2 if it reaches the chosen loop, 1 if a twin of it
    bool ends = false;
    int mfmas = 0;
    int accesses = 0;
    int brevity = 0;  ///< minus the instructions

    auto operator<=>(const Merit&) const = default;
  };

  struct Survey {
    std::vector<char> is_long;  ///< by loop: the chosen one, or a twin that other waves run in its place
    std::vector<Merit> to_end;  ///< by block
    std::vector<Merit> to_latch;
  };

  void survey() const;
  int wanted_iterations(int loop) const { return survey_.is_long[loop] ? trip_count_ : 1; }
  bool stays(int loop, int inside, int outside, std::int64_t iterations) const;

  const Executable& executable_;
  int goal_;
  int trip_count_;
  // Most launches never meet an unknown branch.
  mutable std::once_flag surveyed_;
  mutable Survey survey_;
};

}  // namespace wavesim::sim
