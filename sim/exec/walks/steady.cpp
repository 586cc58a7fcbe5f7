#include "sim/exec/walks/steady.h"

#include <algorithm>

namespace wavesim::sim {
namespace {

/// The iterations are looked at in at most this many places, and in each for this many in a row.
constexpr std::int64_t kLooks = 64, kRow = 2, kLeastStep = 16;
constexpr std::int64_t kMostLengths = 1 << 14;
/// An iteration is of another kind if it differs by more than this factor, which alignment alone can give.
constexpr double kOtherKind = 2;

/// Runs until the wave is at the loop's header, and returns the sectors that it touched.
double go_round(TimedWave& wave, int loop) {
  const Executable& executable = wave.executable;
  const Position& position = wave.position;
  double sectors = 0;
  do {
    wave.walk(executable.address_steps,
              [&](const Step&, const Footprint& footprint) { sectors += footprint.count; });
  } while (!position.ended && executable.sites[position.pc].heads != loop &&
           executable.flow.in_loop(position.pc, loop));
  return sectors;
}

bool differ(double a, double b) { return std::max(a, b) > kOtherKind * std::min(a, b); }

std::int64_t alike_in_sectors(TimedWave& wave, int loop, std::int64_t count) {
  const std::int64_t step = std::max(count / kLooks, kLeastStep);
  if (wave.executable.sites[wave.position.pc].heads != loop) go_round(wave, loop);
  PassMemo memo;
  double first = 0;
  for (std::int64_t done = 0; done + kRow < count; done += step) {
    if (done > 0) FastForward(wave, wave.executable.fast_forward_code[0], memo).run(step - kRow);
    double sectors = 1;
    for (int turn = 0; turn < kRow; ++turn) sectors += go_round(wave, loop);
    if (done == 0) first = sectors;
    if (differ(first, sectors)) return done - step;
  }
  return count;
}

std::int64_t alike_in_length(TimedWave& wave, int loop, std::int64_t count) {
  const Executable& executable = wave.executable;
  const Position& position = wave.position;
  PassMemo& memo = wave.shared.memo->paths;
  while (!position.ended && executable.sites[position.pc].heads != loop) advance_on_path(wave, memo);
  double first = 0;
  for (std::int64_t done = 0; done < std::min(count, kMostLengths); ++done) {
    const std::int64_t before = position.tally.instructions;
    FastForward(wave, executable.path_code, memo).run(1);
    const auto length = static_cast<double>(position.tally.instructions - before);
    if (done == 0) first = length;
    if (differ(first, length)) return done - 1;
  }
  return count;
}

}  // namespace

std::int64_t steady_iterations(TimedWave& wave, int loop, std::int64_t count) {
  const bool nest = wave.executable.loops[loop].has_loop;
  if (count < (nest ? 2 : 2 * kLeastStep)) return count;
  const Registers registers = wave.registers;
  const Position start = wave.position;
  const std::int64_t steady = nest ? alike_in_length(wave, loop, count) : alike_in_sectors(wave, loop, count);
  wave.registers = registers;
  wave.position = start;
  return steady;
}

}  // namespace wavesim::sim
