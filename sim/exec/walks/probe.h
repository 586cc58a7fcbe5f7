#pragma once

// Runs a few workgroups of a launch, to see which buffers they use and what they have to assume.

#include <memory>
#include <vector>

#include "sim/exec/assumptions.h"
#include "sim/exec/executable.h"
#include "sim/exec/state/job_memory.h"

namespace wavesim::sim {

struct Probe {
  Assumptions assumptions;
  BufferSet read, written, signalled;  ///< as in Steering
  std::vector<char> seen;              ///< by block: it was executed, and not only fast-forwarded

  bool branched() const { return assumptions.made(Assumption::branch) || assumptions.made(Assumption::exec); }
  /// The first instruction whose address or trip count was unknown here but not in `other`, or -1.
  int lost_beyond(const Probe& other) const;
  bool loses_more_than(const Probe& other) const { return lost_beyond(other) >= 0; }
};

class Prober {
 public:
  /// The launch must outlive this.
  explicit Prober(const isa::Launch& launch);

  Probe probe(const std::shared_ptr<const Executable>& executable, JobMemory memory) const;

  /// Looks through the grid for workgroups that come to these blocks, which later probes then run too.
  /// Returns whether there are any.
  bool seek(std::vector<int> blocks, const std::shared_ptr<const Executable>& executable, JobMemory memory);
  /// Whether the probe has missed a block that some workgroup comes to.
  bool misses_any(const Probe& probe) const;

 private:
  struct Subject {
    std::int64_t workgroup = 0;
    std::vector<int> sought;  ///< blocks
  };

  const isa::Launch& launch_;
  std::vector<Subject> subjects_;
};

}  // namespace wavesim::sim
