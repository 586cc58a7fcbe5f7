#pragma once

#include <vector>

#include "isa/program.h"

namespace wavesim::isa {

/// Instructions [begin, end), entered only at the first and left only after the last. A call leads both
/// to its callee, where known, and to the next block; a return leads nowhere.
struct Block {
  int begin = 0, end = 0;
  std::vector<int> successors, predecessors;
};

/// Blocks that all lead to each other. The header is an entry; hand-written code may have others.
struct Loop {
  int header = 0;           ///< instruction index
  std::vector<int> blocks;  ///< sorted; those of inner loops included
  int parent = -1;
  int instructions = 0;  ///< these two leave out inner loops
  int mfmas = 0;
};

struct ControlFlow {
  std::vector<Block> blocks;
  std::vector<int> block_of;  ///< by instruction
  std::vector<int> order;     ///< every block, each before its successors unless a cycle forbids it
  std::vector<int> rank;      ///< by block: its place in `order`
  std::vector<Loop> loops;    ///< in order of address
  std::vector<int> loop_of;   ///< the innermost loop of each block, or -1
  int main_loop = -1;         ///< the likeliest to hold the kernel's time, going by the code alone

  /// Sets `order`, and `rank` to match. Nothing else writes either.
  void set_order(std::vector<int> blocks_in_order);

  /// The innermost loop around an instruction, or -1.
  int loop_around(int instruction) const { return loop_of[block_of[instruction]]; }
  /// Whether `inner`, which may be -1, is the loop `outer` or lies within it.
  bool is_within(int inner, int outer) const {
    while (inner >= 0 && inner != outer) inner = loops[inner].parent;
    return inner == outer;
  }
  bool block_in_loop(int block, int loop) const { return is_within(loop_of[block], loop); }
  bool in_loop(int instruction, int loop) const { return is_within(loop_around(instruction), loop); }
};

ControlFlow control_flow(const Program& program);

/// Whether the next instruction can follow this one.
bool falls_through(const Instruction& instruction);
/// For each instruction, whether known branches can lead to it from the entry.
std::vector<bool> reachable(const Program& program);

}  // namespace wavesim::isa
