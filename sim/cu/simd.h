#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "sim/cu/resident_wave.h"

namespace wavesim::sim {

/// The waves of one SIMD, and the units that they share: the scalar slot, the VALU and the matrix core.
/// Each `..._ready` says when an instruction could issue, and each `issue_...` commits it.
class Simd {
 public:
  /// A new wave has the lowest priority and is the youngest.
  void add(ResidentWave& wave) {
    ranked_.push_back(&wave);
    tell_ranks();
  }
  void remove(ResidentWave& wave) {
    std::erase(ranked_, &wave);
    tell_ranks();
  }

  [[gnu::noinline]] void set_priority(ResidentWave& wave, std::uint8_t priority) {
    wave.priority = priority;
    if (wave.neighbours == 0) return;
    std::ranges::sort(
        ranked_, [](const ResidentWave* first, const ResidentWave* second) { return first->beats(*second); });
    tell_ranks();
  }

  /// The winner of a contest. `waves` holds at least one of this SIMD's.
  ResidentWave& best_of(WaveMask waves) const {
    const auto* wave = ranked_.data();
    while ((waves & (*wave)->bit) == 0) ++wave;
    return **wave;
  }

  Cycle scalar_ready() const { return scalar_free_; }
  void issue_scalar(Cycle cycle) { scalar_free_ = cycle + kSlot; }

  Cycle valu_ready(const TimedOp& op) const { return std::max(valu_free_, shadow_end(op)); }
  void issue_valu(const TimedOp& op, Cycle cycle) {
    valu_free_ = cycle + op.busy;
    leader_ = &op;
  }

  /// Whether the instruction fits beside the one that another wave has just issued in this slot. An MFMA
  /// leaves only one pipe, for as long as it keeps packed instructions out.
  bool can_pair(const TimedOp& op, Cycle cycle) const {
    return valu_free_ == cycle + kSlot && (op.joins & leader_->leaves) != 0 &&
           !(op.reads_scalar && leader_->reads_scalar) && cycle >= mfma_start() + mfma_->packed_block;
  }
  void issue_paired() { leader_ = &kNothing; }

  void load_scales(const TimedOp& op, Cycle cycle) {
    valu_free_ = cycle + kSlot;
    leader_ = &op;
    if (op.memory_block != 0) memory_free_ = cycle + kSlot;
  }

  Cycle matrix_free() const { return matrix_free_; }
  Cycle mfma_ready(const TimedOp& op, Cycle family_gap) const {
    if (op.family != mfma_->family) [[unlikely]]
      return std::max(valu_free_, matrix_free_ + family_gap);
    return std::max(valu_free_, matrix_free_);
  }
  void issue_mfma(const TimedOp& op, Cycle cycle) {
    mfma_ = &op;
    matrix_free_ = cycle + op.busy;
    mfma_cycles_ += op.busy;
    if (op.memory_block != 0) memory_free_ = cycle + op.memory_block;
  }

  /// The last MFMA is followed by `cycles` of others like it.
  void repeat_mfma(Cycle cycles) {
    matrix_free_ += cycles;
    mfma_cycles_ += cycles;
    if (mfma_->memory_block != 0) memory_free_ += cycles;
  }

  /// When an LDS or vector memory instruction may issue. An MFMA that reads its operands holds those back.
  Cycle memory_ready() const { return memory_free_; }
  void issue_memory(const TimedOp& op, Cycle cycle) { memory_reads_end_ = cycle + op.busy; }

  /// These two say who else reads the register file in a slot. An MFMA does so in the last slot of each
  /// period.
  bool mfma_reads(Cycle cycle) const {
    return cycle < matrix_free_ && ((matrix_free_ - kSlot - cycle) & (mfma_->read_period - 1)) == 0;
  }
  bool memory_reads(Cycle cycle) const { return cycle < memory_reads_end_; }

  /// Why a VALU instruction or an MFMA that was offered at `attempt` has not issued yet.
  traces::Cause stall_cause(const TimedOp& op, Cycle attempt) const {
    const Cycle matrix =
        op.kind == OpKind::valu ? shadow_end(op) : matrix_free_ + (op.family == mfma_->family ? 0 : kSlot);
    if (matrix > attempt) return traces::Cause::mfma_busy;
    return leader_->kind == OpKind::valu && leader_->busy > kSlot ? traces::Cause::valu_busy
                                                                  : traces::Cause::arbitration;
  }

  Cycle mfma_cycles() const { return mfma_cycles_; }

 private:
  static constexpr TimedOp kNothing{};

  void tell_ranks() {
    WaveMask all = 0;
    for (ResidentWave* wave : ranked_) wave->betters = std::exchange(all, all | wave->bit);
    for (ResidentWave* wave : ranked_) wave->neighbours = all ^ wave->bit;
  }

  Cycle mfma_start() const { return matrix_free_ - mfma_->busy; }

  /// Until when the last MFMA keeps the instruction out of the VALU.
  Cycle shadow_end(const TimedOp& op) const {
    return mfma_start() + (op.packed ? mfma_->packed_block : mfma_->valu_block);
  }

  std::vector<ResidentWave*> ranked_;  ///< the best first
  Cycle valu_free_ = 0;
  const TimedOp* leader_ = &kNothing;  ///< what has the VALU's last slot to itself
  const TimedOp* mfma_ = &kNothing;    ///< the last one
  Cycle matrix_free_ = -kForever;
  Cycle memory_reads_end_ = 0;
  // No two members that `repeat_mfma` moves are neighbours. A compiler would add them as one vector, whose
  // load stalls behind the separate stores of `issue_mfma`.
  Cycle mfma_cycles_ = 0;
  Cycle scalar_free_ = 0;
  Cycle memory_free_ = 0;
};

}  // namespace wavesim::sim
