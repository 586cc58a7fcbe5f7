#pragma once

#include <cstdint>
#include <vector>

#include "sim/gpu/sample/census.h"
#include "sim/memory/memory_system.h"

namespace wavesim::sim {

/// A few compute units of the XCD that ends last, and their workgroups: the first rounds, some rounds from
/// all over the middle of the grid, and the last.
struct Sample {
  struct Member {
    std::int64_t workgroup = 0;
    Crowd crowd;  ///< from the time that as many members have ended as come before this one
  };

  int xcd = 0;
  std::vector<int> units;
  int last_unit = 0;            ///< the one that is expected to end last
  std::vector<Member> members;  ///< in order of dispatch
  /// The members of the middle, and the work that was left out beside them, as in Census::Class::busy.
  std::size_t middle_begin = 0, middle_end = 0;
  double left_out = 0;
  double occupied = 1;  ///< as in LaunchTiming
};

/// Chooses as much as `budget` wave instructions allow, but never less than it takes to show the launch's
/// course.
Sample choose_sample(const PreparedLaunch& launch, const Census& census, const models::Resources& resources,
                     double budget);

}  // namespace wavesim::sim
