#include "isa/analysis/join.h"

#include <set>

namespace wavesim::isa {

std::optional<Join> join_after(const ControlFlow& flow, int block) {
  Join join;
  std::vector<bool> met(flow.blocks.size());
  std::set<int> frontier;  // ranks
  while (!flow.blocks[block].successors.empty()) {
    for (const int next : flow.blocks[block].successors) {
      if (!met[next]) frontier.insert(flow.rank[next]);
      met[next] = true;
    }
    if (frontier.empty()) break;
    block = flow.order[frontier.extract(frontier.begin()).value()];
    if (frontier.empty()) {
      join.block = block;
      return join;
    }
    join.between.push_back(block);
  }
  return std::nullopt;
}

}  // namespace wavesim::isa
