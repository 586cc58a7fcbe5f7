#pragma once

// Tells which unordered writes store the same, by running their workgroups again with every value computed,
// on seeded data.

#include <list>
#include <vector>

#include "sim/check/workgroup_check.h"

namespace wavesim::sim {

class EqualWrites {
 public:
  EqualWrites(const isa::Launch& launch, const std::vector<isa::Buffer>& buffers, const CodeFacts& code,
              int trip_count)
      : launch_(launch), buffers_(buffers), code_(code), trip_count_(trip_count) {}

  /// Whether some run shows the two accesses to agree, and none shows otherwise.
  bool agree(const LdsConflict& conflict);
  /// Whether the two workgroups, or the waves of one in either order, agree wherever both store to the
  /// buffer.
  bool agree(const Overwrite& overwrite);

 private:
  struct Run {
    RunRecipe recipe;
    bool reversed;
    Sightings seen;
    SparseMemory global;
  };

  /// Null once too many have run.
  const Run* run(const RunRecipe& recipe, bool reversed = false);

  const isa::Launch& launch_;
  const std::vector<isa::Buffer>& buffers_;
  const CodeFacts& code_;
  int trip_count_;
  std::shared_ptr<const Executable> executable_;
  std::list<Run> runs_;
};

}  // namespace wavesim::sim
