// Times a loop in its steady state on one compute unit, with the timing core alone. No instruction is
// executed, which makes it quick enough for a search over thousands of orders of the same operations.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "sim/cu/timed_program.h"
#include "sim/exec/dispatch.h"
#include "sim/memory/memory_port.h"
#include "traces/run.h"

namespace wavesim::sim {

/// Gives the operation that an instruction of a program belongs to, as a small number that is the same in
/// every order of the loop; -1 for none.
using OperationOf = std::function<int(int instruction)>;

/// What only execution can tell about each wave's operations: bank conflicts, address cycles and whether a
/// branch jumps. These depend on the values in registers, and so not on the order of the operations.
class ExecutedCosts {
 public:
  explicit ExecutedCosts(int waves) : by_wave_(waves) {}

  /// Executes the dispatch's first workgroup, and keeps the costs of the operations that it runs.
  void record(const Dispatch& dispatch, const OperationOf& operation_of);

  int waves() const { return static_cast<int>(by_wave_.size()); }
  /// An operation that was never recorded costs nothing.
  StreamOp of(int wave, int operation) const;

 private:
  std::vector<std::vector<StreamOp>> by_wave_;
};

struct SteadyLoopOptions {
  int groups = 1;          ///< workgroups that share the compute unit
  int unroll = 1;          ///< iterations in one pass through the loop's code
  bool staggered = false;  ///< The upper half of the waves starts by passing the program's first barrier.
};

class SteadyLoop {
 public:
  /// The program is laid out. Its last branch closes the loop, whose instructions all run in every pass.
  SteadyLoop(isa::Program program, const models::CoreTiming& timing, const ExecutedCosts& costs,
             const OperationOf& operation_of, SteadyLoopOptions options);

  /// The mean over at least `iterations`, after a warm-up. Every access that `memory` gets is to lines that
  /// nothing has touched. With `run`, the waves are also recorded.
  double cycles_per_iteration(MemoryPort& memory, int iterations, traces::Run* run = nullptr) const;
  /// The matrix-core work that one iteration of all workgroups gives the fullest SIMD.
  double mfma_cycles_per_iteration() const;

 private:
  /// A wave streams the chunks before `first_of_loop` once, and the others in every pass.
  struct WaveChunks {
    std::vector<Stream> chunks;
    std::size_t first_of_loop = 0;
  };
  class RepeatingSource;

  WaveChunks chunks_of(int wave, const ExecutedCosts& costs, const OperationOf& operation_of) const;
  /// The matrix-core work of one pass, by all waves of the fullest SIMD.
  Cycle simd_mfma_cycles() const;

  std::shared_ptr<const isa::Program> program_;
  TimedProgram timed_;
  SteadyLoopOptions options_;
  int header_ = 0, back_edge_ = 0;
  Cycle mfma_cycles_ = 0;  ///< of one wave in one pass
  std::vector<WaveChunks> waves_;
};

}  // namespace wavesim::sim
