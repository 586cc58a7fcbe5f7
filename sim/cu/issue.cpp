// The issue stage. Time moves from one slot in which some wave has work to the next.
//
// Only contests need that order. A wave therefore runs ahead by itself: waits, nops and branches need no
// unit, and its SIMD's units are its own up to the horizon, the first slot in which a neighbour could take
// them. The LDS and vector memory are shared more widely, so for them it always goes back on the wheel.
//
// A function that returns bool says whether the wave's current instruction has issued. If not, it has seen to
// it that the wave will be woken.
//
// Contests are decided by short loops and branches, not by bit arithmetic: the host predicts those, and so
// starts on the winner before it has the slot's mask.

#include <algorithm>
#include <bit>

#include "sim/cu/core.h"

namespace wavesim::sim {

using traces::Cause;

namespace {

constexpr WaveMask pair_mask(int pair) { return simd_mask(2 * pair) | simd_mask(2 * pair + 1); }

/// The first SIMD that has any of the waves, counting round from `simd`.
unsigned first_simd(WaveMask waves, unsigned simd) {
  while ((waves & simd_mask(simd)) == 0) simd = (simd + 1) % isa::kSimds;
  return simd;
}

/// A wave has its SIMD to itself before `fixed`, and before the matrix core has been free for `after_matrix`.
struct Horizon {
  Cycle fixed = kForever;
  Cycle after_matrix = 2 * kForever;

  Cycle on(const Simd& simd, const TimedOp& op) const {
    // A VALU instruction can lose the matrix core's first free slot even to a wave that it outranks.
    const bool yields = op.kind == OpKind::valu && after_matrix == kSlot;
    return std::min(fixed, simd.matrix_free() + (yields ? 0 : after_matrix));
  }
};

constexpr Horizon kNotKnown = {.fixed = -1};

/// Without `kListens` nothing is recorded or watched, and the checks for that are compiled out.
template <bool kListens>
class IssueStage final : public ComputeUnit::Core {
 public:
  using Core::Core;

 private:
  bool records() const { return kListens && recorder_ != nullptr; }
  bool is_watched(const StreamOp& op) const { return kListens && op.instruction == watched_; }

  // The functions from here on handle one slot, in which the waves that were woken compete.

  [[gnu::flatten]] void run(Cycle until) override {
    while (finished_.empty()) {
      const Cycle now = wheel_.next();
      if (now >= until && !may_overrun(now)) return;
      arbitrate(wheel_.take(now), now);
    }
  }

  /// Whether nothing in the slot can be seen from outside the compute unit.
  bool may_overrun(Cycle now) const { return overruns_ && wheel_.lacks(want_vmem_ | finishing_, now); }

  void arbitrate(WaveMask woken, Cycle now) {
    const WaveMask for_lds = woken & want_lds_;
    const WaveMask for_vmem = woken & want_vmem_;
    if (const WaveMask for_simds = woken ^ for_lds ^ for_vmem; for_simds != 0) {
      undecided_ = for_lds | for_vmem;
      wake(for_simds, now);
      undecided_ = 0;
    }
    if ((for_lds & pair_mask(0)) != 0) arbitrate_lds(0, for_lds & pair_mask(0), now);
    if ((for_lds & pair_mask(1)) != 0) arbitrate_lds(1, for_lds & pair_mask(1), now);
    if (for_vmem != 0) arbitrate_vmem(for_vmem, now);
    if (deferred_ != 0) wake_deferred(now);
  }

  [[gnu::noinline]] void wake_deferred(Cycle now) { wake(std::exchange(deferred_, 0), now); }

  /// If the unit that a `queue` of the woken waves wants is still busy, sends them all back to sleep in one
  /// step.
  bool put_off(WaveMask& woken, WaveMask queue, Cycle free) {
    if (queue == 0 || free <= wheel_.now()) return false;
    wheel_.add(queue, free);
    woken ^= queue;
    return true;
  }

  void wake(WaveMask waves, Cycle now) {
    unsigned simd = throttle_.head();
    for (WaveMask mask = simd_mask(simd); waves != 0; mask = std::rotl(mask, kSlotsPerSimd), ++simd) {
      if ((waves & mask) == 0) continue;
      wake_on(simds_[simd % isa::kSimds], waves & mask, now);
      waves &= ~mask;
    }
  }

  void wake_on(const Simd& simd, WaveMask waves, Cycle now) {
    while (waves != 0) {
      if (put_off(waves, waves & want_matrix_, simd.matrix_free()) ||
          put_off(waves, waves & want_scalar_, simd.scalar_ready())) {
        continue;
      }
      ResidentWave& wave = next_on(simd, waves);
      waves ^= wave.bit;
      want_matrix_ &= ~wave.bit;
      want_scales_ &= ~wave.bit;
      want_scalar_ &= ~wave.bit;
      if ((finishing_ & wave.bit) != 0) {
        finish(wave);
      } else if (!wave.has_instruction() || try_on_simd(wave, now, now + kSlot)) {
        advance(wave);
      }
    }
  }

  /// Among waves of one priority, an MFMA goes before other work whatever their ages.
  ResidentWave& next_on(const Simd& simd, WaveMask waves) const {
    ResidentWave& best = simd.best_of(waves);
    const WaveMask for_mfma = waves & (want_matrix_ | want_scales_);
    if (for_mfma == 0 || (for_mfma & best.bit) != 0) return best;
    ResidentWave& rival = simd.best_of(for_mfma);
    return rival.priority == best.priority ? rival : best;
  }

  /// The two SIMDs of a pair take turns, except that the first chooses before it can see a new request of the
  /// second.
  ResidentWave& next_for_lds(int pair, WaveMask waves, Cycle now) const {
    const unsigned first = 2 * pair, second = first + 1;
    if ((waves & simd_mask(first)) == 0) return simds_[second].best_of(waves);
    if ((waves & simd_mask(second)) != 0 && lds_turn_[pair] == second) {
      if (ResidentWave& wave = simds_[second].best_of(waves); wave.attempt != now) return wave;
    }
    return simds_[first].best_of(waves);
  }

  /// A SIMD that an MFMA blocks in its turn holds up the other.
  void arbitrate_lds(int pair, WaveMask waves, Cycle now) {
    if (lds_.ready(pair) > now) return wheel_.add(waves, lds_.ready(pair));
    ResidentWave& wave = next_for_lds(pair, waves, now);
    if (const Cycle unblocked = wave.units->memory_ready(); unblocked > now) {
      lds_turn_[pair] = wave.simd;
      return wheel_.add(waves, unblocked);
    }
    lds_turn_[pair] = wave.simd ^ 1;
    issue_lds(pair, wave, now);
    if (waves != wave.bit) wheel_.add(waves ^ wave.bit, lds_.ready(pair));
    advance(wave);
  }

  [[gnu::flatten, gnu::noinline]] void arbitrate_vmem(WaveMask waves, Cycle now) {
    while (waves != 0 && vmem_.accepts(now)) {
      ResidentWave* const holder = vmem_.holder(waves);
      ResidentWave& wave =
          holder != nullptr ? *holder : simds_[first_simd(waves, vmem_.next_simd())].best_of(waves);
      waves ^= wave.bit;
      if (const Cycle unblocked = wave.units->memory_ready(); unblocked > now) {
        wheel_.add(wave.bit, unblocked);
      } else {
        issue_vmem(wave, now);
        advance(wave);
      }
    }
    if (waves != 0) wheel_.add(waves, vmem_.ready());
  }

  // The functions from here on run one wave, as far as it gets without meeting another.

  void advance(ResidentWave& wave) {
    Horizon horizon = kNotKnown;  // many turns need none
    while (wave.has_instruction() || next_chunk(wave)) {
      const TimedOp& op = ops_[wave.at->instruction];
      const Cycle attempt = wave.offer(op);
      if (is_watched(*wave.at)) [[unlikely]]
        stamp(wave);
      if (op.needs_simd()) {
        if (horizon.fixed == kNotKnown.fixed) horizon = horizon_of(wave);
        if (!try_on_simd(wave, attempt, horizon.on(*wave.units, op))) return;
        if (op.followers != 0) follow_chain(wave, horizon);
      } else {
        if (!try_off_simd(wave)) return;
        if (op.kind == OpKind::priority) horizon = kNotKnown;
      }
    }
  }

  /// The wave has just issued an MFMA. Issues those of the same shape that follow back to back, as far as
  /// nothing else can come between. This changes no timing; it only spares each of them the general checks.
  void follow_chain(ResidentWave& wave, const Horizon& horizon) {
    const TimedOp* op = wave.op;
    const Cycle length = op->busy;
    if (records() || horizon.after_matrix == 0 || !throttle_.is_clear(wave.issued + length)) return;
    const StreamOp* at = wave.at;
    const StreamOp* const end = at + std::min<std::ptrdiff_t>(wave.stop - at, op->followers);
    Cycle issued = wave.issued, block = wave.block;
    for (; at != end && !is_watched(*at); ++at) {
      const FetchStep& fetch = (++op)->fetch;
      if (issued + length >= horizon.fixed || (fetch.enters_block && block > issued + length)) break;
      fetch.pass(block, issued);
      issued += length;
    }
    wave.units->repeat_mfma(issued - wave.issued);
    throttle_.note_work(issued + length);
    wave.block = block;
    wave.at = at - 1;
    wave.issue(issued);
  }

  /// A neighbour, which is another wave of the same SIMD, can take no unit before it wakes. One that is bound
  /// for an MFMA can take none before the matrix core is free, and loses that slot if it is outranked. One
  /// that is bound for a barrier must wait for its workgroup.
  Horizon horizon_of(const ResidentWave& wave) const {
    Horizon horizon;
    if (wave.neighbours == 0) return horizon;
    const WaveMask for_matrix = want_matrix_ | bound_for(Goal::mfma);
    const WaveMask rivals = wave.neighbours & ~((at_barrier_ | bound_for(Goal::barrier)) & wave.siblings);
    const WaveMask outranked = rivals & for_matrix & ~wave.betters;
    if (outranked != 0) horizon.after_matrix = kSlot;
    for (const ResidentWave& other : each(rivals ^ outranked)) {
      if ((other.bit & for_matrix) != 0 && other.wake <= wave.units->matrix_free()) {
        horizon.after_matrix = 0;
      } else {
        const ResidentWave& awaited =
            (other.bit & at_barrier_) == 0 ? other : wave_at(other.siblings & ~at_barrier_);
        horizon.fixed = std::min(horizon.fixed, awaited.wake);
      }
    }
    return horizon;
  }

  /// The source may read flags at the time it is given, so the clock must have reached the wave first.
  [[gnu::noinline]] bool next_chunk(ResidentWave& wave) {
    if (wave.last_chunk) {
      finishing_ |= wave.bit;
      const Cycle drained = std::max(wave.vm.reaches(0), wave.lgkm.reaches(0));
      return sleep(wave, std::max({wave.free, drained, wheel_.now() + kSlot}));
    }
    if (wave.issued > wheel_.now()) return sleep(wave, wave.issued);
    refill(wave);
    return true;
  }

  // The functions from here on issue one instruction.

  /// Issues the current instruction in the first slot from `from` on that has its unit free, if that is
  /// before `horizon`.
  bool try_on_simd(ResidentWave& wave, Cycle from, Cycle horizon) {
    const OpKind kind = wave.op->kind;
    if (kind == OpKind::mfma) [[likely]]
      return try_mfma(wave, from, horizon);
    if (kind == OpKind::valu) return try_valu(wave, from, horizon);
    return kind == OpKind::scaled_mfma ? try_scaled_mfma(wave, from, horizon)
                                       : try_scalar(wave, from, horizon);
  }

  bool try_off_simd(ResidentWave& wave) {
    const TimedOp& op = *wave.op;
    // These two kinds are the commonest, and testing for them is cheaper than the switch's indirect jump.
    if (op.kind == OpKind::lds) return queue_for_lds(wave);
    if (op.kind == OpKind::wait) return issue_wait(wave);
    switch (op.kind) {
      case OpKind::vmem:
        return queue_for_vmem(wave);
      case OpKind::branch:
        return issue_branch(wave);
      case OpKind::barrier:
        arrive(wave);
        return false;
      case OpKind::priority:
        wave.units->set_priority(wave, op.priority);
        break;
      default:
        break;
    }
    if (records()) recorder_->issue(wave, wave.attempt + op.busy, Cause::nop);
    wave.issue(wave.attempt + op.busy);
    return true;
  }

  bool try_scalar(ResidentWave& wave, Cycle from, Cycle horizon) {
    const TimedOp& op = *wave.op;
    Simd& simd = *wave.units;
    const Cycle cycle = std::max(from, simd.scalar_ready());
    if (cycle >= horizon) {
      want_scalar_ |= wave.bit;
      return sleep(wave, cycle);
    }

    const Cycle latency = op.kind == OpKind::scalar_load ? scalar_load_latency(wave, cycle) : 0;
    if (records()) recorder_->issue(wave, cycle, Cause::arbitration, latency);
    simd.issue_scalar(cycle);
    if (latency != 0) {
      wave.scalar_loads_done = std::max(wave.scalar_loads_done, cycle + latency);
      for (int i = 0; i < op.lgkm_count; ++i) wave.lgkm.add(cycle + latency);
    }
    wave.raise(Gate::vmem, cycle + timing_.interlocks.scalar_to_vmem);
    wave.raise(Gate::scc_branch, cycle + op.branch_gap);
    wave.raise(Gate::mask_branch, cycle + op.branch_gap);
    wave.issue(cycle);
    return true;
  }

  [[gnu::noinline]] Cycle scalar_load_latency(ResidentWave& wave, Cycle cycle) {
    return timing_.scalar_load_latency + vmem_.scalar_delay(wave, cycle);
  }

  bool try_valu(ResidentWave& wave, Cycle from, Cycle horizon) {
    const TimedOp& op = *wave.op;
    Simd& simd = *wave.units;
    const bool pairs = from == wheel_.now() && simd.can_pair(op, from);
    const Cycle cycle = pairs ? from : std::max(from, simd.valu_ready(op));
    if (cycle >= horizon) return sleep(wave, cycle);
    if (op.three_sources && simd.mfma_reads(cycle) && !has_read_ports(wave, cycle)) return false;
    if (!passes_throttle(wave, cycle)) return false;

    if (records()) recorder_->issue(wave, cycle, simd.stall_cause(op, wave.attempt), op.busy);
    pairs ? simd.issue_paired() : simd.issue_valu(op, cycle);
    const Cycle memory_gate = cycle + op.busy - kSlot + timing_.interlocks.valu_to_memory;
    wave.gate(Gate::lds) = memory_gate;
    wave.raise(Gate::vmem, memory_gate);
    wave.raise(Gate::scalar, cycle + op.scalar_gap);
    wave.raise(Gate::mask_branch, cycle + op.branch_gap);
    wave.issue(cycle, op.busy);
    return true;
  }

  /// Beside an MFMA that reads its accumulators, the register file can serve three sources or a memory
  /// instruction.
  bool has_read_ports(ResidentWave& wave, Cycle cycle) {
    if (wave.units->memory_reads(cycle)) return sleep(wave, cycle + kSlot);
    if (cycle > wheel_.now()) return ((want_lds_ | want_vmem_) & wave.neighbours) == 0 || sleep(wave, cycle);
    if ((undecided_ & wave.neighbours) == 0) return true;
    deferred_ |= wave.bit;
    return false;
  }

  bool passes_throttle(ResidentWave& wave, Cycle cycle) {
    if (!throttle_.exists()) return true;
    if (!throttle_.is_clear(cycle)) [[unlikely]] {
      if (cycle > wheel_.now()) return sleep(wave, cycle);
      if (!throttle_.admits(wave.simd, cycle)) return sleep(wave, cycle + kSlot);
    }
    throttle_.note_work(cycle + wave.op->busy);
    return true;
  }

  bool may_start(ResidentWave& wave, Cycle cycle, Cycle horizon) {
    return cycle < horizon ? passes_throttle(wave, cycle) : sleep(wave, cycle);
  }

  bool try_mfma(ResidentWave& wave, Cycle from, Cycle horizon) {
    const Simd& simd = *wave.units;
    const Cycle cycle = std::max(from, simd.mfma_ready(*wave.op, timing_.mfma.family_gap));
    if (!may_start(wave, cycle, horizon)) {
      want_matrix_ |= wave.bit;
      return false;
    }
    return issue_mfma(wave, cycle, cycle);
  }

  /// A scaled MFMA that follows the load of its scales at once has passed the throttle with that load, and is
  /// recorded in its slot, as a thread trace shows it.
  bool try_scaled_mfma(ResidentWave& wave, Cycle from, Cycle horizon) {
    const TimedOp& op = *wave.op;
    Simd& simd = *wave.units;
    if (wave.scales_loaded < wave.attempt) {
      const Cycle cycle = std::max(from, simd.valu_ready(op));
      if (!may_start(wave, cycle, horizon)) {
        want_scales_ |= wave.bit;
        return false;
      }
      simd.load_scales(op, cycle);
      wave.scales_loaded = cycle;
    }
    const Cycle cycle = std::max(from, simd.mfma_ready(op, timing_.mfma.family_gap));
    if (cycle >= horizon || cycle != wave.scales_loaded + kSlot) return try_mfma(wave, from, horizon);
    throttle_.note_work(cycle + op.busy);
    return issue_mfma(wave, cycle, wave.scales_loaded);
  }

  bool issue_mfma(ResidentWave& wave, Cycle cycle, Cycle shown) {
    const TimedOp& op = *wave.op;
    Simd& simd = *wave.units;
    if (records()) recorder_->issue(wave, shown, simd.stall_cause(op, wave.attempt), cycle - shown + op.busy);
    simd.issue_mfma(op, cycle);
    wave.issue(cycle);
    return true;
  }

  bool issue_wait(ResidentWave& wave) {
    const TimedOp& op = *wave.op;
    Cycle cycle = std::max(wave.attempt, wave.lgkm.reaches(op.lgkm_count));
    if (op.vm_count != isa::WaitCounts::kMaxVm) cycle = std::max(cycle, wave.vm.reaches(op.vm_count));
    if (records()) recorder_->wait(wave, cycle, lds_.conflicts_end());
    wave.issue(cycle);
    return true;
  }

  /// A branch, taken or not, discards the code beyond its own block.
  bool issue_branch(ResidentWave& wave) {
    const Cycle cycle = wave.attempt;
    if (records()) recorder_->issue(wave, cycle, Cause::none);
    const bool taken = (wave.at->flags & StreamOp::kTaken) != 0;
    wave.block = cycle + (taken ? wave.op->next_block : timing_.fetch.latency);
    wave.issue(cycle, taken ? timing_.fetch.latency : kSlot);
    return true;
  }

  bool queue_for_lds(ResidentWave& wave) {
    want_lds_ |= wave.bit;
    bound_for(wave.op->goal) |= wave.bit;
    return sleep(wave, std::max({wave.lgkm.has_room(), wave.attempt, lds_.ready(wave.simd / 2)}));
  }

  bool queue_for_vmem(ResidentWave& wave) {
    __builtin_prefetch(wave.footprint);
    want_vmem_ |= wave.bit;
    bound_for(wave.op->goal) |= wave.bit;
    return sleep(wave, std::max({wave.vm.has_room(), wave.attempt, vmem_.ready()}));
  }

  void issue_lds(int pair, ResidentWave& wave, Cycle cycle) {
    const Cause cause =
        records() && lds_.conflicts_end() > wave.attempt ? Cause::lds_conflict : Cause::lds_busy;
    const Cycle done = lds_.issue(pair, wave.simd, *wave.op, *wave.at, cycle);
    wave.lgkm.add(done);
    want_lds_ ^= wave.bit;
    issue_memory(wave, cycle, done, cause, wave.op->busy);
  }

  void issue_vmem(ResidentWave& wave, Cycle cycle) {
    const Cycle done = wave.vm.append(slot_at(vmem_.issue(wave, cycle)));
    want_vmem_ ^= wave.bit;
    issue_memory(wave, cycle, done, Cause::memory_busy, kSlot);
  }

  void issue_memory(ResidentWave& wave, Cycle cycle, Cycle done, Cause stall, Cycle hold) {
    Simd& simd = *wave.units;
    if (records())
      recorder_->issue(wave, cycle, simd.memory_ready() == cycle ? Cause::mfma_busy : stall, done - cycle);
    simd.issue_memory(*wave.op, cycle);
    bound_for(wave.op->goal) ^= wave.bit;
    wave.issue(cycle, hold);
  }

  bool sleep(ResidentWave& wave, Cycle until) {
    wave.wake = until;
    wheel_.add(wave.bit, until);
    return false;
  }
};

}  // namespace

std::unique_ptr<ComputeUnit::Core> ComputeUnit::Core::create(const TimedProgram& program, MemoryPort& memory,
                                                             const CoreOptions& options) {
  if (options.record || options.watched_instruction >= 0)
    return std::make_unique<IssueStage<true>>(program, memory, options);
  return std::make_unique<IssueStage<false>>(program, memory, options);
}

}  // namespace wavesim::sim
