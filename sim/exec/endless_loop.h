#pragma once

#include "sim/exec/place.h"
#include "support/error.h"

namespace wavesim::sim {

/// A wave never leaves a loop. That is bad input for a simulation, and a finding for a check.
struct EndlessLoop : InputError {
  EndlessLoop(const isa::Program& program, int instruction, const std::string& why, bool sure)
      : InputError(error_at(program, instruction, why)), cause(why), header(instruction), proven(sure) {}

  std::string cause;
  int header = 0;
  bool proven = false;  ///< else the wave only passed the limit on its instructions
  int launch = 0;       ///< index in the job, which check_execution sets
};

}  // namespace wavesim::sim
