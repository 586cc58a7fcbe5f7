#pragma once

#include <vector>

#include "isa/program.h"
#include "models/core_timing.h"

namespace wavesim::sim {

struct TimedOp;  // sim/cu/timed_op.h

/// A program with each instruction's timing rules looked up. Immutable, so compute units and threads share
/// one.
class TimedProgram {
 public:
  /// The program must be laid out, and must outlive this.
  TimedProgram(const isa::Program& program, const models::CoreTiming& timing);
  TimedProgram(TimedProgram&&) noexcept;
  ~TimedProgram();

  const isa::Program& program() const { return *program_; }
  const models::CoreTiming& timing() const { return timing_; }
  const TimedOp* ops() const;

 private:
  const isa::Program* program_;
  models::CoreTiming timing_;
  std::vector<TimedOp> ops_;
};

}  // namespace wavesim::sim
