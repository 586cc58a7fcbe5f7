#include "sim/check/equal_writes.h"

#include <list>

#include "sim/exec/group_run.h"
#include "support/error.h"

namespace wavesim::sim {
namespace {

constexpr std::size_t kMostFullRuns = 6;

class FullRuns {
 public:
  FullRuns(const isa::Launch& launch, const std::vector<isa::Buffer>& buffers, const CodeFacts& code,
           int trip_count)
      : launch_(launch), buffers_(buffers), code_(code), trip_count_(trip_count) {}

  /// Whether some run shows the two accesses to agree, and none shows otherwise.
  bool clear(const LdsConflict& conflict) {
    bool shown = false;
    for (const RunRecipe& recipe : conflict.runs) {
      const Sightings* seen = sightings_of(recipe);
      if (seen == nullptr) continue;
      const auto is_same = [&](const LdsConflict& other) {
        return std::minmax(other.first, other.second) == std::minmax(conflict.first, conflict.second);
      };
      if (seen->conflicts.is_at_fault(conflict.second) || std::ranges::any_of(seen->conflicts.all(), is_same))
        return false;
      shown = shown || (seen->fates[conflict.first].reached && seen->fates[conflict.second].reached);
    }
    return shown;
  }

 private:
  const Sightings* sightings_of(const RunRecipe& recipe) {
    const auto found = std::ranges::find(runs_, recipe, &Run::first);
    if (found != runs_.end()) return &found->second;
    if (runs_.size() == kMostFullRuns) return nullptr;
    Sightings& seen = runs_.emplace_back(recipe, launch_.program->instructions.size()).second;
    try {
      run(recipe, seen);
    } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): what it did not reach stays a conflict
    }
    return &seen;
  }

  void run(const RunRecipe& recipe, Sightings& seen) {
    constexpr std::int64_t kPolls = 64;
    if (!executable_) executable_ = std::make_shared<const Executable>(launch_.program, Purpose::seeded);
    const LaunchContext context(launch_, executable_, {recipe.loop, trip_count_}, recipe.guess);
    // A guess fills in what memory does not know.
    JobMemory guessed(buffers_, launch_.program->target);
    SparseMemory seeded(1);
    if (!recipe.guess) seeded.fill_data(buffers_);
    Memory& global = recipe.guess ? static_cast<Memory&>(guessed) : seeded;
    GroupRun(context, recipe.workgroup, global, {},
             std::make_unique<WorkgroupCheck>(launch_, code_, recipe, seen, nullptr, false))
        .run(kPolls);
  }

  using Run = std::pair<RunRecipe, Sightings>;

  const isa::Launch& launch_;
  const std::vector<isa::Buffer>& buffers_;
  const CodeFacts& code_;
  int trip_count_;
  std::shared_ptr<const Executable> executable_;
  std::list<Run> runs_;
};

}  // namespace

std::vector<LdsConflict> without_equal_writes(const LdsConflicts& conflicts, const isa::Launch& launch,
                                              const std::vector<isa::Buffer>& buffers, const CodeFacts& code,
                                              int trip_count) {
  FullRuns runs(launch, buffers, code, trip_count);
  std::vector<LdsConflict> left = conflicts.all();
  std::erase_if(
      left, [&](const LdsConflict& conflict) { return conflict.depends_on_values && runs.clear(conflict); });
  return left;
}

}  // namespace wavesim::sim
