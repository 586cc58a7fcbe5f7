#pragma once

#include <cstdint>
#include <optional>

#include "sim/exec/state/wave.h"

namespace wavesim::sim {

/// Runs whole iterations of the loop at whose header the wave stands, without a stream, and returns how many.
/// The wave is then at the header again. It stops `left` iterations before the loop ends or reaches a flag;
/// given `barriers`, it stops before it would pass more than that many, and may leave just one iteration.
std::int64_t fast_forward(Wave& wave, const FastForwardCode& code, int left,
                          std::optional<std::int64_t> barriers);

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
