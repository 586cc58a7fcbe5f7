#include "sim/gpu/sample/loop_skipper.h"

#include <algorithm>
#include <cmath>

#include "sim/exec/walks/steady.h"

namespace wavesim::sim {

namespace {

/// An interval lasts at least this long, which covers the latency of any access.
constexpr double kLeastCycles = 1500;
/// Two intervals agree if their rates differ by less than this share, times the square root of their length.
constexpr double kSettled = 0.015;
constexpr double kLongest = 16;
/// The shares of the budget that an interval takes at least, and that a skip must save.
constexpr double kIntervalShare = 1.0 / 30, kWorthSkipping = 1.0 / 8;
constexpr double kFirstLeap = 80, kLeapGrowth = 16;
/// Waves whose paces differ by less than this only seem to differ, over so short a time.
constexpr double kSamePace = 1.2, kSameRank = 1.05;
/// A SIMD is busy if it issues this many instructions in a cycle.
constexpr double kBusySimd = 0.12;
/// A wave is starved if another runs this many iterations before it ends one.
constexpr int kStarved = 4;
/// A wave has paused if an iteration takes this many times its mean.
constexpr double kRegular = 1.5;
constexpr std::int64_t kLastIterations = 2;
/// The share of a skip that a wave may lose by skipping only whole iterations.
constexpr double kShortfall = 0.1;

/// The outermost loop around a wave that is at most so high, or -1.
int watched_loop(const TimedWave& wave, int height) {
  const Executable& executable = wave.executable;
  int found = -1;
  for (int loop = executable.flow.loop_around(wave.position.pc);
       loop >= 0 && executable.loops[loop].height <= height && !wave.position.ended;
       loop = executable.flow.loops[loop].parent) {
    found = loop;
  }
  return found;
}

}  // namespace

LoopSkipper::LoopSkipper(XcdRun& run, const Executable& executable, SkippedTime& skipped, double budget)
    : run_(run), executable_(executable), skipped_(skipped), budget_(budget) {
  for (const LoopFacts& loop : executable.loops) {
    if (loop.is_skippable_between_flags() && std::ssize(windows_) <= loop.height)
      windows_.resize(loop.height + 1);
  }
}

void LoopSkipper::mark(Window& window, int height, double now) {
  window.marks.clear();
  window.begin = now;
  for (XcdRun::Unit& unit : run_.units) {
    const auto holds_one = [](const XcdRun::Place& place) { return place.id >= 0; };
    const auto sharers = static_cast<int>(std::ranges::count_if(unit.places, holds_one));
    for (XcdRun::Place& place : unit.places) {
      for (int index = 0; holds_one(place) && index < place.workgroup.waves(); ++index) {
        TimedWave& wave = place.workgroup.timed_wave(index);
        const int loop = watched_loop(wave, height);
        window.marks.push_back({&wave, place.id, sharers, loop, loop >= 0 ? wave.stamps[loop] : LoopStamp(),
                                wave.position.tally.instructions});
      }
    }
  }
}

/// Whether each wave is still in the pass that it was in, or has stood still.
bool LoopSkipper::holds(const Window& window) const {
  const auto stays = [&](const Mark& mark) {
    const TimedWave& wave = *mark.wave;
    if (wave.group.index != mark.workgroup) return false;
    if (wave.position.tally.instructions == mark.instructions) return true;
    return mark.loop >= 0 && executable_.loops[mark.loop].is_skippable_between_flags() &&
           !wave.position.ended && executable_.flow.in_loop(wave.position.pc, mark.loop) &&
           wave.stamps[mark.loop].pass == mark.stamp.pass;
  };
  return !window.marks.empty() && std::ranges::all_of(window.marks, stays);
}

/// Finds the paces, and returns whether the interval is long enough for them.
bool LoopSkipper::measure(const Window& window, int height, double now) {
  const double elapsed = now - window.begin;
  if (elapsed < kLeastCycles * window.length) return false;
  paces_.clear();
  double most_stamps = 0, instructions = 0;
  bool lags = false;  // A wave has not come round.
  for (const Mark& mark : window.marks) {
    if (mark.loop < 0) continue;
    const LoopStamp& stamp = mark.wave->stamps[mark.loop];
    const auto iterations = static_cast<double>(stamp.iteration - mark.stamp.iteration);
    if (iterations <= 0) {
      lags = true;
      continue;
    }
    // Stamps give the pace exactly, but only of a wave that has not paused at either end of the interval.
    const double first = mark.stamp.cycle + mark.stamp.skipped, last = stamp.cycle + stamp.skipped;
    const double longest_pause = kRegular * (last - first) / iterations;
    const bool regular = mark.stamp.iteration > 0 &&
                         window.begin - first < std::min(longest_pause, elapsed) &&
                         now - last < longest_pause;
    const double cycles = regular ? last - first : elapsed;
    const auto done =
        static_cast<double>(regular ? stamp.instructions - mark.stamp.instructions
                                    : mark.wave->position.tally.instructions - mark.instructions);
    paces_.push_back({&mark, iterations / cycles, done / cycles});
    most_stamps = std::max(most_stamps, static_cast<double>(stamp.number - mark.stamp.number));
    instructions += done;
  }
  return most_stamps >= (lags          ? kStarved
                         : height == 0 ? 2
                                       : 1) *
                            window.length &&
         instructions >= budget_ * kIntervalShare * window.length;
}

/// Waves that compete for busy SIMDs keep their ranks, so their paces stay apart. Those of others differ by
/// chance.
void LoopSkipper::pool_paces(double elapsed, double rate) {
  const bool compete = rate > kBusySimd * isa::kSimds * static_cast<double>(run_.units.size());
  std::ranges::sort(paces_, {}, [](const Pace& pace) {
    return std::tuple(pace.mark->loop, pace.mark->sharers, pace.iterations);
  });
  for (auto first = paces_.begin(); first != paces_.end();) {
    auto end = std::adjacent_find(first, paces_.end(), [&](const Pace& slower, const Pace& faster) {
      return faster.mark->loop != slower.mark->loop || faster.mark->sharers != slower.mark->sharers ||
             faster.iterations >
                 (compete ? slower.iterations * kSameRank : slower.iterations * kSamePace + 1 / elapsed);
    });
    if (end != paces_.end()) ++end;
    double sum = 0;
    for (const Pace& pace : std::span(first, end)) sum += pace.iterations;
    for (Pace& pace : std::span(first, end)) pace.iterations = sum / static_cast<double>(end - first);
    first = end;
  }
}

bool LoopSkipper::order_skips(double elapsed, double leap) {
  double rate = 0;
  for (const Pace& pace : paces_) rate += pace.instructions;
  pool_paces(elapsed, rate);
  double cycles = leap * elapsed, fastest = 0;
  for (const Pace& pace : paces_) {
    TimedWave& wave = *pace.mark->wave;
    const std::int64_t left = iterations_left(wave, pace.mark->loop, wave.shared.memo->paths);
    const std::int64_t last = executable_.loops[pace.mark->loop].has_loop ? 1 : kLastIterations;
    cycles = std::min(cycles, static_cast<double>(left - last) / pace.iterations);
    fastest = std::max(fastest, pace.iterations);
    if (cycles * fastest < 1) return false;
  }
  if (rate * cycles < budget_ * kWorthSkipping) return false;
  const Pace& scout = paces_.back();
  const auto count = static_cast<std::int64_t>(cycles * scout.iterations);
  if (const std::int64_t steady = steady_iterations(*scout.mark->wave, scout.mark->loop, count);
      steady < count)
    cycles = static_cast<double>(std::max<std::int64_t>(steady, 0)) / scout.iterations;
  const auto order_for = [&](const Pace& pace) -> SkipOrder {
    auto iterations = static_cast<std::int64_t>(cycles * pace.iterations + 1e-6);
    // Two iterations often share a cache line.
    if (!executable_.loops[pace.mark->loop].has_loop) iterations &= ~1;
    return {pace.mark->loop, iterations,
            static_cast<Cycle>(static_cast<double>(iterations) / pace.iterations)};
  };
  // Time moves on for all, so a wave for which a long iteration is rounded away would be late by as much.
  const auto falls_short = [&](const Pace& pace) {
    return executable_.loops[pace.mark->loop].has_loop &&
           cycles - static_cast<double>(order_for(pace).cycles) > kShortfall * cycles;
  };
  if (std::ranges::any_of(paces_, falls_short)) return false;
  for (const Pace& pace : paces_) {
    const SkipOrder order = order_for(pace);
    if (order.iterations == 0) continue;
    pace.mark->wave->order = order;
    ordered_.push_back(pace.mark->wave);
  }
  return !ordered_.empty();
}

/// A wave that has been starved since loses its order.
bool LoopSkipper::has_orders(Cycle now) {
  if (now > orders_lapse_) {
    for (TimedWave* wave : ordered_) wave->order = {};
  }
  std::erase_if(ordered_, [](const TimedWave* wave) { return wave->order.loop < 0; });
  return !ordered_.empty();
}

void LoopSkipper::watch(Cycle now) {
  const double time = static_cast<double>(now) + skipped_.cycles;
  if (!ordered_.empty()) {
    if (has_orders(now)) return;
    // The waves skipped the same time, though one after another.
    for (int height = 0; height <= ordered_height_; ++height) {
      mark(windows_[height], height, time);
      for (Mark& mark : windows_[height].marks) mark.stamp.skipped = skipped_.cycles;
    }
    return;
  }
  for (int height = static_cast<int>(windows_.size()) - 1; height >= 0; --height) {
    Window& window = windows_[height];
    if (!holds(window)) {
      window.intervals = 0;
      window.length = 1;
      window.leap = kFirstLeap;
      mark(window, height, time);
      continue;
    }
    if (!measure(window, height, time)) continue;
    double rate = 0;
    for (const Pace& pace : paces_) rate += pace.instructions;
    double before = std::exchange(window.rate, rate);
    const double elapsed = time - window.begin;
    // The first interval fills queues and caches.
    const auto agrees = [&](double other) {
      return std::abs(rate - other) < other * kSettled * std::sqrt(window.length);
    };
    const bool as_before = window.intervals == 1 && agrees(window.settled_rate);
    if (as_before) before = window.settled_rate;
    if (++window.intervals > (height == 0 ? 2 : 1) || as_before) {
      const bool settled = agrees(before);
      if (!settled && window.length < kLongest) {
        window.length *= 2;
      } else if (order_skips(elapsed, window.leap)) {
        skipped_.cycles_per_instruction = settled ? 2 / (rate + before) : 1 / rate;
        window.settled_rate = 1 / skipped_.cycles_per_instruction;
        window.leap *= settled ? kLeapGrowth : 2;
        orders_lapse_ = now + static_cast<Cycle>(4 * elapsed);
        ordered_height_ = height;
        return;
      }
    }
    mark(window, height, time);
  }
}

}  // namespace wavesim::sim
