#pragma once

#include <cstdint>
#include <vector>

#include "sim/check/code_facts.h"
#include "sim/exec/state/wave.h"

namespace wavesim::sim {

/// The instructions that a wave has run.
class WavePath {
 public:
  /// Returns its position.
  std::uint32_t add(const Wave& wave, int instruction) {
    const bool all_lanes = wave.registers.active() == kAllLanes && wave.registers.exec_known();
    steps_.push_back({static_cast<std::uint32_t>(instruction), all_lanes});
    ended_ = wave.executable.sites[instruction].control == Control::end;
    return static_cast<std::uint32_t>(steps_.size()) - 1;
  }

  /// Whether the load at a position is a prefetch for an iteration that never came: other code reads such a
  /// result, but this one is overwritten first, or the wave ends.
  bool drops_result(const CodeFacts& code, std::uint32_t position) const;

 private:
  struct Step {
    std::uint32_t instruction : 31;
    bool all_lanes : 1;
  };

  std::vector<Step> steps_;
  bool ended_ = false;
};

}  // namespace wavesim::sim
