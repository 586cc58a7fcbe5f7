#include "sim/exec/fast_forward/silent_trips.h"

#include <limits>

#include "sim/exec/fast_forward/leap.h"
#include "sim/exec/fast_forward/snapshot.h"

namespace wavesim::sim {
namespace {

/// Steps and runs of a loop that cannot be leapt over: a few seconds' work.
constexpr std::int64_t kMostWork = std::int64_t{1} << 28;
/// An inner loop with fewer trips is quicker to run than to leap over.
constexpr std::int64_t kShortLoopTrips = 16;

struct Checkpoint {
  Snapshot wave;
  std::int64_t trips = 0;
};

/// What a pass through an inner loop did. A pass that starts from the same values does the same, so a deep
/// nest costs the sum of its trip counts and not their product.
struct Pass {
  RegisterValues before, after;
  std::int64_t first_trip = -1;  ///< negative until a pass is known
  std::int64_t barriers = 0;
  int exit = 0;  ///< the instruction that it left for
};

class SilentRun {
 public:
  SilentRun(Wave& wave, const SilentCode& code) : wave_(wave), position_(wave.position), code_(code) {}

  std::int64_t run_trips(int left, std::optional<std::int64_t> barriers) {
    const int loop = wave_.executable.sites[position_.pc].heads;
    const bool innermost = !wave_.executable.loops[loop].has_loop;
    const std::int64_t last_barrier =
        barriers ? position_.barriers + *barriers : std::numeric_limits<std::int64_t>::max();

    // A trip shows that it is the last only by leaving, so the wave goes back to a checkpoint.
    const std::int64_t interval = innermost ? 8 : 1;
    std::array<Checkpoint, 2> checkpoints = {
        {{{wave_, code_.written[loop]}}, {{wave_, code_.written[loop]}}}};
    Checkpoint* older = checkpoints.data();
    Checkpoint* newer = older + 1;
    std::int64_t trips = 0;
    std::int64_t failed_leaps = 0;
    std::int64_t next_leap = 0;
    while (trip() && position_.barriers <= last_barrier) {
      if (++trips < newer->trips + interval) continue;
      std::swap(older, newer);
      newer->wave.take(wave_);
      if (innermost && trips >= next_leap) {
        if (const std::int64_t leapt = leap(wave_, code_, last_barrier); leapt > 0) {
          newer->wave.take(wave_);
          trips += leapt;
        } else {
          newer->wave.restore(wave_);
          next_leap = trips + 2 * interval * ++failed_leaps;
        }
      }
      newer->trips = trips;
    }
    if (!barriers && left > 1 && trips > 0) --trips;
    const Checkpoint& checkpoint = newer->trips <= trips ? *newer : *older;
    checkpoint.wave.restore(wave_);
    for (std::int64_t done = checkpoint.trips; done < trips; ++done) trip();
    return trips;
  }

 private:
  void spend(std::int64_t work) {
    work_ += work;
    if (work_ > kMostWork) wave_.give_up();
  }

  bool trip() {
    const auto execute = [&](std::span<const Step> steps) {
      spend(std::ssize(steps) + 1);
      for (const Step& step : steps) step.run(wave_, step);
    };
    return run_trip(wave_, code_, execute, [&] { return pass(); });
  }

  /// Runs the inner loop at whose header the wave stands to its end. Returns false at a flag.
  bool pass() {
    const int header = position_.pc;
    const int loop = wave_.executable.sites[header].heads;
    const std::span<const isa::Reg> touched = code_.touched[loop];
    passes_.resize(code_.touched.size());
    Pass& last = passes_[loop];
    spend(std::ssize(touched));
    if (last.first_trip == position_.trips[loop] && last.before.held_by(wave_.registers, touched)) {
      last.after.restore(wave_.registers, touched);
      position_.barriers += last.barriers;
      wave_.go(header, last.exit);
      return true;
    }

    const std::int64_t first_trip = position_.trips[loop], barriers = position_.barriers;
    last.first_trip = -1;
    last.before.take(wave_.registers, touched);
    while (trip()) {
      if (position_.trips[loop] == kShortLoopTrips) run_trips(1, {});
    }
    if (position_.ended || wave_.executable.flow.in_loop(position_.pc, loop)) return false;
    last.after.take(wave_.registers, touched);
    last.first_trip = first_trip;
    last.barriers = position_.barriers - barriers;
    last.exit = position_.pc;
    return true;
  }

  Wave& wave_;
  Position& position_;
  const SilentCode& code_;
  std::int64_t work_ = 0;
  std::vector<Pass> passes_;  ///< by loop: the latest
};

}  // namespace

std::int64_t run_silent_trips(Wave& wave, const SilentCode& code, int left,
                              std::optional<std::int64_t> barriers) {
  return SilentRun(wave, code).run_trips(left, barriers);
}

}  // namespace wavesim::sim
