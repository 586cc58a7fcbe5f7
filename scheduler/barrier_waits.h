#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "isa/program.h"
#include "scheduler/code.h"

namespace wavesim::scheduler {

/// What one instruction means to the LDS that waves share.
struct Sharing {
  enum class Barrier : std::uint8_t {
    plain,    ///< orders all accesses, writes against writes included
    in_loop,  ///< a loop's writes of a region are disjoint, so they may pass each other
    offset,   ///< run by half of the waves, to stagger them or to end that
  };

  Regions regions = 0;
  Barrier barrier = Barrier::plain;
};

/// The masks for isa::insert_waits. A barrier waits for exactly those earlier accesses that conflict with one
/// that can follow before the next barrier, or with staggered waves, before the one after that.
std::vector<std::uint64_t> wait_masks(const isa::Program& program, std::span<const Sharing> sharing,
                                      bool staggered);

}  // namespace wavesim::scheduler
