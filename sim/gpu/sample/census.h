#pragma once

#include <cstdint>
#include <vector>

#include "sim/exec/walks/path_walker.h"
#include "sim/gpu/prepared_job.h"

namespace wavesim::sim {

/// The path of every workgroup of a launch. Workgroups whose waves run the same instructions form a class.
class Census {
 public:
  struct Class : GroupWork {
    std::int64_t example = 0;
    double members = 0;
    double busy = 0;  ///< roughly, the cycles for which one of them fills a compute unit
  };

  /// Throws InputError if a wave does not end.
  explicit Census(const PreparedLaunch& launch);

  const Class& of(std::int64_t workgroup) const { return classes[class_of_[place_of(workgroup)]]; }

  std::vector<Class> classes;
  std::vector<double> visits;  ///< by block, of all waves
  double instructions = 0, accesses = 0, busy = 0;
  bool waits = false, chained = false;  ///< for flags; see Signals
  /// Whether all workgroups take about as long, or there are so many that no single one matters.
  bool even = false;
  /// Whether a few workgroups outlast many others, so that chance decides which of them share a compute unit.
  bool irregular = false;
  /// Whether waves of a workgroup differ so much that chance decides which of them share a SIMD.
  bool varies_by_simd = false;

 private:
  std::int64_t place_of(std::int64_t workgroup) const;
  std::int64_t workgroup_at(std::int64_t place) const;
  void walk(const PreparedLaunch& launch);
  void count_visits(const PreparedLaunch& launch);

  isa::Dim3 grid_;
  isa::Dim3 varying_;    ///< the grid, without the axes on which no branch depends
  std::int64_t walked_;  ///< all of `varying_`, or one of each of so many equal stretches of it
  std::vector<std::uint32_t> class_of_;
};

}  // namespace wavesim::sim
