#pragma once

#include <bitset>
#include <vector>

#include "isa/launch.h"
#include "sim/check/least_time.h"

namespace wavesim::sim {

/// What the checks that run a launch look up about its kernel.
struct CodeFacts {
  explicit CodeFacts(const isa::Launch& launch);

  LeastTime time;
  std::vector<isa::RegisterUse> registers;  ///< by instruction
  std::bitset<isa::kRegCount> is_read;      ///< by any instruction
  /// The kernel says what its waves start with, and names the registers that it uses.
  bool follows_unwritten;
  /// Its registers or its LDS leave room for only one wave on a SIMD, and so for none that could hold it up.
  bool has_simds_alone;
};

/// Whether the instruction lets M0 choose which registers are used.
bool chooses_registers(const isa::Instruction& instruction);

}  // namespace wavesim::sim
