#include "sim/exec/walks/sweeps.h"

#include <algorithm>
#include <cmath>

namespace wavesim::sim {
namespace {

/// An access that moves by less than a line takes turns among this many footprints, at most.
constexpr int kMostAlignments = 32;
constexpr std::int64_t kFirstTry = 3, kLeastSkip = 16;

bool lies_on(const Sweep& sweep, const Footprint& footprint, std::int64_t iteration) {
  const std::int64_t since = iteration - sweep.iteration;
  return since % sweep.every == 0 && footprint.base == sweep.first.base + since / sweep.every * sweep.stride;
}

}  // namespace

SweepFinder::SweepFinder(TimedWave& wave) : wave_(wave), latest_(wave.executable.sites.size(), -1) {}

void SweepFinder::restart() {
  for (const Sweep& sweep : sweeps_) latest_[sweep.instruction] = -1;
  sweeps_.clear();
  executed_ = 0;
  first_sweep_ = 0;
}

/// The instruction's latest sweep of this shape, if the footprint lies on it or could.
Sweep* SweepFinder::continued_by(const Step& step, const Footprint& footprint, std::int64_t iteration) {
  std::int32_t at = latest_[step.index];
  for (int tries = 0; at >= 0 && tries < kMostAlignments; ++tries, at = sweeps_[at].earlier) {
    Sweep& sweep = sweeps_[at];
    if (sweep.first.offsets != footprint.offsets || sweep.first.known != footprint.known) continue;
    const bool fits =
        iteration > sweep.last_iteration() && (sweep.count == 1 || lies_on(sweep, footprint, iteration));
    return fits ? &sweep : nullptr;
  }
  return nullptr;
}

void SweepFinder::add(const Step& step, const Footprint& footprint) {
  ++executed_;
  const Position& position = wave_.position;
  const int loop = wave_.executable.flow.loop_around(step.index);
  const std::int64_t iteration = loop < 0 ? 0 : position.iterations[loop];
  // The tally is that of the run's start.
  const std::int64_t now = position.tally.span + (step.index - position.pc) * traces::kSlot;
  Sweep* sweep = continued_by(step, footprint, iteration);
  if (sweep != nullptr && sweep->count == 1) {
    sweep->stride = static_cast<std::int64_t>(footprint.base - sweep->first.base);
    sweep->every = iteration - sweep->iteration;
  }
  if (sweep != nullptr && iteration == sweep->last_iteration() + sweep->every) {
    ++sweep->count;
    sweep->end = now;
    return;
  }
  sweeps_.push_back(
      {.instruction = static_cast<std::uint32_t>(step.index),
       .first = footprint,
       .begin = now,
       .end = now,
       .iteration = iteration,
       .earlier = std::exchange(latest_[step.index], static_cast<std::int32_t>(sweeps_.size()))});
}

/// Returns whether the sweeps that are under way account for all accesses of an iteration.
bool SweepFinder::find_moving(int loop) {
  moving_.clear();
  double accesses = 0;
  for (std::size_t at = first_sweep_; at < sweeps_.size(); ++at) {
    const Sweep& sweep = sweeps_[at];
    if (sweep.count < least_count_ || sweep.last_iteration() + sweep.every < wave_.position.iterations[loop])
      continue;
    moving_.push_back(at);
    accesses += 1 / static_cast<double>(sweep.every);
  }
  return std::abs(accesses - static_cast<double>(accesses_per_iteration_)) < 1e-6;
}

/// Skips the iterations and executes the next. If that strays from the sweeps, the wave is put back.
bool SweepFinder::skip(int loop, std::int64_t count) {
  const Executable& executable = wave_.executable;
  Position& position = wave_.position;
  const Registers registers = wave_.registers;
  const Position start = position;
  FastForward(wave_, executable.fast_forward_code[0], memo_).run(count);
  const std::int64_t iteration = position.iterations[loop], now = position.tally.span;
  std::int64_t continued = 0;
  do {
    wave_.walk(executable.address_steps, [&](const Step& step, const Footprint& footprint) {
      const Sweep* sweep = continued_by(step, footprint, iteration);
      continued += sweep != nullptr && sweep->count > 1 ? 1 : -1;
    });
  } while (!position.ended && position.pc != start.pc && executable.flow.in_loop(position.pc, loop));
  if (continued != accesses_per_iteration_) {
    wave_.registers = registers;
    position = start;
    return false;
  }
  for (const std::size_t at : moving_) {
    Sweep& sweep = sweeps_[at];
    sweep.count = (iteration - sweep.iteration) / sweep.every + 1;
    sweep.end = now;
  }
  return true;
}

void SweepFinder::try_skip(int loop) {
  const std::int64_t iteration = wave_.position.iterations[loop];
  next_try_ = iteration + iteration / 2 + 1;
  if (!find_moving(loop)) return;
  // A staggered loop wraps around once, and halving finds where.
  std::int64_t count = iterations_left(wave_, loop, wave_.shared.memo->paths) - 2;
  const bool tries = count >= kLeastSkip;
  bool skipped = false;
  for (bool whole = true; count >= kLeastSkip; count /= 2, whole = false) {
    if (!skip(loop, count)) continue;
    skipped = true;
    if (whole) break;
  }
  if (skipped) next_try_ = wave_.position.iterations[loop] + 2 * kLeastSkip;
  if (tries && !skipped) least_count_ = 3;
}

void SweepFinder::advance() {
  const Executable& executable = wave_.executable;
  const Position& position = wave_.position;
  const int loop = executable.sites[position.pc].heads;
  if (loop >= 0 && !executable.loops[loop].has_loop && executable.loops[loop].is_skippable()) {
    if (position.iterations[loop] == 1) {
      first_sweep_ = sweeps_.size();
      next_try_ = kFirstTry;
    }
    accesses_per_iteration_ = position.tally.accesses - accesses_at_header_;
    if (position.iterations[loop] >= next_try_) try_skip(loop);
    accesses_at_header_ = position.tally.accesses;
  }
  if (!position.ended) {
    wave_.walk(executable.address_steps,
               [&](const Step& step, const Footprint& footprint) { add(step, footprint); });
  }
}

}  // namespace wavesim::sim
