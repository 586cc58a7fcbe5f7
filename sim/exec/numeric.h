#pragma once

// The executor's interface for numbers: it runs every instruction of every workgroup on real data.

#include <cstdint>
#include <span>
#include <vector>

#include "isa/launch.h"

namespace wavesim::sim {

/// The bytes of each buffer of a job, in the job's order.
using BufferContents = std::vector<std::vector<std::uint8_t>>;

struct NumericOptions {
  /// Each load, and each LDS access, takes effect as late as the waits allow, so a missing wait shows.
  bool late_loads = false;
  /// Between barriers the last wave runs first. A race shows in at least one of the two orders.
  bool reverse_waves = false;
};

/// The data of the buffers that hold some, and NaNs for the rest.
BufferContents allocate_buffers(const isa::Job& job);

/// Runs the launches in order. Registers and LDS start as NaNs. Throws InputError for an access outside the
/// buffers, a deadlock, an endless loop or an instruction that has no semantics here.
void run_job(const isa::Job& job, BufferContents& contents, const NumericOptions& options = {});

/// The same, on memory that the caller owns: one span for each buffer.
void run_job(const isa::Job& job, std::span<const std::span<std::uint8_t>> contents,
             const NumericOptions& options = {});

}  // namespace wavesim::sim
