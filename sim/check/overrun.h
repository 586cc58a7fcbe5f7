#pragma once

// A search for an access outside a launch's buffers that is quick enough to precede every simulation. It runs
// the workgroups and the loop iterations that reach farthest in most kernels, so it can miss an overrun, but
// what it finds is certain: it checks nothing that depends on an unknown value.

#include <cstdint>
#include <optional>
#include <span>

#include "isa/launch.h"

namespace wavesim::sim {

struct Overrun {
  int instruction = 0;
  std::int64_t workgroup = 0;
  std::uint64_t address = 0;
  int bytes = 0;
  bool writes = false;
};

std::optional<Overrun> find_overrun(const isa::Launch& launch, std::span<const isa::Buffer> buffers);

}  // namespace wavesim::sim
