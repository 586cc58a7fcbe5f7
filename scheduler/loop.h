#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "isa/program.h"
#include "scheduler/code.h"

namespace wavesim::scheduler {

enum class Role : std::uint8_t {
  mfma,
  global_read,  ///< to staging registers, or direct to LDS or to MFMA operands
  lds_write,
  lds_read,
  vector,  ///< packing, softmax, LDS address swaps
  scalar,  ///< pointer increments
};

/// What a policy places: one instruction, or a few that stay together. It holds no branch and no barrier.
/// SCC, VCC, M0 and other scratch registers that it sets before it reads them tie it to no other operation.
struct Operation {
  std::string name;  ///< unique, such as "lds_read.a.k1.3"
  Role role = Role::scalar;
  /// In pass p of the pipelined loop it works on iteration p - stage. Prefetches have the lowest stage, 0.
  int stage = 0;
  int sub_iteration = 0;  ///< for MFMAs and what feeds them: which step along K
  /// Iteration t runs `copies[t % copies.size()]`, which is how registers and LDS regions rotate.
  std::vector<std::vector<Statement>> copies;
};

/// A loop to be software-pipelined.
struct Loop {
  /// One whole iteration, in plain sequence and without prefetching: load, write LDS, read LDS, multiply.
  /// Every dependence is taken from running this list iteration after iteration; the stages then say what
  /// runs ahead. The scheduler adds the barriers between a region's writes and reads, and between its reads
  /// and the next writes. Writes of a region with no read between them must touch different bytes.
  std::vector<Operation> operations;
  isa::Operand iterations;  ///< an SGPR that holds the trip count, zero included; the loop consumes it
  /// Runs once, also for zero iterations, while the first loads travel: zeroing the accumulators, say.
  /// Operations of stage 0 must not depend on it, unless there is no other stage.
  std::vector<Statement> setup;
  isa::Operand wave;  ///< an SGPR that holds the wave's index in its workgroup; only ping-pong needs it
};

/// A kernel before scheduling.
struct Source {
  std::string name;
  isa::Target target = isa::Target::gfx942;
  isa::Descriptor descriptor;
  int waves = 1;  ///< in a workgroup
  Code code;
  std::optional<Loop> loop;
  /// The loop, with its fill and drain, goes before this statement of `code`, after any labels there. It may
  /// lie in an outer loop. `code` needs its own barriers between the loop's LDS accesses and any others.
  int loop_position = 0;
};

}  // namespace wavesim::scheduler
