#pragma once

#include <span>
#include <vector>

#include "isa/analysis/control_flow.h"

namespace wavesim::scheduler {

/// The nops of someone's kernel that no known rule explains. Each may serve a rule that is unknown here, and
/// so may be there for any instruction before it and any after it, on any path. Every such pair keeps the
/// wait states that it has, up to the nop's own and as many more as a known rule for such a pair can need.
class KeptNops {
 public:
  /// Finds such nops in or near the instructions of `loop`. `fill` lists the nops that only align code, which
  /// count for nothing. Both lists are sorted, and the program must outlive this.
  KeptNops(const isa::Program& program, const isa::ControlFlow& flow, std::span<const int> loop,
           std::vector<int> fill);

  /// The indices of the kept nops, in ascending order.
  const std::vector<int>& instructions() const { return instructions_; }
  bool holds(int instruction) const;

  /// The further nops that a reordered program needs, each beside a kept one. `original` gives each
  /// instruction's index in the first program, or -1. No instruction may have crossed a kept nop.
  std::vector<isa::Insertion> padding(const isa::Program& changed, std::span<const int> original) const;

 private:
  /// An instruction, and the fewest wait states between it and a nop.
  struct Neighbour {
    int instruction = 0;
    int distance = 0;
  };
  struct Surroundings {
    std::vector<Neighbour> before, after;
  };
  class Ruler;

  int shortfall(const Surroundings& was, const Surroundings& is) const;

  const isa::Program& program_;
  std::vector<int> fill_;
  std::vector<int> instructions_;
  std::vector<Surroundings> surroundings_;  ///< of each of `instructions_`
};

}  // namespace wavesim::scheduler
