#include "sim/exec/work_item_axes.h"

#include <algorithm>
#include <utility>

#include "isa/tables/features.h"
#include "sim/exec/slice.h"

namespace wavesim::sim {
namespace {

constexpr std::uint32_t kIdBits = 10;

/// Whether the instruction takes only bits of the id along x from a register that packs all three.
bool extracts_first_id(const isa::Instruction& instruction) {
  const auto& operand = instruction.operand;
  if (instruction.is(isa::Arithmetic::bit_and))
    return !operand[1].is_reg() && operand[1].value < 1U << kIdBits;
  return instruction.is(isa::Arithmetic::extract_bits) && !operand[2].is_reg() && !operand[3].is_reg() &&
         operand[2].value + operand[3].value <= kIdBits;
}

bool holds(const isa::RegList& list, isa::Reg reg) {
  return std::ranges::any_of(list,
                             [&](isa::RegRange range) { return reg >= range.first && reg < range.end(); });
}

}  // namespace

bool uses_second_axis(const isa::Program& program) {
  if (!program.descriptor || program.descriptor->work_item_axes < 2) return false;
  const isa::ControlFlow flow = isa::control_flow(program);
  const Slice slice = slice_program(program, flow, Stores::narrow, false);
  const bool packed = isa::feature::kPackedWorkItemId.on(program.target);
  const isa::Reg id = isa::kFirstVgpr + (packed ? 0 : 1);

  std::vector<char> reached(flow.blocks.size());
  for (std::vector<int> open = {flow.block_of[program.entry]}; !open.empty();) {
    const int number = open.back();
    open.pop_back();
    if (std::exchange(reached[number], 1) != 0) continue;
    const isa::Block& block = flow.blocks[number];
    bool overwritten = false;
    for (int index = block.begin; index < block.end && !overwritten; ++index) {
      const isa::Instruction& instruction = program.instructions[index];
      const isa::RegisterUse use = isa::register_use(instruction);
      const bool matters = slice.needed[index] != 0 || counts_as_memory(instruction.unit());
      if (matters && holds(use.reads, id) && !(packed && extracts_first_id(instruction))) return true;
      overwritten = holds(use.writes, id);
    }
    if (!overwritten) open.insert(open.end(), block.successors.begin(), block.successors.end());
  }
  return false;
}

}  // namespace wavesim::sim
