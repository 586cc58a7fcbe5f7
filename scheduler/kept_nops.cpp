#include "scheduler/kept_nops.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "isa/analysis/hazards.h"

namespace wavesim::scheduler {

namespace {

/// The wait states of the longest known rules, for two instructions that share a register and for two that do
/// not.
constexpr int kReach = 20, kReachIfUnrelated = 2;

bool overlap(const isa::RegList& some, const isa::RegList& others) {
  return std::ranges::any_of(some, [&](isa::RegRange one) {
    return std::ranges::any_of(others, [&](isa::RegRange other) { return one.overlaps(other); });
  });
}

/// Whether one writes a register that the other uses.
bool share_a_register(const isa::Instruction& first, const isa::Instruction& second) {
  const isa::RegisterUse a = isa::register_use(first), b = isa::register_use(second);
  return overlap(a.writes, b.reads) || overlap(a.writes, b.writes) || overlap(a.reads, b.writes);
}

}  // namespace

/// Measures distances in one program, along every path.
class KeptNops::Ruler {
 public:
  /// Neighbours are named by `original`, which also tells which nops are among `fill`.
  Ruler(const isa::Program& program, const isa::ControlFlow& flow, std::span<const int> original,
        std::span<const int> fill)
      : code_(program.instructions), flow_(flow), original_(original) {
    for (std::size_t i = 0; i < code_.size(); ++i)
      lengths_.push_back(std::ranges::binary_search(fill, original[i]) ? 0 : isa::wait_states_of(code_[i]));
  }

  Surroundings around(int nop) const { return {within_reach(nop, false), within_reach(nop, true)}; }
  void lengthen(int nop, int wait_states) { lengths_[nop] += wait_states; }

 private:
  std::vector<int> adjacent(int instruction, bool forward) const {
    const isa::Block& block = flow_.blocks[flow_.block_of[instruction]];
    const int next = instruction + (forward ? 1 : -1);
    if (next >= block.begin && next < block.end) return {next};
    std::vector<int> all;
    for (const int other : forward ? block.successors : block.predecessors)
      all.push_back(forward ? flow_.blocks[other].begin : flow_.blocks[other].end - 1);
    return all;
  }

  /// Lists the instructions within kReach of a nop by Dijkstra's algorithm, so the nearest come first.
  std::vector<Neighbour> within_reach(int nop, bool forward) const {
    std::set<std::pair<int, int>> pending;  // a distance, and an instruction
    std::set<int> seen = {nop};
    std::vector<Neighbour> neighbours;
    for (const int next : adjacent(nop, forward)) pending.emplace(0, next);
    while (!pending.empty() && pending.begin()->first < kReach) {
      const auto [distance, i] = pending.extract(pending.begin()).value();
      if (!seen.insert(i).second) continue;
      if (!isa::is_idle(code_[i]) && original_[i] >= 0) neighbours.push_back({original_[i], distance});
      for (const int next : adjacent(i, forward)) pending.emplace(distance + lengths_[i], next);
    }
    return neighbours;
  }

  const std::vector<isa::Instruction>& code_;
  const isa::ControlFlow& flow_;
  std::span<const int> original_;
  std::vector<int> lengths_;  ///< in wait states
};

KeptNops::KeptNops(const isa::Program& program, const isa::ControlFlow& flow, std::span<const int> loop,
                   std::vector<int> fill)
    : program_(program), fill_(std::move(fill)) {
  std::vector<int> itself(program.instructions.size());
  std::iota(itself.begin(), itself.end(), 0);
  const Ruler ruler(program, flow, itself, fill_);
  const auto in_loop = [&](int instruction) { return std::ranges::binary_search(loop, instruction); };
  for (const int nop : isa::unexplained_nops(program, flow)) {
    if (std::ranges::binary_search(fill_, nop)) continue;
    Surroundings surroundings = ruler.around(nop);
    if (in_loop(nop) || std::ranges::any_of(surroundings.before, in_loop, &Neighbour::instruction) ||
        std::ranges::any_of(surroundings.after, in_loop, &Neighbour::instruction)) {
      instructions_.push_back(nop);
      surroundings_.push_back(std::move(surroundings));
    }
  }
}

bool KeptNops::holds(int instruction) const { return std::ranges::binary_search(instructions_, instruction); }

/// The wait states that the worst pair has lost.
int KeptNops::shortfall(const Surroundings& was, const Surroundings& is) const {
  const auto former = [](const std::vector<Neighbour>& all, const Neighbour& one) {
    const auto same = std::ranges::find(all, one.instruction, &Neighbour::instruction);
    return same == all.end() ? kReach : same->distance;
  };
  std::vector<int> formerly_after;
  for (const Neighbour& second : is.after) formerly_after.push_back(former(was.after, second));
  int worst = 0;
  for (const Neighbour& first : is.before) {
    const int formerly_before = former(was.before, first);
    for (std::size_t i = 0; i < is.after.size(); ++i) {
      const auto lost = [&](int reach) {
        return std::min(formerly_before + formerly_after[i], reach) - first.distance - is.after[i].distance;
      };
      if (lost(kReach) <= worst) continue;
      const bool related = share_a_register(program_.instructions[first.instruction],
                                            program_.instructions[is.after[i].instruction]);
      worst = std::max(worst, lost(related ? kReach : kReachIfUnrelated));
    }
  }
  return worst;
}

std::vector<isa::Insertion> KeptNops::padding(const isa::Program& changed,
                                              std::span<const int> original) const {
  std::vector<isa::Insertion> insertions;
  if (instructions_.empty()) return insertions;
  const isa::ControlFlow flow = isa::control_flow(changed);
  Ruler ruler(changed, flow, original, fill_);
  for (int i = 0; i < std::ssize(changed.instructions); ++i) {
    if (!holds(original[i])) continue;
    const auto kept = std::ranges::lower_bound(instructions_, original[i]) - instructions_.begin();
    const int missing = shortfall(surroundings_[kept], ruler.around(i));
    ruler.lengthen(i, missing);
    for (const isa::Instruction& nop : isa::nops(missing, changed.target)) insertions.push_back({i, nop});
  }
  return insertions;
}

}  // namespace wavesim::scheduler
