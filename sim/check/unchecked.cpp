#include "sim/check/unchecked.h"

#include <fmt/core.h>

namespace wavesim::sim {

bool addresses_lds(const isa::Instruction& instruction) {
  return instruction.loads_to_lds() ||
         (instruction.unit() == isa::Unit::lds && semantics_of(*instruction.opcode).memory.bytes != 0);
}

Unchecked what_runs_missed(const isa::Launch& launch, const CodeFacts& code, const Sightings& seen,
                           int iterations) {
  const isa::Program& program = *launch.program;
  Unchecked missed;
  const auto list = [&](std::string_view what, auto applies) {
    std::vector<int> found;
    for (int i = 0; i < std::ssize(seen.fates); ++i) {
      if (applies(seen.fates[i], i)) found.push_back(i);
    }
    if (found.empty()) return false;
    missed.sentences.push_back(
        fmt::format("{}: {}{}.", what, place_of(program, found[0]),
                    found.size() > 1 ? fmt::format(" and {} more", found.size() - 1) : ""));
    return true;
  };
  const auto list_lds = [&](std::string_view which, auto applies) {
    missed.misses_lds |= list(fmt::format("LDS accesses {}", which), applies);
  };
  list_lds("whose addresses are unknown", [](Fate fate, int) { return fate.unknown_lds; });
  list_lds("whose lanes are unknown, for other values than were tried",
           [](Fate fate, int) { return fate.unknown_lanes && !fate.unknown_lds; });
  list("Bounds, wrapped offsets and ordering of global accesses whose addresses are unknown",
       [](Fate fate, int) { return fate.unknown_global; });
  list("Ordering in global memory after flags whose values are unknown",
       [](Fate fate, int) { return fate.unknown_flag; });
  list("Other orders than one in which the workgroups come to an atomic",
       [](Fate fate, int) { return fate.takes_ticket; });
  if (program.descriptor && program.descriptor->has_dynamic_stack) {
    missed.sentences.emplace_back("Bounds of scratch, since the stack's size is set at run time.");
  } else {
    list("Bounds of scratch accesses whose offsets are unknown",
         [](Fate fate, int) { return fate.unknown_scratch; });
  }
  if (!code.follows_unwritten) {
    missed.sentences.push_back(fmt::format("Reads of what was never written, since {}.",
                                           program.descriptor
                                               ? "registers are chosen at run time"
                                               : "no kernel descriptor says what a wave starts with"));
  }
  list("Reads of unwritten LDS or scratch, after what may write anywhere in them",
       [&](Fate, int index) { return index == seen.unwritten.first_unfollowed; });
  list("Unwritten values that go to a workspace, or that a mask may hide",
       [&](Fate, int index) { return index == seen.unwritten.first_lost; });
  list("Values that are unwritten on some of the paths that were tried, and may be on none that runs",
       [&](Fate, int index) {
         const auto use = seen.unwritten.uses.find(index);
         return use != seen.unwritten.uses.end() && !use->second.sure;
       });
  if (iterations == 0) return missed;
  list_lds("on no path that was tried",
           [&](Fate fate, int index) { return !fate.reached && addresses_lds(program.instructions[index]); });
  missed.sentences.push_back(
      fmt::format("LDS ordering and unwritten values on other paths through unknown branches, and past {} "
                  "iterations of a loop.",
                  iterations));
  return missed;
}

}  // namespace wavesim::sim
