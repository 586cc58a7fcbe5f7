#pragma once

// Finds out what the contents of buffers decide in a launch, by running a few workgroups with and without
// them.

#include <memory>

#include "sim/exec/executable.h"
#include "sim/exec/state/job_memory.h"

namespace wavesim::sim {

struct Steering {
  /// It follows every store if the launch passes indices or counts through buffers or wide LDS accesses.
  std::shared_ptr<const Executable> executable;
  BufferSet read;  ///< by loads that an address or a branch may depend on
  /// By plain stores, and by atomics and stores to flags. They are filled only if `read` is, or on request.
  BufferSet written, signalled;
  /// These have unknown contents. An address or a trip count depends on the first, and only other branches
  /// on the second.
  BufferSet missing, guarding;
  int instruction = 0;  ///< the first whose address or trip count is missing
};

/// Whether the contents of buffers can decide anything in a program.
inline bool may_be_steered(const Executable& narrow) {
  return narrow.influence.reads_buffers || narrow.reads_wide_lds;
}

/// `narrow` is the launch's program, as `prepare` gives it.
Steering find_steering(const isa::Launch& launch, std::shared_ptr<const Executable> narrow,
                       const JobMemory& memory, bool wants_written);

/// The buffers to which the launch's arguments point. It can reach no others.
BufferSet buffers_passed(const isa::Launch& launch, std::span<const isa::Buffer> buffers);

/// The names of the buffers, as in "'a', 'b' and 'c'".
std::string buffer_names(std::span<const isa::Buffer> buffers, BufferSet which);

}  // namespace wavesim::sim
