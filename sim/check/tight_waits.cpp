#include "sim/check/tight_waits.h"

#include <algorithm>
#include <ranges>

#include "isa/analysis/counters.h"
#include "sim/check/paths.h"

namespace wavesim::sim {
namespace {

using isa::Instruction;
using isa::Trait;
using isa::Unit;
using isa::WaitCounts;
using Counter = int WaitCounts::*;
using Test = bool (*)(const Instruction&);

enum class Direction : std::uint8_t { before, after };

bool accesses_lds(const Instruction& it) {
  return it.has(Trait::flat) || (it.unit() == Unit::lds && (it.has(Trait::load) || it.has(Trait::store)));
}
bool loads_to_lds(const Instruction& it) { return it.loads_to_lds(); }
bool is_memory(const Instruction& it) { return it.unit() == Unit::vmem || it.unit() == Unit::smem; }

/// Stores, atomics, cache operations and coherent loads: what other waves can see, or signal through.
bool is_shared(const Instruction& it) {
  return is_memory(it) && (it.has(Trait::store) || !it.has(Trait::load) ||
                           (!it.loads_to_lds() && (it.has(isa::Flag::sc0) || it.has(isa::Flag::sc1))));
}
bool is_shared_scalar(const Instruction& it) {
  return is_shared(it) && (it.unit() == Unit::smem || it.has(Trait::flat));
}

class Loosener {
 public:
  Loosener(isa::Program program, int index)
      : program_(std::move(program)),
        flow_(isa::control_flow(program_)),
        paths_(feasible_paths(program_)),
        index_(index) {}

  WaitCounts counts() const { return counts_at(index_); }

  /// Whether the wait may be all that keeps an `earlier` access ahead of a `later` one, or of a barrier.
  bool orders(Counter counter, Test earlier, Test later) const {
    const auto synchronises = [later](const Instruction& it) {
      return later(it) || it.has(Trait::barrier) || it.has(Trait::call) || it.has(Trait::indirect);
    };
    return meets(Direction::before, counter, 0, earlier) &&
           meets(Direction::after, counter, counts().*counter, synchronises);
  }

  void loosen(Counter counter, const LdsOrderTest& also) {
    const std::size_t faults = missing_waits();
    const auto safe = [&](int count) {
      set(counter, count);
      return missing_waits() <= faults && (!also || also(program_));
    };
    // Most waits cannot be loosened at all, so the next count is tried first.
    const int tightest = counts().*counter, largest = WaitCounts().*counter;
    int loosest = tightest;
    if (tightest < largest && safe(tightest + 1)) {
      const auto looser = std::views::iota(tightest + 2, largest + 1);
      loosest = tightest + 1 + static_cast<int>(std::ranges::partition_point(looser, safe) - looser.begin());
    }
    set(counter, loosest);
  }

 private:
  WaitCounts counts_at(int index) const {
    return WaitCounts::decode(program_.instructions[index].operand[0].value);
  }
  std::size_t missing_waits() const {
    return isa::find_missing_waits(program_, paths_, isa::Margin::safe).size();
  }

  void set(Counter counter, int count) {
    WaitCounts changed = counts();
    changed.*counter = count;
    program_.instructions[index_].operand[0] = changed.encode();
  }

  std::vector<int> neighbours(int index, Direction direction) const {
    const isa::Block& block = flow_.blocks[flow_.block_of[index]];
    const bool forward = direction == Direction::after;
    if (forward ? index + 1 < block.end : index > block.begin) return {forward ? index + 1 : index - 1};
    std::vector<int> result;
    for (const int other : forward ? block.successors : block.predecessors) {
      result.push_back(forward ? flow_.blocks[other].begin : flow_.blocks[other].end - 1);
    }
    return result;
  }

  /// Whether some path from the wait meets a `wanted` instruction before another wait for at most `limit`.
  bool meets(Direction direction, Counter counter, int limit, const auto& wanted) const {
    std::vector<bool> seen(program_.instructions.size());
    seen[index_] = true;
    for (std::vector<int> open = neighbours(index_, direction); !open.empty();) {
      const int index = open.back();
      open.pop_back();
      const Instruction& instruction = program_.instructions[index];
      if (seen[index] || (instruction.has(Trait::wait) && counts_at(index).*counter <= limit)) continue;
      if (wanted(instruction)) return true;
      seen[index] = true;
      std::ranges::copy(neighbours(index, direction), std::back_inserter(open));
    }
    return false;
  }

  isa::Program program_;
  isa::ControlFlow flow_, paths_;
  int index_;
};

}  // namespace

WaitCounts loosest_counts(isa::Program program, int index, const LdsOrderTest& keeps_lds_order) {
  struct Duties {
    Counter counter;
    Test shared, lds_earlier, lds_later;
  };
  constexpr std::array kDuties = {Duties{&WaitCounts::vm, is_shared, loads_to_lds, accesses_lds},
                                  Duties{&WaitCounts::lgkm, is_shared_scalar, accesses_lds, loads_to_lds}};
  Loosener loosener(std::move(program), index);
  for (const Duties& duties : kDuties) {
    if (loosener.orders(duties.counter, duties.shared, is_memory)) continue;
    const bool orders_lds = loosener.orders(duties.counter, duties.lds_earlier, duties.lds_later);
    if (!orders_lds || keeps_lds_order)
      loosener.loosen(duties.counter, orders_lds ? keeps_lds_order : nullptr);
  }
  return loosener.counts();
}

}  // namespace wavesim::sim
