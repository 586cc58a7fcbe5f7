#include "sim/check/guesses.h"

#include <algorithm>

namespace wavesim::sim {
namespace {

constexpr std::size_t kMostGuesses = 14;

}  // namespace

std::vector<Guess> guesses_for(const isa::Program& program) {
  std::vector<Guess> guesses = {{0}, {1}, {1 << 16}, {~0U}, {1, 1}, {128, -1}};
  for (const isa::Instruction& instruction : program.instructions) {
    if (!instruction.opcode->is_scalar_compare()) continue;
    for (const isa::Operand& operand : {instruction.operand[0], instruction.operand[1]}) {
      const Guess guess = {operand.value};
      if (!operand.is_reg() && guesses.size() < kMostGuesses && std::ranges::count(guesses, guess) == 0)
        guesses.push_back(guess);
    }
  }
  return guesses;
}

}  // namespace wavesim::sim
