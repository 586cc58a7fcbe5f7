#pragma once

#include <algorithm>
#include <array>

#include "models/core_timing.h"
#include "sim/cu/queue.h"
#include "sim/cu/timed_op.h"
#include "sim/exec/stream.h"

namespace wavesim::sim {

/// The LDS. An instruction takes its SIMD pair's path in, then the banks, which all share, then the pair's
/// path back. Each stage works in order, so the time of completion is known at issue. Loads from memory to
/// LDS are left out: in traces they do not delay LDS instructions.
class Lds {
 public:
  static constexpr int kPairs = 2;

  explicit Lds(const models::LdsTiming& timing)
      : entry_lead_(timing.entry_lead),
        simd0_delay_(timing.simd0_delay),
        return_backlog_(timing.return_backlog),
        pairs_{Pair(timing.queue_entries), Pair(timing.queue_entries)} {}

  Cycle ready(int pair) const { return pairs_[pair].ready; }

  /// Returns the slot in which the instruction leaves its counter.
  Cycle issue(int pair_index, unsigned simd, const TimedOp& op, const StreamOp& access, Cycle cycle) {
    Pair& pair = pairs_[pair_index];
    const Cycle start = std::max({cycle + op.busy, banks_free_, pair.return_free - return_backlog_});
    banks_free_ = start + access.lds_cycles;
    pair.return_free = std::max(std::max(start, pair.return_free) + op.return_cycles, banks_free_);
    const Cycle done = pair.return_free + op.latency;
    pair.ready = slot_at(std::max(cycle + op.busy, pair.queue.add(done - entry_lead_)));
    if ((access.flags & StreamOp::kConflict) != 0) conflicts_end_ = done;
    bank_cycles_ += access.lds_cycles;
    return slot_at(simd == 0 ? done + simd0_delay_ : done);
  }

  /// When the last instruction with bank conflicts completes.
  Cycle conflicts_end() const { return conflicts_end_; }
  Cycle bank_cycles() const { return bank_cycles_; }

 private:
  struct Pair {
    explicit Pair(int entries) : queue(entries) {}

    Cycle ready = 0;
    Cycle return_free = 0;
    Queue queue;
  };

  Cycle entry_lead_, simd0_delay_, return_backlog_;
  Cycle banks_free_ = 0;
  Cycle conflicts_end_ = 0;
  Cycle bank_cycles_ = 0;
  std::array<Pair, kPairs> pairs_;
};

}  // namespace wavesim::sim
