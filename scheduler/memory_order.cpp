#include "scheduler/memory_order.h"

#include <algorithm>

#include "isa/analysis/hazards.h"

namespace wavesim::scheduler {

namespace {

using isa::Instruction;
using isa::Trait;
using isa::Unit;

bool shares_memory(const Instruction& instruction) {
  if (instruction.unit() != Unit::vmem && instruction.unit() != Unit::smem) return false;
  return !instruction.has(Trait::load) || instruction.has(Trait::store) || instruction.has(Trait::flat) ||
         instruction.loads_to_lds();
}

bool is_pinned(const Operation& operation) {
  if (operation.copies[0].empty()) return true;
  const Instruction& instruction = operation.copies[0][0].instruction;
  if (instruction.has(Trait::wait) || instruction.has(Trait::barrier)) return false;
  return instruction.unit() == Unit::branch || instruction.unit() == Unit::internal ||
         isa::is_nop(instruction) || instruction.has(Trait::hidden_state);
}

/// Orders the users of one resource: an exclusive one against all others, and shared ones only against those.
class Chain {
 public:
  explicit Chain(std::vector<Edge>& edges) : edges_(edges) {}

  void add(int operation, bool exclusive) {
    follow(operation);
    if (!exclusive) return shared_.push_back(operation);
    for (const int earlier : shared_) edges_.push_back({earlier, operation});
    shared_.clear();
    last_ = operation;
  }
  /// After the last exclusive user, without holding up later ones.
  void follow(int operation) {
    if (last_ >= 0) edges_.push_back({last_, operation});
  }

 private:
  std::vector<Edge>& edges_;
  std::vector<int> shared_;
  int last_ = -1;
};

}  // namespace

bool communicates(const isa::Program& program, const isa::ControlFlow& flow, int header) {
  std::vector<bool> seen(flow.blocks.size());
  std::vector<int> pending = {flow.block_of[header]};
  while (!pending.empty()) {
    const isa::Block& block = flow.blocks[pending.back()];
    pending.pop_back();
    if (std::any_of(program.instructions.begin() + block.begin, program.instructions.begin() + block.end,
                    shares_memory)) {
      return true;
    }
    for (const int earlier : block.predecessors) {
      if (!seen[earlier]) pending.push_back(earlier);
      seen[earlier] = true;
    }
  }
  return false;
}

std::vector<Edge> memory_order(std::span<const Operation> operations, const std::vector<bool>& known_address,
                               bool strict) {
  std::vector<Edge> edges;
  Chain code(edges);
  Chain lds(edges);
  Chain unknown_lds(edges);
  Chain global(edges);
  for (int i = 0; i < std::ssize(operations); ++i) {
    const bool pinned = is_pinned(operations[i]);
    code.add(i, pinned);
    if (pinned) continue;
    const Instruction& instruction = operations[i].copies[0][0].instruction;
    const Unit unit = instruction.unit();
    const bool is_global = unit == Unit::vmem || unit == Unit::smem;
    if (strict) {
      if (is_global || unit == Unit::lds || unit == Unit::internal) global.add(i, true);
    } else if (is_global) {
      global.add(i, true);
    } else if (unit == Unit::lds) {
      lds.add(i, instruction.has(Trait::store));
      if (!known_address[i]) unknown_lds.add(i, true);
    } else if (instruction.has(Trait::barrier)) {
      lds.add(i, true);
      global.follow(i);
    }
  }
  return edges;
}

}  // namespace wavesim::scheduler
