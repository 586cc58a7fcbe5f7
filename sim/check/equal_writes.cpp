#include "sim/check/equal_writes.h"

#include "sim/exec/group_run.h"
#include "support/error.h"

namespace wavesim::sim {
namespace {

/// Reads find the buffers' data or seeded values, and stores go to `stores`.
class SeededBuffers final : public Memory {
 public:
  SeededBuffers(const std::vector<isa::Buffer>& buffers, isa::Target target, bool guessed,
                SparseMemory& stores)
      : data_(buffers, target), guessed_(guessed), stores_(stores) {}

  void read(std::uint64_t address, int bytes, Datum& datum) override {
    (data_.may_know(address) ? static_cast<Memory&>(data_) : seeded_).read(address, bytes, datum);
    stores_.overlay(address, bytes, datum);
  }
  void write(std::uint64_t address, int bytes, const Datum& datum) override {
    stores_.write(address, bytes, datum);
  }
  /// A guess fills in what memory does not know.
  bool may_know(std::uint64_t address) override { return !guessed_ || data_.may_know(address); }

 private:
  JobMemory data_;
  SparseMemory seeded_{1};
  bool guessed_;
  SparseMemory& stores_;
};

}  // namespace

const EqualWrites::Run* EqualWrites::run(const RunRecipe& recipe, bool reversed) {
  constexpr std::size_t kMostRuns = 8;
  for (const Run& done : runs_) {
    if (done.recipe == recipe && done.reversed == reversed) return &done;
  }
  if (runs_.size() == kMostRuns) return nullptr;
  if (!executable_) executable_ = std::make_shared<const Executable>(launch_.program, Purpose::seeded);
  Run& next = runs_.emplace_back(Run{recipe, reversed, Sightings(launch_.program->instructions.size())});
  const LaunchContext context(launch_, executable_, {recipe.loop, trip_count_}, recipe.guess);
  SeededBuffers global(buffers_, launch_.program->target, recipe.guess.has_value(), next.global);
  try {
    GroupRun(context, recipe.workgroup, global, {.reverse_waves = reversed},
             std::make_unique<WorkgroupCheck>(launch_, code_, recipe, next.seen, nullptr, false))
        .run_alone();
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): what it did not reach is not shown to agree
  }
  return &next;
}

bool EqualWrites::agree(const LdsConflict& conflict) {
  const auto is_same = [&](const LdsConflict& other) {
    return std::minmax(other.first, other.second) == std::minmax(conflict.first, conflict.second);
  };
  bool shown = false;
  for (const RunRecipe& recipe : conflict.runs) {
    const Run* full = run(recipe);
    if (full == nullptr) continue;
    const Sightings& seen = full->seen;
    if (seen.conflicts.is_at_fault(conflict.second) || std::ranges::any_of(seen.conflicts.all(), is_same))
      return false;
    shown = shown || (seen.fates[conflict.first].reached && seen.fates[conflict.second].reached);
  }
  return shown;
}

bool EqualWrites::agree(const Overwrite& overwrite) {
  const auto [first, second] = overwrite.workgroups;
  const std::array runs = {run({first}), run({second}, first == second)};
  if (runs[0] == nullptr || runs[1] == nullptr) return false;
  std::vector<std::uint64_t> shared;
  std::ranges::set_intersection(runs[0]->global.written(), runs[1]->global.written(),
                                std::back_inserter(shared));
  std::erase_if(shared, [&](std::uint64_t address) {
    return address - overwrite.buffer->address >= overwrite.buffer->bytes;
  });
  return !shared.empty() && std::ranges::all_of(shared, [&](std::uint64_t address) {
    std::array<Datum, 2> stored{};
    for (const int i : {0, 1}) runs[i]->global.peek(address, 4, stored[i]);
    return stored[0].dwords[0] == stored[1].dwords[0];
  });
}

}  // namespace wavesim::sim
