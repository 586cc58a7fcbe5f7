#include "sim/check/equivalence.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "sim/check/comparison.h"
#include "sim/check/trail.h"
#include "sim/exec/place.h"
#include "support/error.h"

namespace wavesim::sim {
namespace {

/// Each costs a run of both kernels.
constexpr int kMostDetours = 8;

/// The old kernel's, and then the new one's.
template <typename T>
using Both = std::array<T, 2>;

const isa::Program& program_of(const isa::Job& job) { return *job.launches.back().program; }

Both<Outcome> run_both(const Both<isa::Job>& jobs, const EquivalenceOptions& options) {
  Both<Outcome> outcomes = {run_seeded(jobs[0], options)};
  if (outcomes[0].deadlock) fail("the old kernel deadlocks: {}", *outcomes[0].deadlock);
  outcomes[1] = run_seeded(jobs[1], options, outcomes.data());
  return outcomes;
}

/// Compares two kernels that have no arguments: along the chosen path, and then along detours through what
/// the edit changed elsewhere.
class PathComparison {
 public:
  PathComparison(const Both<isa::Job>& jobs, const EquivalenceOptions& options)
      : jobs_(jobs), options_(options) {
    for (const int side : {0, 1})
      unseen_[side] = edited_blocks(program_of(jobs[side]), program_of(jobs[1 - side]));
  }

  Equivalence run() && {
    const Both<Trail> trails = compare(jobs_);
    if (branch_alike(program_of(jobs_[0]), program_of(jobs_[1]))) take_detours(trails);
    for (const int side : {1, 0}) {
      if (result_.difference || unseen_[side].empty()) continue;
      result_.unchecked.push_back(fmt::format(
          "The edit at {} of the {} kernel, which no lane ran; a launch can lead there.",
          place_of(program_of(jobs_[side]), unseen_[side].front().begin), side == 0 ? "old" : "new"));
      break;
    }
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
    for (const int side : {0, 1}) {
      std::erase_if(unseen_[side], [&](const isa::Block& block) {
        return took_effect(program_of(jobs[side]), block, trails[side], outcomes[side]);
      });
    }
    return trails;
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

  static bool took_effect(const isa::Program& program, const isa::Block& block, const Trail& trail,
                          const Outcome& outcome) {
    for (int i = block.begin; i < block.end; ++i) {
      if (!trail.ran[i] || (program.instructions[i].has(isa::Trait::store) && !outcome.stores.contains(i)))
        return false;
    }
    return true;
  }

  void take_detours(const Both<Trail>& trails) {
    int taken = 0;
    for (const int side : {0, 1}) {
      const isa::Program& program = program_of(jobs_[side]);
      for (const isa::Block& block : std::vector(unseen_[side])) {
        if (result_.difference || taken == kMostDetours) return;
        if (std::ranges::count(unseen_[side], block.begin, &isa::Block::begin) == 0) continue;
        const std::optional<std::vector<Turn>> turns = detour(program, trails[side], block.begin);
        if (!turns) continue;
        ++taken;
        take(*turns);
        if (result_.difference) {
          *result_.difference += fmt::format(", on the path through {} of the {} kernel",
                                             place_of(program, block.begin), side == 0 ? "old" : "new");
        }
      }
    }
  }

  void take(const std::vector<Turn>& turns) {
    Both<isa::Job> turned = jobs_;
    for (isa::Job& job : turned)
      job.launches.back().program = std::make_shared<const isa::Program>(with_turns(program_of(job), turns));
    try {
      compare(turned);
    } catch (const InputError&) {
      return;  // No real run takes this path, which never ends. Its blocks stay unseen.
    }
  }

  const Both<isa::Job>& jobs_;
  const EquivalenceOptions& options_;
  Both<std::vector<isa::Block>> unseen_;  ///< edited, and not yet run
  bool stores_ = false;                   ///< some path so far wrote to global memory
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
