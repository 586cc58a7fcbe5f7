#include "sim/check/trail.h"

#include <algorithm>
#include <bitset>
#include <deque>
#include <ranges>
#include <string>
#include <unordered_map>

#include "isa/analysis/hazards.h"
#include "isa/text/text.h"

namespace wavesim::sim {
namespace {

using isa::Instruction;
using isa::Trait;
using RegisterSet = std::bitset<isa::kRegCount>;

RegisterSet set_of(const isa::RegList& list) {
  RegisterSet set;
  for (const isa::RegRange range : list) {
    for (int reg = range.first; reg < range.end(); ++reg) set[reg] = true;
  }
  return set;
}

std::vector<int> instructions_of(StreamSource& wave) {
  std::vector<int> order;
  for (Stream stream; !stream.last;) {
    wave.refill(stream, 0);
    for (const StreamOp& op : stream.ops) order.push_back(static_cast<int>(op.instruction));
  }
  return order;
}

/// Walks one wave's run backwards, keeping the registers on which stores and branches depend.
void find_unstored(const isa::Program& program, const std::vector<int>& order, int wave, Trail& trail) {
  struct LastWrite {
    int instruction = 0;
    int reg = 0;
    bool read = false;
  };
  std::vector<LastWrite> last_writes;
  std::vector<bool> matters(program.instructions.size());
  RegisterSet needed, read_later, written_later;
  for (const int i : std::views::reverse(order)) {
    const Instruction& instruction = program.instructions[i];
    const isa::RegisterUse use = isa::register_use(instruction);
    const RegisterSet reads = set_of(use.reads), writes = set_of(use.writes);
    if (writes.none() || instruction.has(Trait::store) || (writes & needed).any()) {
      matters[i] = true;
      needed = (needed & ~writes) | reads;
    }
    for (const isa::RegRange range : use.writes) {
      for (int reg = range.first; reg < range.end(); ++reg) {
        if (!written_later[reg]) last_writes.push_back({i, reg, read_later[reg]});
      }
    }
    read_later |= reads;
    written_later |= writes;
  }
  for (const auto& [instruction, reg, read] : last_writes) {
    if (matters[instruction]) continue;
    if (!read) trail.unstored.emplace(wave, reg);
    if (program.instructions[instruction].unit() == isa::Unit::mfma)
      trail.unstored_mfma_results.emplace(wave, reg);
  }
}

/// The store without its data operand, which leaves what decides the bytes that it writes.
Instruction without_data(Instruction store) {
  store.operand[store.has(Trait::buffer) ? 0 : 1] = isa::kOff;
  return store;
}

/// A store is dead if a later one has the same address registers, and nothing between them writes those.
void find_dead_stores(const isa::Program& program, const std::vector<int>& order, Trail& trail) {
  struct Target {
    Instruction store;
    RegisterSet address;
  };
  std::vector<Target> later;
  for (const int i : std::views::reverse(order)) {
    const Instruction& instruction = program.instructions[i];
    const RegisterSet writes = set_of(isa::register_use(instruction).writes);
    std::erase_if(later, [&](const Target& target) { return (target.address & writes).any(); });
    if (instruction.unit() != isa::Unit::vmem || !instruction.has(Trait::store) ||
        instruction.has(Trait::atomic))
      continue;
    const Instruction store = without_data(instruction);
    const auto is_alike = [&](const Target& target) {
      return target.store.opcode == store.opcode && target.store.operand == store.operand &&
             target.store.modifiers == store.modifiers;
    };
    if (std::ranges::any_of(later, is_alike)) {
      trail.dead_stores.insert(i);
    } else {
      later.push_back({store, set_of(isa::register_use(store).reads)});
    }
  }
}

bool does_work(const Instruction& instruction) {
  return !isa::is_idle(instruction) && instruction.unit() != isa::Unit::branch;
}

/// Labels and distances change with any edit, so a branch's target is named by the first work from there on.
std::string text_of(const isa::Program& program, const isa::Block& block) {
  std::string text;
  for (int i = block.begin; i < block.end; ++i) {
    const Instruction& instruction = program.instructions[i];
    if (does_work(instruction)) text += isa::to_text(instruction, program.target) + '\n';
  }
  if (const int target = program.instructions[block.end - 1].target; target != Instruction::kNoTarget) {
    const auto work =
        std::find_if(program.instructions.begin() + target, program.instructions.end(), does_work);
    if (work != program.instructions.end()) text += "to " + isa::to_text(*work, program.target);
  }
  return text;
}

std::vector<int> conditional_branches(const isa::Program& program) {
  std::vector<int> branches;
  for (int i = 0; i < std::ssize(program.instructions); ++i) {
    if (program.instructions[i].has(Trait::conditional)) branches.push_back(i);
  }
  return branches;
}

Turn turn_at(const std::vector<int>& branches, int instruction, bool taken) {
  return {static_cast<int>(std::ranges::lower_bound(branches, instruction) - branches.begin()), taken};
}

}  // namespace

Trail follow(const isa::Launch& launch, PathChoice path) {
  const Dispatch dispatch(launch, {}, {.path = path});
  Workgroup workgroup(dispatch, 0);
  Trail trail = {std::vector<std::int64_t>(launch.program->instructions.size())};
  for (int wave = 0; wave < workgroup.waves(); ++wave) {
    const std::vector<int> order = instructions_of(workgroup.wave(wave));
    for (const int instruction : order) ++trail.runs[instruction];
    add_constraints(*launch.program, order, trail.condition);
    find_dead_stores(*launch.program, order, trail);
    find_unstored(*launch.program, order, wave, trail);
  }
  return trail;
}

std::vector<isa::Block> edited_blocks(const isa::Program& program, const isa::Program& other) {
  const isa::ControlFlow flow = isa::control_flow(program), other_flow = isa::control_flow(other);
  std::unordered_map<std::string, int> surplus;  // by text: how many more blocks have it here than there
  for (const isa::Block& block : flow.blocks) ++surplus[text_of(program, block)];
  for (const isa::Block& block : other_flow.blocks) --surplus[text_of(other, block)];
  const std::vector<bool> reachable = isa::reachable(program);
  std::vector<isa::Block> edited;
  std::ranges::copy_if(flow.blocks, std::back_inserter(edited), [&](const isa::Block& block) {
    const std::string text = text_of(program, block);
    return reachable[block.begin] && !text.empty() && surplus[text] > 0;
  });
  return edited;
}

std::optional<std::vector<Turn>> detour(const isa::Program& program, const Trail& trail, int instruction) {
  if (trail.runs[instruction] > 0) return std::nullopt;
  const isa::ControlFlow flow = isa::control_flow(program);
  const int goal = flow.block_of[instruction];
  // A breadth-first search goes back from the goal to the nearest block that ran.
  std::vector<int> onward(flow.blocks.size(), -1);
  std::deque<int> pending = {goal};
  for (; !pending.empty() && trail.runs[flow.blocks[pending.front()].begin] == 0; pending.pop_front()) {
    for (const int earlier : flow.blocks[pending.front()].predecessors) {
      if (onward[earlier] >= 0 || earlier == goal) continue;
      onward[earlier] = pending.front();
      pending.push_back(earlier);
    }
  }
  if (pending.empty()) return std::nullopt;

  const std::vector<int> branches = conditional_branches(program);
  std::vector<Turn> turns;
  for (int block = pending.front(); block != goal; block = onward[block]) {
    const int last = flow.blocks[block].end - 1;
    if (!program.instructions[last].has(Trait::conditional)) continue;
    turns.push_back(
        turn_at(branches, last, program.instructions[last].target == flow.blocks[onward[block]].begin));
  }
  return turns;
}

bool branch_alike(const isa::Program& program, const isa::Program& other) {
  return std::ranges::equal(conditional_branches(program), conditional_branches(other), [&](int a, int b) {
    return program.instructions[a].opcode == other.instructions[b].opcode;
  });
}

std::optional<Turn> other_way(const isa::Program& program, const Trail& trail, int branch) {
  std::set<bool> ways;
  for (const auto& [constraint, place] : trail.condition) {
    if (place == branch)
      ways.insert(constraint.second == program.instructions[branch].has(Trait::taken_if_nonzero));
  }
  if (ways.size() != 1) return std::nullopt;
  return turn_at(conditional_branches(program), branch, !*ways.begin());
}

isa::Program with_turns(isa::Program program, const std::vector<Turn>& turns) {
  const std::vector<int> branches = conditional_branches(program);
  for (const auto [branch, taken] : turns) {
    Instruction& instruction = program.instructions[branches[branch]];
    instruction.opcode = isa::find_opcode("s_branch");
    if (!taken) instruction.target = branches[branch] + 1;
  }
  return program;
}

}  // namespace wavesim::sim
