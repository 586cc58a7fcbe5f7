#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "isa/program.h"

namespace wavesim::sim {

enum class Assumption : std::uint8_t {
  trip_count,
  branch,
  exec,
  lds_address,
  global_base,
  global_offsets,
  call,
  jump,
  skipped_iterations,
  opaque_instruction,
};

/// What a run took for granted because a value was unknown.
class Assumptions {
 public:
  void note(Assumption assumption, int instruction) {
    int& first = first_[static_cast<int>(assumption)];
    if (first == 0) first = instruction + 1;
  }
  bool made(Assumption assumption) const { return first_[static_cast<int>(assumption)] != 0; }
  /// The instruction that first made it, or -1.
  int first(Assumption assumption) const { return first_[static_cast<int>(assumption)] - 1; }
  std::vector<std::string> describe(const isa::Program& program, int iterations) const;

 private:
  /// The instruction that first made each, counted from 1.
  std::array<int, static_cast<int>(Assumption::opaque_instruction) + 1> first_{};
};

}  // namespace wavesim::sim
