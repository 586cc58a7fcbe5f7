#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "sim/exec/place.h"

namespace wavesim::sim {

/// A fault in a kernel.
struct Finding {
  enum class Kind : std::uint8_t {
    wait,  ///< a register or LDS byte used too early, within one wave
    race,  ///< between waves
    hazard,
    bounds,  ///< also outputs written twice or never
    deadlock,
    numerics,
  };

  Kind kind = Kind::wait;
  int launch = 0;                 ///< index in the job
  std::vector<int> instructions;  ///< indices in that launch's program, the earlier access first
  std::string message;            ///< the cause and its remedy; the instructions are shown beside it
};

inline std::string_view name(Finding::Kind kind) {
  constexpr std::array kNames = {"wait", "race", "hazard", "bounds", "deadlock", "numerics"};
  return kNames[static_cast<int>(kind)];
}

/// What one or more checks found.
struct Verdict {
  std::vector<Finding> findings;
  std::vector<std::string> unchecked;  ///< what could not be decided, and why
  bool misses_lds = false;             ///< Some LDS accesses are among what is unchecked.

  void add(const Verdict& other) {
    findings.insert(findings.end(), other.findings.begin(), other.findings.end());
    unchecked.insert(unchecked.end(), other.unchecked.begin(), other.unchecked.end());
    misses_lds = misses_lds || other.misses_lds;
  }
};

}  // namespace wavesim::sim
