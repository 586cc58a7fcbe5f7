#include "sim/exec/path.h"

#include <algorithm>
#include <numeric>
#include <ranges>
#include <tuple>

#include "sim/exec/state/memory.h"
#include "support/error.h"

namespace wavesim::sim {
namespace {

constexpr int kPatientIterations = 16;

/// The blocks that come before or after one on some way through the code, going round no loop.
std::vector<char> in_line_with(const isa::ControlFlow& flow, int block) {
  std::vector<char> after(flow.blocks.size()), before(flow.blocks.size());
  after[block] = before[block] = 1;
  for (const int from : flow.order) {
    for (const int to : flow.blocks[from].successors)
      after[to] |= after[from] && flow.rank[to] > flow.rank[from];
  }
  for (const int from : std::views::reverse(flow.order)) {
    for (const int to : flow.blocks[from].successors)
      before[from] |= before[to] && flow.rank[to] > flow.rank[from];
  }
  std::ranges::transform(after, before, after.begin(), std::bit_or{});
  return after;
}

bool similar(int a, int b) { return a <= 2 * b && b <= 2 * a; }

/// Marks the chosen loop and its twins: on each way through the code that misses it, the loop most like it.
/// A twin is of similar size, or meets the chosen loop at barriers, as one that only loads for it does.
std::vector<char> long_loops(const Executable& executable, int chosen) {
  const isa::ControlFlow& flow = executable.flow;
  std::vector<char> is_long(flow.loops.size());
  if (chosen < 0) return is_long;
  const isa::Loop& goal = flow.loops[chosen];
  std::vector<int> likest_first(flow.loops.size());
  std::iota(likest_first.begin(), likest_first.end(), 0);
  std::ranges::stable_sort(likest_first, {}, [&](int index) {
    const isa::Loop& loop = flow.loops[index];
    return std::tuple(index != chosen, executable.loops[index].has_loop != executable.loops[chosen].has_loop,
                      std::abs(loop.mfmas - goal.mfmas), std::abs(loop.instructions - goal.instructions));
  });
  std::vector<char> served(flow.blocks.size());
  for (const int index : likest_first) {
    const int header = flow.block_of[flow.loops[index].header];
    const bool meets = executable.loops[index].has_barrier && executable.loops[chosen].has_barrier;
    if (served[header] || !(meets || similar(flow.loops[index].instructions, goal.instructions))) continue;
    is_long[index] = 1;
    std::ranges::transform(served, in_line_with(flow, header), served.begin(), std::bit_or{});
  }
  return is_long;
}

}  // namespace

Path::Path(const Executable& executable, PathChoice choice)
    : executable_(executable),
      goal_(choice.loop >= 0 ? choice.loop : executable.flow.main_loop),
      trip_count_(std::max(choice.trip_count, 1)) {
  if (goal_ >= std::ssize(executable.flow.loops)) {
    fail("there is no loop {}; the kernel has {}", goal_, executable.flow.loops.size());
  }
}

void Path::survey() const {
  const isa::ControlFlow& flow = executable_.flow;
  survey_.is_long = long_loops(executable_, goal_);
  survey_.to_end.resize(flow.blocks.size());
  survey_.to_latch.resize(flow.blocks.size());
  for (const int number : std::views::reverse(flow.order)) {
    const isa::Block& block = flow.blocks[number];
    const int loop = flow.loop_of[number];
    const bool last = block.end == std::ssize(executable_.sites);
    Merit& to_end = survey_.to_end[number] = {.ends = block.successors.empty() || last};
    Merit& to_latch = survey_.to_latch[number];
    for (const int next : block.successors) {
      if (flow.rank[next] <= flow.rank[number]) continue;
      const bool ends = to_end.ends || survey_.to_end[next].ends;
      to_end = to_end.brevity == 0 ? survey_.to_end[next] : std::max(to_end, survey_.to_end[next]);
      to_end.ends = ends;
      if (loop >= 0 && executable_.flow.block_in_loop(next, loop))
        to_latch = std::max(to_latch, survey_.to_latch[next]);
    }

    const int heads = executable_.sites[block.begin].heads;
    if (heads >= 0 && survey_.is_long[heads]) to_end.goal = std::max(to_end.goal, heads == goal_ ? 2 : 1);
    to_latch.goal = to_end.goal == 2 ? 2 : 0;
    for (int i = block.begin; i < block.end; ++i) {
      const isa::Instruction& instruction = executable_.program->instructions[i];
      const int mfmas = instruction.unit() == isa::Unit::mfma ? 1 : 0;
      const bool moves_data = instruction.unit() == isa::Unit::lds || instruction.unit() == isa::Unit::vmem;
      const int accesses = moves_data || instruction.has(isa::Trait::barrier) ? 1 : 0;
      to_latch.mfmas += mfmas;
      to_latch.accesses += accesses;
      --to_latch.brevity;
      --to_end.brevity;
      // Before the loop every prefetch is wanted. After it, the shortest way that stores is the usual one.
      if (loop < 0) to_end.mfmas += mfmas;
      if (to_end.goal > 0 && loop < 0) to_end.accesses += accesses;
      if (instruction.unit() == isa::Unit::vmem && instruction.has(isa::Trait::store)) {
        to_end.accesses = std::max(to_end.accesses, 1);
      }
    }
  }
}

bool Path::stays(int loop, int inside, int outside, std::int64_t iterations) const {
  const std::int64_t wanted = wanted_iterations(loop);
  const int header = executable_.flow.loops[loop].header, next = executable_.flow.blocks[inside].begin;
  const bool repeats = next == header || (executable_.sites[next].control == Control::jump &&
                                          executable_.program->instructions[next].target == header);
  const auto goal_of = [&](int block) { return block < 0 ? 0 : survey_.to_end[block].goal; };
  if (!repeats && iterations == wanted + 1 && !survey_.is_long[loop] && goal_of(inside) > goal_of(outside) &&
      !executable_.flow.in_loop(executable_.flow.loops[goal_].header, loop)) {
    return true;  // A later exit leads to the chosen loop.
  }
  return iterations < wanted || (iterations == wanted && !repeats);
}

Path::Choice Path::choose(int branch, std::array<int, 2> landings,
                          std::span<const std::int64_t> iterations) const {
  std::call_once(surveyed_, [this] { survey(); });
  const isa::ControlFlow& flow = executable_.flow;
  const auto block_at = [&](int instruction) {
    return instruction < std::ssize(flow.block_of) ? flow.block_of[instruction] : executable_.wraps ? 0 : -1;
  };
  const std::array first = {block_at(executable_.program->instructions[branch].target), block_at(branch + 1)};
  const std::array landed = {block_at(landings[0]), block_at(landings[1])};
  const int loop = flow.loop_around(branch);
  const auto inside = [&](int block) {
    return block >= 0 && loop >= 0 && executable_.flow.block_in_loop(block, loop);
  };
  for (const auto& ways : {first, landed}) {
    if (inside(ways[0]) == inside(ways[1])) continue;
    const int staying = inside(ways[0]) ? 0 : 1;
    return {stays(loop, first[staying], ways[1 - staying], iterations[loop]) == (staying == 0), true};
  }
  if (first[0] < 0 || first[1] < 0) return {};

  const std::array ends = {survey_.to_end[first[0]].ends, survey_.to_end[first[1]].ends};
  if (inside(first[0]) && ends[0] != ends[1] && iterations[loop] > wanted_iterations(loop)) {
    return {ends[0], true};  // Only one way passes an exit.
  }

  if (inside(first[0]) && executable_.loops[loop].has_loop &&
      iterations[loop] > wanted_iterations(loop) + kPatientIterations) {
    // The exit may hang on what some other way sets, so the ways take turns.
    return {(seeded_value(iterations[loop] << 32 | branch) & 1) != 0};
  }

  std::array<Merit, 2> merits;
  for (const int way : {0, 1}) {
    if (!inside(first[way])) {
      merits[way] = survey_.to_end[first[way]];
      merits[way].goal = landed[way] < 0 ? 0 : survey_.to_end[landed[way]].goal;
    } else if (flow.blocks[first[way]].begin != flow.loops[loop].header) {
      merits[way] = survey_.to_latch[first[way]];
    }
  }
  const Site& site = executable_.sites[branch];
  if (site.control == Control::exec && merits[0].goal == merits[1].goal && merits[0].ends == merits[1].ends) {
    return {!site.jumps_if_zero};  // Some lane is taken to be active.
  }
  return {merits[0] > merits[1]};
}

}  // namespace wavesim::sim
