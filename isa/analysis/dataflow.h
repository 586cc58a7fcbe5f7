#pragma once

#include <optional>
#include <set>
#include <vector>

#include "isa/analysis/control_flow.h"

namespace wavesim::isa {

/// Runs a forward analysis until nothing changes. Every block runs at least once, and its last run starts
/// from its final state.
///
/// `run(block, state)` turns the state at a block's start into that at its end. `state.merge(other)` widens a
/// state to hold on either path, and says whether it changed. A block that nothing leads to starts with
/// State(). Unless `through_calls` is set, so does the block after a call.
template <typename State, typename Run>
void run_forward(const Program& program, const ControlFlow& flow, Run run, bool through_calls = false) {
  const int count = static_cast<int>(flow.blocks.size());
  std::vector<std::optional<State>> at_start(count);
  std::set<int> again;  // ranks of blocks that have run, and whose state has since widened

  for (int unseen = 0; unseen < count || !again.empty();) {
    const int index = flow.order[again.empty() ? unseen++ : again.extract(again.begin()).value()];
    if (!at_start[index]) at_start[index].emplace();
    State state = *at_start[index];
    const Block& block = flow.blocks[index];
    run(block, state);
    const bool calls = program.instructions[block.end - 1].has(Trait::call);
    for (const int next : block.successors) {
      if (calls && !through_calls && flow.blocks[next].begin == block.end) continue;
      if (!at_start[next]) {
        at_start[next] = state;
      } else if (at_start[next]->merge(state) && flow.rank[next] < unseen) {
        again.insert(flow.rank[next]);
      }
    }
  }
}

/// Calls run_forward with a `run` that returns a vector, and joins the vectors of each block's last run.
template <typename State, typename Run>
auto collect_forward(const Program& program, const ControlFlow& flow, Run run) {
  using Found = std::invoke_result_t<Run, const Block&, State&>;
  std::vector<Found> by_block(flow.blocks.size());
  run_forward<State>(program, flow, [&](const Block& block, State& state) {
    by_block[&block - flow.blocks.data()] = run(block, state);
  });
  Found all;
  for (const Found& found : by_block) all.insert(all.end(), found.begin(), found.end());
  return all;
}

}  // namespace wavesim::isa
