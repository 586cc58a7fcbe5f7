#pragma once

#include <string>
#include <vector>

#include "isa/program.h"
#include "models/device.h"
#include "scheduler/loop.h"
#include "scheduler/options.h"

namespace wavesim::scheduler {

struct Scheduled {
  /// Laid out, with waits and nops. In the loop, Origin::source is the operation's name.
  isa::Program program;
  Options pinned;                     ///< an explicit order that gives the same program
  std::vector<std::string> warnings;  ///< such as a rate too low for its window
};

/// Whether half of the waves can run a barrier behind the others, as Policy::pingpong needs: there is a loop,
/// each SIMD has an even number of waves, and each wave knows its index.
bool can_stagger(const Source& source);

/// Orders the loop, if there is one, adds its fill and drain, and derives waits and then nops.
/// Throws InputError for an illegal order, or a policy that cannot serve this kernel.
/// Policy::search needs a simulator: scheduler::search turns it into an order first.
Scheduled schedule(const Source& source, const models::Device& device, const Options& options);

}  // namespace wavesim::scheduler
