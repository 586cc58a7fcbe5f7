#include "sim/exec/assumptions.h"

#include <fmt/core.h>

#include "sim/exec/place.h"

namespace wavesim::sim {

std::vector<std::string> Assumptions::describe(const isa::Program& program, int iterations) const {
  constexpr std::array<std::string_view, std::tuple_size_v<decltype(first_)>> kTexts = {
      "Trip counts are unknown: the chosen loop runs {0} times, and any other once.",
      "Branches on unknown values lead to the chosen loop, and then by a short way to the stores.",
      "Where EXEC is unknown, no lane is masked off.",
      "Some LDS addresses are unknown, and taken to be free of bank conflicts.",
      "Global addresses are unknown; coalescing follows from the lanes' offsets.",
      "Some lanes' global offsets are unknown, and taken to be consecutive.",
      "A call to an unknown address is skipped.",
      "A jump to an unknown address ends the wave.",
      "The loop at {2} is too long to time whole: its later iterations are taken to last as the earlier ones "
      "do.",
      "The result of {1} is not computed, so it is unknown.",
  };
  std::vector<std::string> texts;
  for (std::size_t i = 0; i < first_.size(); ++i) {
    if (first_[i] == 0) continue;
    const int instruction = first_[i] - 1;
    texts.push_back(fmt::format(fmt::runtime(kTexts[i]), iterations,
                                program.instructions[instruction].opcode->name,
                                place_of(program, instruction)));
  }
  return texts;
}

}  // namespace wavesim::sim
