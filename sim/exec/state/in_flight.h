#pragma once

#include <deque>

#include "isa/instruction.h"

namespace wavesim::sim {

/// A wave's memory operations, each kept until a wait or a full counter proves it complete.
template <typename Operation>
class InFlight {
 public:
  /// `retire` is called on what the new operation pushes out of its counter.
  template <typename Retire>
  void issue(isa::Unit unit, const Operation& operation, Retire&& retire) {
    (unit == isa::Unit::vmem ? memory_ : unit == isa::Unit::lds ? lds_ : scalar_).push_back(operation);
    wait({}, retire);
  }

  template <typename Retire>
  void wait(isa::WaitCounts counts, Retire&& retire) {
    trim(lds_, counts.lgkm, retire);
    trim(memory_, counts.vm, retire);
    if (counts.lgkm == 0) trim(scalar_, 0, retire);  // Scalar loads return in any order.
  }

  /// Oldest first.
  const std::deque<Operation>& memory() const { return memory_; }
  const std::deque<Operation>& scalar() const { return scalar_; }
  const std::deque<Operation>& lds() const { return lds_; }

 private:
  template <typename Retire>
  static void trim(std::deque<Operation>& queue, std::size_t size, Retire& retire) {
    for (; queue.size() > size; queue.pop_front()) retire(queue.front());
  }

  std::deque<Operation> memory_, lds_, scalar_;
};

inline constexpr isa::WaitCounts kWaitForAll = {0, 0, 0};

}  // namespace wavesim::sim
