#include "isa/analysis/control_flow.h"

#include <algorithm>
#include <numeric>
#include <tuple>

namespace wavesim::isa {
namespace {

bool ends_block(const Instruction& instruction) {
  return instruction.unit() == Unit::branch || instruction.has(Trait::end);
}

void find_blocks(const Program& program, ControlFlow& flow) {
  const auto& code = program.instructions;
  const int count = static_cast<int>(code.size());
  std::vector<char> starts(count + 1);
  starts[0] = starts[program.entry] = 1;
  for (int i = 0; i < count; ++i) {
    if (!ends_block(code[i])) continue;
    starts[i + 1] = 1;
    if (code[i].target != Instruction::kNoTarget) starts.at(code[i].target) = 1;
  }
  flow.block_of.resize(count);
  for (int i = 0; i < count; ++i) {
    if (starts[i] != 0) flow.blocks.emplace_back().begin = i;
    flow.blocks.back().end = i + 1;
    flow.block_of[i] = static_cast<int>(flow.blocks.size()) - 1;
  }
  for (int from = 0; from < std::ssize(flow.blocks); ++from) {
    const auto connect = [&](int instruction) {
      if (instruction == Instruction::kNoTarget || (instruction == count && !is_loop_body(program))) return;
      const int to = flow.block_of[instruction % count];
      if (std::ranges::count(flow.blocks[from].successors, to) > 0) return;
      flow.blocks[from].successors.push_back(to);
      flow.blocks[to].predecessors.push_back(from);
    };
    const int end = flow.blocks[from].end;
    if (falls_through(code[end - 1])) connect(end);
    connect(code[end - 1].target);
  }
}

/// Orders the blocks by a depth-first search. Code that the entry does not reach, such as a function called
/// through a pointer, forms trees of its own.
class SearchTree {
 public:
  SearchTree(ControlFlow& flow, int entry)
      : flow_(flow), first_(flow.blocks.size(), -1), end_(flow.blocks.size()) {
    order_from(entry);
    for (int block = 0; block < std::ssize(flow.blocks); ++block) order_from(block);
    flow.set_order(std::move(order_));
  }

  /// Whether the search reached `below` by way of `above`, or the two are one block.
  bool descends(int below, int above) const {
    return first_[below] >= first_[above] && first_[below] < end_[above];
  }

 private:
  /// Appends, in reverse postorder, the blocks that `root` is the first to reach.
  void order_from(int root) {
    if (first_[root] >= 0) return;
    first_[root] = reached_++;
    const auto first = std::ssize(order_);
    std::vector<int> path = {root};
    while (!path.empty()) {
      // A loop's exit is visited first and so comes last, after the loop has settled.
      int next = -1;
      for (const int successor : flow_.blocks[path.back()].successors) {
        if (first_[successor] < 0) next = std::max(next, successor);
      }
      if (next < 0) {
        end_[path.back()] = reached_;
        order_.push_back(path.back());
        path.pop_back();
      } else {
        first_[next] = reached_++;
        path.push_back(next);
      }
    }
    std::reverse(order_.begin() + first, order_.end());
  }

  const ControlFlow& flow_;
  std::vector<int> order_;
  std::vector<int> first_, end_;  ///< by block: the preorder numbers that it and its descendants take
  int reached_ = 0;
};

/// Havlak's loops: a header, and those of its descendants that lead back to it. Unlike natural loops they
/// include cycles with several entries, which hand-written kernels are full of.
void find_loops(ControlFlow& flow, const SearchTree& tree) {
  std::vector<int> last_header(flow.blocks.size(), -1);
  for (int header = 0; header < std::ssize(flow.blocks); ++header) {
    std::vector<int> open = flow.blocks[header].predecessors;
    if (std::ranges::none_of(open, [&](int from) { return tree.descends(from, header); })) continue;
    Loop loop{.header = flow.blocks[header].begin, .blocks = {header}};
    last_header[header] = header;
    while (!open.empty()) {
      const int block = open.back();
      open.pop_back();
      if (last_header[block] == header || !tree.descends(block, header)) continue;
      last_header[block] = header;
      loop.blocks.push_back(block);
      open.insert(open.end(), flow.blocks[block].predecessors.begin(), flow.blocks[block].predecessors.end());
    }
    std::ranges::sort(loop.blocks);
    flow.loops.push_back(std::move(loop));
  }
}

void nest_loops(const Program& program, ControlFlow& flow) {
  std::vector<int> outer_first(flow.loops.size());
  std::iota(outer_first.begin(), outer_first.end(), 0);
  std::ranges::stable_sort(outer_first, std::greater(),
                           [&](int loop) { return flow.loops[loop].blocks.size(); });
  flow.loop_of.assign(flow.blocks.size(), -1);
  for (const int index : outer_first) {
    Loop& loop = flow.loops[index];
    loop.parent = flow.loop_around(loop.header);
    for (const int block : loop.blocks) flow.loop_of[block] = index;
  }
  for (std::size_t i = 0; i < program.instructions.size(); ++i) {
    const int index = flow.loop_around(i);
    if (index < 0) continue;
    ++flow.loops[index].instructions;
    if (program.instructions[i].unit() == Unit::mfma) ++flow.loops[index].mfmas;
  }
}

/// Which loops load from global memory, leaving out their inner loops.
std::vector<bool> loading_loops(const Program& program, const ControlFlow& flow) {
  std::vector<bool> loads(flow.loops.size());
  for (std::size_t i = 0; i < program.instructions.size(); ++i) {
    const Instruction& instruction = program.instructions[i];
    const int loop = flow.loop_around(i);
    if (loop >= 0 && instruction.unit() == Unit::vmem && instruction.has(Trait::load)) loads[loop] = true;
  }
  return loads;
}

/// The innermost loop with the most MFMAs. Of two with as many, the one that loads, since the other is a tail
/// that drains the LDS; and then the shorter, since the longer is its masked copy.
/// Without MFMAs, the largest, taking each level of nesting for several iterations.
int choose_main_loop(const Program& program, const ControlFlow& flow) {
  constexpr double kIterationsPerLevel = 8;
  const std::vector<Loop>& loops = flow.loops;
  const std::vector<bool> loads = loading_loops(program, flow);
  std::vector<bool> holds_matrix_loop(loops.size());
  std::vector<double> weight;
  for (const Loop& loop : loops) {
    weight.push_back(loop.instructions);
    for (int outer = loop.parent; outer >= 0; outer = loops[outer].parent) {
      weight.back() *= kIterationsPerLevel;
      if (loop.mfmas > 0) holds_matrix_loop[outer] = true;
    }
  }
  const auto score = [&](int index) {
    const int mfmas = holds_matrix_loop[index] ? 0 : loops[index].mfmas;
    return std::tuple(mfmas, mfmas > 0 && loads[index],
                      mfmas > 0 ? -loops[index].instructions : weight[index]);
  };
  int best = -1;
  for (int index = 0; index < std::ssize(loops); ++index) {
    if (best < 0 || score(index) > score(best)) best = index;
  }
  return best;
}

}  // namespace

void ControlFlow::set_order(std::vector<int> blocks_in_order) {
  order = std::move(blocks_in_order);
  rank.resize(order.size());
  for (int i = 0; i < std::ssize(order); ++i) rank[order[i]] = i;
}

bool falls_through(const Instruction& instruction) {
  return !ends_block(instruction) || instruction.has(Trait::conditional) || instruction.has(Trait::call);
}

std::vector<bool> reachable(const Program& program) {
  std::vector<bool> reached(program.instructions.size());
  for (std::vector<int> open = {program.entry}; !open.empty();) {
    const int index = open.back();
    open.pop_back();
    if (index == Instruction::kNoTarget || index >= std::ssize(reached) || reached[index]) continue;
    reached[index] = true;
    open.push_back(program.instructions[index].target);
    if (falls_through(program.instructions[index])) open.push_back(index + 1);
  }
  return reached;
}

ControlFlow control_flow(const Program& program) {
  ControlFlow flow;
  if (program.instructions.empty()) return flow;
  find_blocks(program, flow);
  find_loops(flow, SearchTree(flow, flow.block_of[program.entry]));
  nest_loops(program, flow);
  flow.main_loop = choose_main_loop(program, flow);
  return flow;
}

}  // namespace wavesim::isa
