#include "sim/exec/fast_forward/fast_forward.h"

#include <limits>

#include "sim/exec/fast_forward/extrapolate.h"
#include "sim/exec/fast_forward/snapshot.h"

namespace wavesim::sim {
namespace {

/// A loop that cannot be extrapolated may take this many steps and runs, which is a few seconds' work.
constexpr std::int64_t kMostWork = std::int64_t{1} << 28;
/// An inner loop with fewer iterations is quicker to run than to extrapolate.
constexpr std::int64_t kShortLoopIterations = 16;

struct Checkpoint {
  Snapshot wave;
  std::int64_t iterations = 0;
};

/// What a pass through an inner loop did. A pass that starts from the same values does the same, so a deep
/// nest costs the sum of its trip counts and not their product.
struct Pass {
  RegisterValues before, after;
  std::int64_t first_iteration = -1;  ///< negative until a pass is known
  std::int64_t barriers = 0;
  int exit = 0;  ///< the instruction that it left for
};

class FastForward {
 public:
  FastForward(Wave& wave, const FastForwardCode& code) : wave_(wave), position_(wave.position), code_(code) {}

  std::int64_t run_iterations(int left, std::optional<std::int64_t> barriers) {
    const int loop = wave_.executable.sites[position_.pc].heads;
    const bool innermost = !wave_.executable.loops[loop].has_loop;
    const std::int64_t last_barrier =
        barriers ? position_.barriers + *barriers : std::numeric_limits<std::int64_t>::max();

    // An iteration shows that it is the last only by leaving, so the wave goes back to a checkpoint.
    const std::int64_t interval = innermost ? 8 : 1;
    std::array<Checkpoint, 2> checkpoints = {
        {{{wave_, code_.written[loop]}}, {{wave_, code_.written[loop]}}}};
    Checkpoint* older = checkpoints.data();
    Checkpoint* newer = older + 1;
    std::int64_t iterations = 0;
    std::int64_t failed_attempts = 0;
    std::int64_t next_attempt = 0;
    while (iteration() && position_.barriers <= last_barrier) {
      if (++iterations < newer->iterations + interval) continue;
      std::swap(older, newer);
      newer->wave.take(wave_);
      if (innermost && iterations >= next_attempt) {
        if (const std::int64_t extrapolated = extrapolate_iterations(wave_, code_, last_barrier);
            extrapolated > 0) {
          newer->wave.take(wave_);
          iterations += extrapolated;
        } else {
          newer->wave.restore(wave_);
          next_attempt = iterations + 2 * interval * ++failed_attempts;
        }
      }
      newer->iterations = iterations;
    }
    if (!barriers && left > 1 && iterations > 0) --iterations;
    const Checkpoint& checkpoint = newer->iterations <= iterations ? *newer : *older;
    checkpoint.wave.restore(wave_);
    for (std::int64_t done = checkpoint.iterations; done < iterations; ++done) iteration();
    return iterations;
  }

 private:
  void spend(std::int64_t work) {
    work_ += work;
    if (work_ > kMostWork) wave_.give_up();
  }

  bool iteration() {
    const auto execute = [&](std::span<const Step> steps) {
      spend(std::ssize(steps) + 1);
      for (const Step& step : steps) step.run(wave_, step);
    };
    return run_iteration(wave_, code_, execute, [&] { return pass(); });
  }

  /// Runs the inner loop at whose header the wave stands to its end. Returns false at a flag.
  bool pass() {
    const int header = position_.pc;
    const int loop = wave_.executable.sites[header].heads;
    const std::span<const isa::Reg> touched = code_.touched[loop];
    passes_.resize(code_.touched.size());
    Pass& last = passes_[loop];
    spend(std::ssize(touched));
    if (last.first_iteration == position_.iterations[loop] && last.before.held_by(wave_.registers, touched)) {
      last.after.restore(wave_.registers, touched);
      position_.barriers += last.barriers;
      wave_.go(header, last.exit);
      return true;
    }

    const std::int64_t first_iteration = position_.iterations[loop], barriers = position_.barriers;
    last.first_iteration = -1;
    last.before.take(wave_.registers, touched);
    while (iteration()) {
      if (position_.iterations[loop] == kShortLoopIterations) run_iterations(1, {});
    }
    if (position_.ended || wave_.executable.flow.in_loop(position_.pc, loop)) return false;
    last.after.take(wave_.registers, touched);
    last.first_iteration = first_iteration;
    last.barriers = position_.barriers - barriers;
    last.exit = position_.pc;
    return true;
  }

  Wave& wave_;
  Position& position_;
  const FastForwardCode& code_;
  std::int64_t work_ = 0;
  std::vector<Pass> passes_;  ///< by loop: the latest
};

}  // namespace

std::int64_t fast_forward(Wave& wave, const FastForwardCode& code, int left,
                          std::optional<std::int64_t> barriers) {
  return FastForward(wave, code).run_iterations(left, barriers);
}

}  // namespace wavesim::sim
