#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <iterator>
#include <memory>
#include <vector>

#include "sim/cu/compute_unit.h"
#include "sim/cu/shared_ops.h"
#include "sim/cu/timed_op.h"

namespace wavesim::sim {

/// A set of a compute unit's waves: 16 bits for each SIMD, one for each slot.
using WaveMask = std::uint64_t;
inline constexpr int kMaxWaves = isa::kSimds * kSlotsPerSimd;

constexpr WaveMask simd_mask(unsigned simd) { return WaveMask{0xffff} << (kSlotsPerSimd * simd); }

/// The cycles at which a wave's last `N` operations leave a wait counter, in ascending order.
template <unsigned N>
class Counter {
 public:
  /// When at most `pending` operations remain.
  Cycle reaches(unsigned pending) const { return releases_[(newest_ - pending) % N]; }
  /// When it can count one more.
  Cycle has_room() const { return reaches(N - 2); }

  /// Adds an operation that may overtake earlier ones.
  void add(Cycle release) {
    unsigned place = ++newest_;
    for (; at(place - 1) > release && newest_ - place < N - 1; --place) [[unlikely]]
      at(place) = at(place - 1);
    at(place) = release;
  }

  /// Adds an operation that leaves in order, and returns when.
  Cycle append(Cycle release) {
    release = std::max(release, reaches(0));
    return at(++newest_) = release;
  }

 private:
  Cycle& at(unsigned number) { return releases_[number % N]; }

  unsigned newest_ = 0;
  std::array<Cycle, N> releases_{};
};

class Simd;

/// A wave on a compute unit. Cycles are ready-at stamps, all on slots.
struct alignas(64) ResidentWave {
  const StreamOp* at = nullptr;  ///< the current instruction
  const StreamOp* stop = nullptr;
  const TimedOp* op = nullptr;  ///< its rules, once it has been offered
  Cycle issued = 0;             ///< the last issue
  Cycle free = 0;               ///< when that instruction stops holding the wave
  Cycle block = 0;              ///< when the next block of code arrives
  Cycle attempt = 0;            ///< when the current instruction was first offered
  Cycle wake = 0;               ///< The wave issues nothing before this.

  WaveMask bit = 0;
  WaveMask neighbours = 0;  ///< the other waves of its SIMD
  WaveMask betters = 0;     ///< those that outrank it
  WaveMask siblings = 0;    ///< the live waves of its workgroup
  Simd* units = nullptr;
  const Footprint* footprint = nullptr;
  Cycle scales_loaded = 0;
  std::uint8_t simd = 0;
  std::uint8_t priority = 0;
  int group = 0;  ///< index of its workgroup in the compute unit

  std::array<Cycle, kGateCount> gates{};
  Cycle scalar_loads_done = 0;
  StreamSource* source = nullptr;
  std::vector<Footprint> footprints;
  SharedOps chunk;  ///< the stream chunk that `at` points into
  bool last_chunk = false;
  Counter<isa::WaitCounts::kMaxLgkm + 1> lgkm;
  Counter<isa::WaitCounts::kMaxVm + 1> vm;

  std::int64_t serial = 0;  ///< in order of start
  int index = 0;            ///< within its workgroup

  bool beats(const ResidentWave& other) const {
    return priority != other.priority ? priority > other.priority : serial < other.serial;
  }

  Cycle& gate(Gate which) { return gates[static_cast<int>(which)]; }
  Cycle gate(Gate which) const { return gates[static_cast<int>(which)]; }
  void raise(Gate which, Cycle cycle) { gate(which) = std::max(gate(which), cycle); }

  /// Makes `next` current, and returns when the wave itself would let it issue.
  Cycle offer(const TimedOp& next) {
    op = &next;
    attempt = std::max(gate(next.gate), free);
    if (next.fetch.enters_block) attempt = std::max(attempt, block);
    next.fetch.pass(block, issued);
    return attempt;
  }

  bool has_instruction() const { return at != stop; }

  void issue(Cycle cycle, Cycle hold = kSlot) {
    issued = cycle;
    free = cycle + hold;
    ++at;
  }
};

/// The waves of a mask, for a range-based loop. It is its own iterator.
struct WaveRange {
  const std::unique_ptr<ResidentWave>* slots;
  WaveMask rest;

  WaveRange begin() const { return *this; }
  std::default_sentinel_t end() const { return {}; }
  bool operator==(std::default_sentinel_t) const { return rest == 0; }
  ResidentWave& operator*() const { return *slots[static_cast<unsigned>(std::countr_zero(rest))]; }
  void operator++() { rest &= rest - 1; }
};

}  // namespace wavesim::sim
