#include "sim/check/path_condition.h"

#include <boost/container_hash/hash.hpp>
#include <optional>
#include <vector>

#include "isa/text/text.h"

namespace wavesim::sim {
namespace {

/// A value number, as compilers use them: equal computations on equal inputs get equal hashes.
struct ValueNumber {
  std::size_t hash = 0;
  bool constant = false;
};

/// Hashes all of an instruction but its choice of registers.
std::size_t operation_hash(isa::Instruction instruction, isa::Target target) {
  for (isa::Operand& operand : instruction.operand) {
    if (operand.is_reg()) operand.value = operand.is_scalar_reg() ? 0 : isa::kFirstVgpr;
  }
  return boost::hash_value(isa::to_text(instruction, target));
}

}  // namespace

void add_constraints(const isa::Program& program, std::span<const int> order, PathCondition& condition) {
  std::vector<ValueNumber> values(isa::kRegCount);
  for (std::size_t reg = 0; reg < values.size(); ++reg) values[reg].hash = reg;
  std::vector<std::optional<std::size_t>> operations(program.instructions.size());
  for (std::size_t step = 0; step + 1 < order.size(); ++step) {
    const int index = order[step];
    const isa::Instruction& instruction = program.instructions[index];
    const isa::RegisterUse use = isa::register_use(instruction);
    ValueNumber value = {.constant = !instruction.has(isa::Trait::load)};
    for (const isa::RegRange range : use.reads) {
      for (int reg = range.first; reg < range.end(); ++reg) {
        boost::hash_combine(value.hash, values[reg].hash);
        value.constant = value.constant && values[reg].constant;
      }
    }
    if (instruction.has(isa::Trait::conditional)) {
      const bool taken = order[step + 1] != index + 1;
      if (!value.constant)
        condition.try_emplace({value.hash, taken == instruction.has(isa::Trait::taken_if_nonzero)}, index);
      continue;
    }
    if (!operations[index]) operations[index] = operation_hash(instruction, program.target);
    for (const isa::RegRange range : use.writes) {
      for (int reg = range.first; reg < range.end(); ++reg) {
        boost::hash_combine(value.hash, *operations[index]);
        values[reg] = value;
      }
    }
  }
}

}  // namespace wavesim::sim
