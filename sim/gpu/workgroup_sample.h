#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "isa/launch.h"
#include "sim/gpu/wave_trace.h"

namespace wavesim::sim {

/// Where a wave reads one buffer, in sectors, and how far that moves with each iteration.
struct Cursor {
  double sector = 0, stride = 0;
  int steps = 1;  ///< the equal steps in which an unrolled loop covers `stride`
  bool valid = false;
};

/// One run through a loop that reads memory.
struct Visit {
  int loop = 0;
  double iterations = 0;
  double weight = 1;            ///< above 1 if it stands for fast-forwarded iterations of an enclosing loop
  std::vector<Cursor> cursors;  ///< by buffer, at the first iteration
};

/// All that a wave does in one loop, fast-forwarded iterations included.
struct LoopWork {
  double instructions = 0, iterations = 0;

  double per_iteration() const { return iterations > 0 ? instructions / iterations : 0; }
};

/// What one wave shows of its workgroup.
struct WorkgroupSample {
  std::int64_t workgroup = 0;
  Work work;
  std::map<int, LoopWork> loops;  ///< those that it enters
  double mfma_cycles = 0, bytes = 0;
  std::optional<Work> raises_flag, awaits_flag;  ///< the work done before each
  std::vector<Visit> visits;
  std::vector<Cursor> first_reads;  ///< by buffer, in or outside loops

  /// The iterations of all visits together, and those of the longest visit.
  double iterations() const;
  double longest_visit() const;
};

/// The buffer that holds a footprint's first sector, or -1.
int buffer_of(const Footprint& footprint, std::span<const isa::Buffer> buffers);

WorkgroupSample sample_of(std::int64_t workgroup, const WaveTrace& trace, const isa::Program& program,
                          std::span<const isa::Buffer> buffers);

}  // namespace wavesim::sim
