#pragma once

#include <map>
#include <span>
#include <vector>

#include "isa/launch.h"
#include "models/device.h"
#include "sim/gpu/reuse.h"
#include "sim/gpu/wave_trace.h"
#include "sim/memory/memory_share.h"

namespace wavesim::sim {

/// What one workgroup reads and writes, by instruction, and how much of that it has not just read before.
class ClassTraffic {
 public:
  ClassTraffic(std::span<const WaveTrace> waves, const isa::Program& program,
               std::span<const isa::Buffer> buffers, const models::Device& device, double workgroups_per_xcd);

  /// Adds `workgroups` like this one to the buffers' uses, and returns their bytes in no known buffer.
  double add_to(std::span<BufferUse> uses, double workgroups) const;

  /// How far each instruction's accesses reach, given the reuse of each buffer.
  std::vector<Reach> reach(std::span<const Reuse> reuse, Warm warm) const;

 private:
  struct Accessor {
    int buffer = -1;
    CachePolicy policy;
    double executions = 0;
    double read_bytes = 0, new_bytes = 0, written_bytes = 0;
  };

  std::size_t instructions_;
  std::map<std::uint32_t, Accessor> accessors_;
};

}  // namespace wavesim::sim
