#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "isa/launch.h"
#include "sim/exec/dispatch.h"

namespace wavesim::sim {

struct EquivalenceOptions {
  PathChoice path = {.trip_count = 6};
  /// Without a launch, compare all of the registers, LDS and scratch memory at the end of the one path, as
  /// suits a loop that was only reordered.
  bool whole_state = false;
  /// Zeroed buffers hold only flags, as in generated jobs. Otherwise they may hold sums, and are compared.
  bool zeroed_is_workspace = false;
  /// Wave instructions of one launch. A larger one runs a sample of its workgroups.
  std::int64_t budget = 1'500'000;
};

struct Equivalence {
  /// The first value that differs: where it is, and what each kernel left there.
  std::optional<std::string> difference;
  std::int64_t values = 0;  ///< dwords that were compared
  std::vector<std::string> assumptions;
  bool sampled = false;                ///< not every workgroup ran
  std::vector<std::string> unchecked;  ///< what the edit may have changed unseen
};

/// Runs both jobs on the same seeded inputs, with loads landing as late as their waits allow, and compares
/// what they store, bit for bit. A launch without arguments runs as one workgroup on seeded arguments and
/// registers, along the chosen path and through any other code that differs. Its results that no store shows
/// are compared too. Throws InputError if the old job cannot run.
Equivalence check_equivalence(const isa::Job& old_job, const isa::Job& new_job,
                              const EquivalenceOptions& options = {});

}  // namespace wavesim::sim
