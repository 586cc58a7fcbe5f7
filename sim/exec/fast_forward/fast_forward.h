#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>

#include "sim/exec/fast_forward/snapshot.h"
#include "sim/exec/state/wave.h"

namespace wavesim::sim {

/// What passes through loops did. A pass that starts from the same values does the same, so a deep nest costs
/// the sum of its trip counts and not their product. Waves of one launch can share it, on one thread.
class PassMemo {
 private:
  friend class FastForward;

  struct Pass {
    RegisterValues before, after;
    Tally tally;
    std::int64_t barriers = 0, iterations = 0;
    int exit = 0;  ///< the instruction that it left for
  };

  std::unordered_map<std::uint64_t, Pass> passes_;
};

/// Runs whole iterations of the loop at whose header a wave stands, without a stream.
class FastForward {
 public:
  /// A loop that cannot be extrapolated may take this many steps and runs, which is a few seconds' work.
  static constexpr std::int64_t kMostWork = std::int64_t{1} << 28;

  /// Beyond `most_work`, calls throw EndlessLoop.
  FastForward(Wave& wave, const FastForwardCode& code, PassMemo& memo, std::int64_t most_work = kMostWork)
      : wave_(wave), position_(wave.position), code_(code), memo_(memo), work_left_(most_work) {}

  /// Stops at the header, `left` iterations before the loop ends or reaches a flag, and returns how many it
  /// ran. Given `barriers`, it stops before it would pass more than that many, and may leave just one.
  std::int64_t run_until_last(int left, std::optional<std::int64_t> barriers);
  /// Runs exactly this many. The loop must have more.
  void run(std::int64_t count);
  /// Runs the loop to its end. Returns false if it stopped at a flag instead, or the wave ended.
  bool pass();

 private:
  void spend(std::int64_t work);
  bool iteration();
  bool run_to_exit(int loop);

  Wave& wave_;
  Position& position_;
  const FastForwardCode& code_;
  PassMemo& memo_;
  std::int64_t work_left_;
};

/// Takes a wave that is not at a flag through its next run, or the loop that it heads, by
/// Executable::path_code.
void advance_on_path(Wave& wave, PassMemo& memo);

/// How many iterations a wave will yet begin of a skippable loop that it is in, as far as the first that
/// comes to a flag. The wave is left as it was.
std::int64_t iterations_left(Wave& wave, int loop, PassMemo& memo);

/// Runs one iteration of the loop at whose header the wave stands, giving its steps to `execute`. At the
/// header of an inner loop it calls `pass`, which returns false if it met a flag there. Returns whether the
/// wave came round to the header without meeting a flag.
template <typename Execute, typename Pass>
bool run_iteration(Wave& wave, const FastForwardCode& code, Execute&& execute, Pass&& pass) {
  const Executable& executable = wave.executable;
  const Position& position = wave.position;
  const int header = position.pc;
  const int loop = executable.sites[header].heads;
  do {
    const Site& site = executable.sites[position.pc];
    if (site.flag) return false;
    if (site.heads >= 0 && site.heads != loop) {
      if (!pass()) return false;
    } else {
      execute(code.steps.of(position.pc, site.run_end));
      wave.leave_run(site.run_end - 1);
    }
    if (position.ended || !executable.flow.in_loop(position.pc, loop)) return false;
  } while (position.pc != header);
  return true;
}

}  // namespace wavesim::sim
