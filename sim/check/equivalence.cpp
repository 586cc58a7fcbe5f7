#include "sim/check/equivalence.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <functional>

#include "isa/tables/mfma.h"
#include "sim/check/comparison.h"
#include "sim/check/trail.h"
#include "sim/exec/place.h"
#include "support/error.h"

namespace wavesim::sim {
namespace {

/// Each detour through edited code costs a run of both kernels.
constexpr int kMostDetours = 8;

/// A value for the old kernel, and then one for the new kernel.
template <typename T>
using Both = std::array<T, 2>;

const isa::Program& program_of(const isa::Job& job) { return *job.launches.back().program; }

Both<Outcome> run_both(const Both<isa::Job>& jobs, const EquivalenceOptions& options) {
  Both<Outcome> outcomes = {run_seeded(jobs[0], options)};
  if (outcomes[0].deadlock) fail("the old kernel deadlocks: {}", *outcomes[0].deadlock);
  outcomes[1] = run_seeded(jobs[1], options, outcomes.data());
  return outcomes;
}

const char* name_of(int side) { return side == 0 ? "old" : "new"; }

/// A kind of work, measured so that joining or splitting instructions does not change its amount.
struct Measure {
  std::string_view name;
  std::int64_t (*of)(const isa::Instruction&, isa::Target);
};

template <isa::Unit kUnit>
std::int64_t stored_bytes(const isa::Instruction& instruction, isa::Target /*target*/) {
  return instruction.unit() == kUnit && instruction.has(isa::Trait::store) ? instruction.opcode->lane_bytes
                                                                           : 0;
}

std::int64_t multiplications(const isa::Instruction& instruction, isa::Target target) {
  if (instruction.unit() != isa::Unit::mfma) return 0;
  const isa::Mfma& mfma = isa::mfma_of(instruction, target);
  return std::int64_t{mfma.m} * mfma.n * mfma.k * mfma.blocks;
}

constexpr Measure kMeasures[] = {{"MFMA work", multiplications},
                                 {"stores", stored_bytes<isa::Unit::vmem>},
                                 {"LDS writes", stored_bytes<isa::Unit::lds>}};

/// Compares two kernels that have no arguments: along the chosen path, and then along detours through what
/// the edit changed elsewhere.
class PathComparison {
 public:
  PathComparison(const Both<isa::Job>& jobs, const EquivalenceOptions& options)
      : jobs_(jobs), options_(options) {
    for (const int side : {0, 1}) {
      edited_[side] = edited_blocks(program_of(jobs[side]), program_of(jobs[1 - side]));
      seen_[side].resize(program_of(jobs[side]).instructions.size());
    }
  }

  Equivalence run() && {
    const Both<Trail> trails = compare(jobs_);
    if (branch_alike_) {
      take_detours(trails);
    } else {
      find_unseen_branch();
    }
    take_other_ways(trails);
    if (!result_.difference) account_for_unseen(trails);
    if (!result_.difference && edited_branch_)
      leave_unchecked("The effect of the edit on the branch at " + *edited_branch_);
    return std::move(result_);
  }

 private:
  Both<Trail> compare(const Both<isa::Job>& jobs) {
    Both<Trail> trails = {follow(jobs[0].launches.back(), options_.path),
                          follow(jobs[1].launches.back(), options_.path)};
    const Both<Outcome> outcomes = run_both(jobs, options_);
    if (&jobs == &jobs_) result_.assumptions = outcomes[0].assumptions;
    result_.difference = outcomes[1].deadlock;

    Comparison comparison({jobs[0], outcomes[0]}, {jobs[1], outcomes[1]}, result_);
    const std::int64_t earlier = result_.values;
    comparison.global(false);
    stores_ = stores_ || result_.values > earlier;
    if (stores_) {
      compare_unstored(comparison, trails);
    } else {
      comparison.registers();
      comparison.local_memory(false);
    }
    Both<std::int64_t> products{};
    for (const int side : {0, 1}) {
      const std::vector<isa::Instruction>& code = program_of(jobs[side]).instructions;
      for (int i = 0; i < std::ssize(code); ++i) {
        const bool shows = !code[i].has(isa::Trait::store) || outcomes[side].stores.contains(i) ||
                           trails[side].dead_stores.contains(i);
        if (trails[side].runs[i] > 0 && shows) seen_[side][i] = true;
        products[side] += trails[side].runs[i] * multiplications(code[i], program_of(jobs[side]).target);
      }
    }
    if (!result_.difference && products[0] != products[1]) {
      result_.difference = fmt::format("the edit {} MFMA work whose results the seeded arguments hide",
                                       products[1] < products[0] ? "drops" : "adds");
    }
    if (!result_.difference) compare_conditions(trails);
    return trails;
  }

  /// Equal results mean little unless the same arguments would lead both kernels along their paths.
  void compare_conditions(const Both<Trail>& trails) {
    for (const int side : {1, 0}) {
      const PathCondition& other = trails[1 - side].condition;
      for (const auto& [constraint, branch] : trails[side].condition) {
        if (other.contains(constraint)) continue;
        if (other.contains({constraint.first, !constraint.second})) {
          result_.difference = "the edit inverts the branch at " + place(side, branch);
          return;
        }
        if (!edited_branch_) edited_branch_ = place(side, branch);
      }
    }
  }

  /// Notes a branch that did not run, in kernels whose branches differ.
  void find_unseen_branch() {
    for (const int side : {1, 0}) {
      const isa::Program& program = program_of(jobs_[side]);
      const std::vector<bool> reachable = isa::reachable(program);
      for (int i = 0; i < std::ssize(reachable) && !edited_branch_; ++i) {
        if (reachable[i] && !seen_[side][i] && program.instructions[i].has(isa::Trait::conditional))
          edited_branch_ = place(side, i);
      }
    }
  }

  std::string place(int side, int instruction) const {
    return fmt::format("{} of the {} kernel", place_of(program_of(jobs_[side]), instruction), name_of(side));
  }

  void leave_unchecked(const std::string& what) {
    result_.unchecked.push_back(what + ", which the seeded arguments hide; a launch can show it.");
  }

  /// A fragment may leave results for the code that follows it. What a whole kernel leaves is lost, but its
  /// MFMAs are there for some store, if not for one on this path.
  void compare_unstored(Comparison& comparison, const Both<Trail>& trails) const {
    const bool fragment = !program_of(jobs_[0]).descriptor;
    std::set<WaveRegister> registers;
    for (const Trail& trail : trails) {
      registers.insert(trail.unstored_mfma_results.begin(), trail.unstored_mfma_results.end());
      if (fragment) registers.insert(trail.unstored.begin(), trail.unstored.end());
    }
    comparison.registers(registers);
    if (fragment) comparison.local_memory(true);
  }

  bool is_seen(int side, const isa::Block& block) const {
    return std::all_of(seen_[side].begin() + block.begin, seen_[side].begin() + block.end, std::identity{});
  }

  /// The values agree, but they may not show all that the edit does.
  void account_for_unseen(const Both<Trail>& trails) {
    for (const int side : {1, 0}) {
      for (const isa::Block& block : edited_[side]) {
        if (is_seen(side, block)) continue;
        const std::optional<std::string> change = change_in_unseen_work();
        if (!change)
          return leave_unchecked("The effect of the edit in the block at " + place(side, block.begin));
        result_.difference = fmt::format("{} that the seeded arguments hide, in the block at {} or later",
                                         *change, place(side, block.begin));
        return;
      }
    }
    if (edited_[0].empty() && edited_[1].empty()) return;
    for (int i = 0; i < std::ssize(seen_[1]); ++i) {
      if (trails[1].runs[i] > 0 && !seen_[1][i]) return leave_unchecked("What is stored at " + place(1, i));
    }
  }

  /// Work that one kernel has less of, both in all and in the code that was not seen. A kernel whose branches
  /// have changed may do it more often, or have lost a special case, so nothing is said of that.
  std::optional<std::string> change_in_unseen_work() const {
    if (!branch_alike_) return std::nullopt;
    for (const Measure& measure : kMeasures) {
      Both<std::int64_t> all{}, unseen{};
      for (const int side : {0, 1}) {
        const isa::Program& program = program_of(jobs_[side]);
        for (std::size_t i = 0; i < program.instructions.size(); ++i) {
          const std::int64_t amount = measure.of(program.instructions[i], program.target);
          all[side] += amount;
          if (!seen_[side][i]) unseen[side] += amount;
        }
      }
      if (all[0] != all[1] && unseen[0] != unseen[1])
        return fmt::format("the edit {} {}", unseen[1] < unseen[0] ? "drops" : "adds", measure.name);
    }
    return std::nullopt;
  }

  void take_detours(const Both<Trail>& trails) {
    for (const int side : {0, 1}) {
      const isa::Program& program = program_of(jobs_[side]);
      for (const isa::Block& block : edited_[side]) {
        if (result_.difference || detours_ == kMostDetours) return;
        if (is_seen(side, block)) continue;
        const std::optional<std::vector<Turn>> turns = detour(program, trails[side], block.begin);
        if (!turns) continue;
        take(*turns);
        if (result_.difference) {
          *result_.difference += fmt::format(", on the path through {} of the {} kernel",
                                             place_of(program, block.begin), name_of(side));
        }
      }
    }
  }

  /// An edited block leads on in two ways, and the edit may be right for only one of them.
  void take_other_ways(const Both<Trail>& trails) {
    std::set<int> turned;
    for (const int side : {1, 0}) {
      const isa::Program& program = program_of(jobs_[side]);
      for (const isa::Block& block : edited_[side]) {
        const int branch = block.end - 1;
        const std::optional<Turn> turn = other_way(program, trails[side], branch);
        if (result_.difference || !turn || !turned.insert(turn->branch).second) continue;
        const bool repeats_for_ever = turn->taken && program.instructions[branch].target <= branch;
        if (!branch_alike_ || repeats_for_ever || detours_ == kMostDetours || !take({*turn})) {
          if (!edited_branch_) edited_branch_ = place(side, branch);
        } else if (result_.difference) {
          *result_.difference += ", if the branch at " + place(side, branch) + " goes the other way";
        }
      }
    }
  }

  /// Returns false for a path that never ends, which no real run takes.
  bool take(const std::vector<Turn>& turns) {
    ++detours_;
    Both<isa::Job> turned = jobs_;
    for (isa::Job& job : turned)
      job.launches.back().program = std::make_shared<const isa::Program>(with_turns(program_of(job), turns));
    try {
      compare(turned);
    } catch (const InputError&) {
      return false;
    }
    return true;
  }

  const Both<isa::Job>& jobs_;
  const EquivalenceOptions& options_;
  const bool branch_alike_ = branch_alike(program_of(jobs_[0]), program_of(jobs_[1]));
  Both<std::vector<isa::Block>> edited_;
  Both<std::vector<bool>> seen_;              ///< by instruction: it ran, and what it stores counts
  bool stores_ = false;                       ///< some path so far wrote to global memory
  std::optional<std::string> edited_branch_;  ///< the place of one whose condition may have changed
  int detours_ = 0;
  Equivalence result_;
};

}  // namespace

Equivalence check_equivalence(const isa::Job& old_job, const isa::Job& new_job,
                              const EquivalenceOptions& options) {
  const Both<isa::Job> jobs = {old_job, new_job};
  if (!options.whole_state && old_job.launches.back().arguments.empty())
    return PathComparison(jobs, options).run();

  const Both<Outcome> outcomes = run_both(jobs, options);
  Equivalence result = {.difference = outcomes[1].deadlock,
                        .assumptions = outcomes[0].assumptions,
                        .sampled = !outcomes[0].complete || !outcomes[1].complete};
  Comparison comparison({old_job, outcomes[0]}, {new_job, outcomes[1]}, result);
  comparison.global(!options.zeroed_is_workspace);
  if (result.values == 0 && !result.sampled) comparison.workspace();
  if (options.whole_state) {
    comparison.registers();
    comparison.local_memory(false);
  }
  return result;
}

}  // namespace wavesim::sim
