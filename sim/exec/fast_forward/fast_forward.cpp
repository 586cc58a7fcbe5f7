#include "sim/exec/fast_forward/fast_forward.h"

#include <limits>

#include "sim/exec/fast_forward/extrapolate.h"
#include "support/integers.h"

namespace wavesim::sim {
namespace {

constexpr std::int64_t kUnlimited = std::numeric_limits<std::int64_t>::max();
/// An inner loop with fewer iterations is quicker to run than to extrapolate.
constexpr std::int64_t kShortLoopIterations = 16;
constexpr std::size_t kMostPasses = 4096;

struct Checkpoint {
  Snapshot wave;
  std::int64_t iterations = 0;
};

}  // namespace

std::int64_t FastForward::run_until_last(int left, std::optional<std::int64_t> barriers) {
  const int loop = wave_.executable.sites[position_.pc].heads;
  const bool innermost = !wave_.executable.loops[loop].has_loop;
  const std::int64_t last_barrier = barriers ? position_.barriers + *barriers : kUnlimited;

  // An iteration shows that it is the last only by leaving, so the wave goes back to a checkpoint.
  const std::int64_t interval = innermost ? 8 : 1;
  std::array<Checkpoint, 2> checkpoints = {{{{wave_, code_.written[loop]}}, {{wave_, code_.written[loop]}}}};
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
      if (const std::int64_t extrapolated = extrapolate_iterations(wave_, code_, last_barrier, kUnlimited);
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

void FastForward::run(std::int64_t count) {
  const int loop = wave_.executable.sites[position_.pc].heads;
  // Extrapolating costs as much as running this many iterations.
  constexpr std::int64_t kWorthExtrapolating = 96;
  for (std::int64_t pause = kShortLoopIterations; count > 0; pause *= 2) {
    if (!wave_.executable.loops[loop].has_loop && count > kWorthExtrapolating) {
      const Snapshot before(wave_, code_.written[loop]);
      const std::int64_t extrapolated = extrapolate_iterations(wave_, code_, kUnlimited, count);
      if (extrapolated == 0) before.restore(wave_);
      count -= extrapolated;
    }
    for (std::int64_t done = 0; done < pause && count > 0; ++done, --count) {
      if (!iteration()) return;
    }
  }
}

void FastForward::spend(std::int64_t work) {
  work_left_ -= work;
  if (work_left_ < 0) wave_.give_up();
}

bool FastForward::iteration() {
  const auto execute = [&](std::span<const Step> steps) {
    spend(std::ssize(steps) + 1);
    for (const Step& step : steps) step.run(wave_, step);
  };
  return run_iteration(wave_, code_, execute, [&] { return pass(); });
}

bool FastForward::run_to_exit(int loop) {
  for (std::int64_t done = 1; iteration(); ++done) {
    if (done == kShortLoopIterations && !code_.uses_memory[loop]) run_until_last(1, {});
  }
  return !position_.ended && !wave_.executable.flow.in_loop(position_.pc, loop);
}

bool FastForward::pass() {
  const int header = position_.pc;
  const int loop = wave_.executable.sites[header].heads;
  if (code_.uses_memory[loop]) return run_to_exit(loop);
  const std::span<const isa::Reg> inputs = code_.inputs[loop], touched = code_.touched[loop];
  spend(std::ssize(touched));
  const std::uint64_t key = hash_of(wave_.registers, inputs) + wave_.registers.active() * 3 +
                            mix_bits(position_.iterations[loop] << 24 | header);
  if (const auto known = memo_.passes_.find(key);
      known != memo_.passes_.end() && known->second.before.held_by(wave_.registers, inputs)) {
    const PassMemo::Pass& same = known->second;
    same.after.restore(wave_.registers, touched);
    position_.tally.add(same.tally);
    position_.barriers += same.barriers;
    position_.iterations[loop] = same.iterations;
    wave_.go(header, same.exit);
    return true;
  }

  PassMemo::Pass pass{.tally = position_.tally, .barriers = position_.barriers};
  pass.before.take(wave_.registers, inputs);
  if (!run_to_exit(loop)) return false;
  pass.after.take(wave_.registers, touched);
  pass.tally = position_.tally.since(pass.tally);
  pass.barriers = position_.barriers - pass.barriers;
  pass.iterations = position_.iterations[loop];
  pass.exit = position_.pc;
  if (memo_.passes_.size() == kMostPasses) memo_.passes_.clear();
  memo_.passes_.insert_or_assign(key, std::move(pass));
  return true;
}

void advance_on_path(Wave& wave, PassMemo& memo) {
  const Executable& executable = wave.executable;
  const Site& site = executable.sites[wave.position.pc];
  if (site.heads >= 0) {
    FastForward(wave, executable.path_code, memo).pass();
  } else {
    wave.execute(executable.path_code.steps, site.run_end);
    wave.leave_run(site.run_end - 1);
  }
}

std::int64_t iterations_left(Wave& wave, int loop, PassMemo& memo) {
  const Executable& executable = wave.executable;
  const FastForwardCode& code = executable.path_code;
  const Snapshot before(wave, code.written[loop]);
  Position& position = wave.position;
  const std::int64_t passed =
      position.iterations[loop] - (executable.sites[position.pc].heads == loop ? 1 : 0);
  while (!position.ended && executable.flow.in_loop(position.pc, loop) && !executable.sites[position.pc].flag)
    advance_on_path(wave, memo);
  const std::int64_t left = position.iterations[loop] - passed;
  before.restore(wave);
  return left;
}

}  // namespace wavesim::sim
