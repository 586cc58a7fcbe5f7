#pragma once

#include <cstdint>
#include <vector>

#include "sim/exec/walks/path_walker.h"
#include "sim/gpu/prepared_job.h"
#include "support/integers.h"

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
  Census(const PreparedLaunch& launch, const models::Resources& resources);

  /// If only a sample of the grid was followed, this is the class of a workgroup nearby.
  const Class& of(std::int64_t workgroup) const;
  /// As in Class, or then the mean of the busiest XCD.
  double busy_of(std::int64_t workgroup) const {
    return walked_ == grid_.places() ? of(workgroup).busy : mean_busy_ * xcd_load;
  }

  std::vector<Class> classes;
  std::vector<double> visits;  ///< by block, of all waves
  double instructions = 0, accesses = 0, busy = 0;
  bool waits = false, chained = false;  ///< for flags; see Signals
  /// Whether all workgroups take about as long, or there are so many that no single one matters.
  bool even = false;
  /// If they are even: the XCD that has most to do, and its work over the mean.
  int busiest_xcd = 0;
  double xcd_load = 1;
  /// Whether a few workgroups outlast many others, so that chance decides which of them share a compute unit.
  bool irregular = false;
  /// Whether waves of a workgroup differ so much that chance decides which of them share a SIMD.
  bool varies_by_simd = false;

 private:
  std::int64_t stretch() const { return ceil_div(grid_.places(), walked_); }
  std::int64_t workgroup_at(std::int64_t place) const;
  void walk(const PreparedLaunch& launch);
  void find_busiest_xcd(std::int64_t workgroups, int xcds);
  void count_visits(const PreparedLaunch& launch);

  VaryingGrid grid_;
  std::int64_t walked_;  ///< all of its places, or one of each of so many equal stretches of the whole grid
  double mean_busy_ = 0;
  std::vector<std::uint32_t> class_of_;
};

}  // namespace wavesim::sim
