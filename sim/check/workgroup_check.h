#pragma once

// Shows each instruction and access of one running workgroup to the checks that need it.

#include <optional>
#include <vector>

#include "sim/check/bounds.h"
#include "sim/check/global_order.h"
#include "sim/check/lds_order.h"
#include "sim/check/unwritten_use.h"
#include "sim/check/wrapped_offsets.h"

namespace wavesim::sim {

/// What became of an instruction's accesses, over all runs of a launch.
struct Fate {
  bool reached = false;
  bool unknown_lds = false, unknown_global = false;  ///< Some address in that space was unknown.
  bool unknown_scratch = false;
  bool unknown_lanes = false;  ///< The lanes of some LDS access were unknown.
  bool takes_ticket = false;   ///< It is an atomic in a buffer, and the wave goes by what it returns.
  bool unknown_flag = false;   ///< It read a flag whose value was unknown.
};

/// What runs have seen that is not yet a finding.
struct Sightings {
  explicit Sightings(std::size_t instructions) : fates(instructions) {
    unwritten.tested.resize(instructions);
  }

  std::vector<Fate> fates;
  LdsConflicts conflicts;
  UnwrittenUses unwritten;
  bool left_lds = false;  ///< An access lay outside the LDS.
};

/// The buffers of a job, and what outlives a workgroup in them.
struct JobState {
  explicit JobState(const isa::Job& job);

  FindingLog log;
  BoundsCheck bounds;
  std::optional<GlobalOrder> order;  ///< of the launch that runs
  JobMemory data;                    ///< A buffer is forgotten once it is stored to.
  JobMemory flags;
  bool saw_every_store = true;
};

class WorkgroupCheck final : public Observer {
 public:
  /// Without `job`, global memory is left alone. That suits a guess, which decides branches and lanes but no
  /// address.
  WorkgroupCheck(const isa::Launch& launch, const CodeFacts& code, const RunRecipe& run, Sightings& seen,
                 JobState* job, bool follows_unwritten);

  void issue(const Wave& wave, int instruction) override;
  void access(const Wave& wave, const Step& step, const Accesses& accesses) override;
  void wait(const Wave& wave, isa::WaitCounts counts) override;
  void barrier() override;

 private:
  /// Returns whether its LDS addresses can be used.
  bool local_access(const Wave& wave, const Step& step, const Accesses& accesses);
  /// Returns the buffer that it is known to reach, if any.
  const isa::Buffer* global_access(const Wave& wave, const Step& step, const Access& access,
                                   std::uint32_t number);

  const CodeFacts& code_;
  Sightings& seen_;
  JobState* job_;
  LdsOrder lds_order_;
  std::optional<UnwrittenUse> unwritten_;
  std::optional<WrappedOffsets> offsets_;
  std::optional<GroupKnowledge> knowledge_;  ///< It is dropped once a flag of unknown value is read.
};

}  // namespace wavesim::sim
