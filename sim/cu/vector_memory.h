#pragma once

#include <algorithm>

#include "isa/program.h"
#include "models/core_timing.h"
#include "sim/cu/queue.h"
#include "sim/cu/resident_wave.h"
#include "sim/memory/memory_port.h"

namespace wavesim::sim {

/// The path from the SIMDs to the L1 and back: one bus, a queue, the address unit, and returns in order.
class VectorMemory {
 public:
  VectorMemory(const models::VectorMemoryTiming& timing, const isa::Program& program, MemoryPort& port)
      : timing_(timing),
        instructions_(program.instructions.data()),
        port_(&port),
        queue_(timing.queue_entries) {}

  Cycle ready() const { return ready_; }

  /// Whether an instruction can issue now. Asking wakes the path if it has gone to sleep.
  bool accepts(Cycle now) {
    if (now > asleep_after_) {
      ready_ = std::max(ready_, slot_at(now + timing_.wake_cycles));
      asleep_after_ = ready_;
    }
    return ready_ <= now;
  }

  /// The one of `waves` that keeps the bus because it asked again at once, if any. A long burst loses it.
  ResidentWave* holder(WaveMask waves) const {
    if (last_ == nullptr || (waves & last_->bit) == 0) return nullptr;
    return last_->attempt == last_issue_ + kSlot && burst_ < timing_.burst ? last_ : nullptr;
  }
  /// The SIMD whose turn it is if no wave keeps the bus.
  unsigned next_simd() const { return last_ == nullptr ? 0 : (last_->simd + 1) % isa::kSimds; }

  /// Takes the wave's current instruction. Returns when a load's data has arrived, or a store is
  /// acknowledged.
  Cycle issue(ResidentWave& wave, Cycle cycle) {
    const TimedOp& op = *wave.op;
    burst_ = &wave == last_ && cycle == last_issue_ + kSlot ? burst_ + 1 : 1;
    last_ = &wave;
    last_issue_ = cycle;

    addresses_free_ = std::max(std::max(cycle, addresses_free_) + wave.at->address_cycles, l1_free_);
    const MemoryReply reply = port_->access({.instruction = instructions_ + wave.at->instruction,
                                             .index = wave.at->instruction,
                                             .footprint = wave.footprint++,
                                             .cycle = addresses_free_});
    l1_free_ = reply.accepted;
    ready_ = slot_at(std::max(cycle + op.busy, queue_.add(addresses_free_ + timing_.entry_delay)));
    asleep_after_ = addresses_free_ + timing_.sleep_after;
    if (!op.returns_data) return reply.done;
    return_free_ = std::max(reply.done, return_free_) + op.return_cycles;
    return return_free_;
  }

  /// Returns by how much the wave's current scalar load takes longer than a hit.
  Cycle scalar_delay(ResidentWave& wave, Cycle cycle) {
    const bool from_buffer = (wave.at->flags & StreamOp::kFromBuffer) != 0;
    return slot_at(port_->scalar_delay({.instruction = instructions_ + wave.at->instruction,
                                        .index = wave.at->instruction,
                                        .footprint = from_buffer ? wave.footprint++ : nullptr,
                                        .cycle = cycle}));
  }

 private:
  models::VectorMemoryTiming timing_;
  const isa::Instruction* instructions_;
  MemoryPort* port_;
  ResidentWave* last_ = nullptr;
  Cycle last_issue_ = 0;
  int burst_ = 0;  ///< slots in a row that the last wave has used
  Cycle ready_ = 0;
  Cycle asleep_after_ = 0;
  Cycle addresses_free_ = 0;
  Cycle l1_free_ = 0;
  Cycle return_free_ = 0;
  Queue queue_;
};

}  // namespace wavesim::sim
