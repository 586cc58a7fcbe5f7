#include "sim/exec/walks/probe.h"

#include <algorithm>

#include "sim/exec/endless_loop.h"
#include "sim/exec/group_run.h"
#include "sim/exec/walks/path_walker.h"
#include "sim/exec/walks/turns.h"

namespace wavesim::sim {
namespace {

constexpr std::int64_t kProbedWorkgroups = 6, kProbedIterations = 3, kMostSoughtWorkgroups = 1 << 18;
/// A probe gives up on a wave after this many instructions, or the second if it seeks a block, and on a loop
/// after this many steps.
constexpr std::int64_t kProbedInstructions = 30'000, kSeekingInstructions = 2'000'000, kProbedWork = 100'000;
constexpr std::array kLosses = {Assumption::trip_count, Assumption::lds_address, Assumption::global_base,
                                Assumption::global_offsets};

/// Atomics act on the buffers. A plain read of a flag is unknown, so that no wave waits.
class ProbedFlags final : public Memory {
 public:
  explicit ProbedFlags(JobMemory& memory) : memory_(memory) {}

  void read(std::uint64_t address, int bytes, Datum& datum) override {
    memory_.read(address, bytes, datum);
    if (waits) datum.known = 0;
  }
  void write(std::uint64_t address, int bytes, const Datum& datum) override {
    memory_.write(address, bytes, datum);
  }

  bool waits = false;

 private:
  JobMemory& memory_;
};

bool leads_to_loop(const isa::ControlFlow& flow, int first_block) {
  std::vector<char> seen(flow.blocks.size());
  for (std::vector<int> open = {first_block}; !open.empty();) {
    const int block = open.back();
    open.pop_back();
    if (flow.loop_of[block] >= 0) return true;
    if (!std::exchange(seen[block], true))
      std::ranges::copy(flow.blocks[block].successors, std::back_inserter(open));
  }
  return false;
}

/// Whether just one way of a branch leads to any loop.
bool guards_loops(const isa::ControlFlow& flow, int branch) {
  const isa::Block& block = flow.blocks[flow.block_of[branch]];
  return flow.loop_around(branch) < 0 &&
         std::ranges::count_if(
             block.successors, [&](int next) { return leads_to_loop(flow, next); }) == 1 &&
         block.successors.size() > 1;
}

/// A loaded integer that decides whether a loop runs at all decides its trip count.
void note_unknown_guard(Wave& wave, int branch) {
  const Site& site = wave.executable.sites[branch];
  if (site.control == Control::scc && !wave.condition(site).known &&
      guards_loops(wave.executable.flow, branch))
    wave.group.assumptions.note(Assumption::trip_count, branch);
}

}  // namespace

int Probe::lost_beyond(const Probe& other) const {
  for (const Assumption loss : kLosses) {
    const int first = assumptions.first(loss);
    if (first >= 0 && first != other.assumptions.first(loss)) return first;
  }
  return -1;
}

Prober::Prober(const isa::Launch& launch) : launch_(launch) {
  const std::int64_t count = isa::volume(launch.grid);
  for (std::int64_t turn = 0; turn < std::min(count, kProbedWorkgroups); ++turn)
    subjects_.push_back({sampled_workgroup(turn, count)});
}

/// Only the first iterations of a loop are looked at, unless it holds a block that is sought. The rest are
/// followed just to its end.
Probe Prober::probe(const std::shared_ptr<const Executable>& executable, JobMemory memory) const {
  const isa::ControlFlow& flow = executable->flow;
  Probe found{.seen = std::vector<char>(flow.blocks.size())};
  memory.log = &found.read;
  ProbedFlags flags(memory);
  const Dispatch dispatch(launch_, {}, {.flags = &flags, .data = &memory}, executable);
  Workgroup workgroup(dispatch, 0);
  const std::vector<TimedWave*> waves = waves_of(workgroup);
  Group& group = waves.front()->group;
  group.guesses_lanes = true;
  std::vector<int> sought;
  const auto advance = [&](TimedWave& wave) {
    const int pc = wave.position.pc, loop = flow.loop_around(pc);
    const Site& site = executable->sites[pc];
    if (site.heads >= 0 && wave.position.iterations[loop] > kProbedIterations &&
        std::ranges::none_of(sought, [&](int block) { return flow.block_in_loop(block, loop); })) {
      if (executable->loops[loop].has_flag) return false;
      if (executable->loops[loop].is_skippable()) {
        FastForward(wave, executable->path_code, wave.shared.memo->paths, kProbedWork).pass();
        return true;
      }
    }
    flags.waits = site.flag && loop >= 0 && !wave.program().instructions[pc].has(isa::Trait::atomic);
    wave.walk(executable->steps, [&](const Step& step, const Footprint& footprint) {
      const int buffer = buffer_touched(memory.buffers(), footprint);
      if (buffer >= 0 && step.instruction->has(isa::Trait::store))
        (step.flag ? found.signalled : found.written).set(buffer);
    });
    note_unknown_guard(wave, site.run_end - 1);
    if (executable->ends_block(site.run_end - 1)) {
      found.seen[flow.block_of[pc]] = 1;
      std::erase(sought, flow.block_of[pc]);
    }
    return wave.executed() < (sought.empty() ? kProbedInstructions : kSeekingInstructions);
  };
  for (const Subject& subject : subjects_) {
    sought = subject.sought;
    workgroup.restart(subject.workgroup);
    try {
      take_turns(waves, true, advance);
    } catch (const EndlessLoop&) {  // NOLINT(bugprone-empty-catch): what came before the loop still counts
    }
  }
  found.assumptions = group.assumptions;
  return found;
}

bool Prober::seek(std::vector<int> blocks, const std::shared_ptr<const Executable>& executable,
                  JobMemory memory) {
  const std::size_t before = subjects_.size();
  memory.kept.reset();
  const Dispatch dispatch(launch_, {}, {.data = &memory}, executable);
  std::vector<double> visits(executable->flow.blocks.size());
  PathWalker walker(dispatch, &visits);
  walker.guess_lanes();
  const VaryingGrid grid(launch_.grid, executable->influence);
  try {
    for (std::int64_t place = 0; place < std::min(grid.places(), kMostSoughtWorkgroups) && !blocks.empty();
         ++place) {
      walker.walk(grid.workgroup_at(place));
      const auto reached = std::ranges::partition(blocks, [&](int block) { return visits[block] == 0; });
      if (reached.empty()) continue;
      subjects_.push_back({grid.workgroup_at(place), {reached.begin(), reached.end()}});
      blocks.erase(reached.begin(), reached.end());
    }
  } catch (const EndlessLoop&) {  // NOLINT(bugprone-empty-catch): whoever runs the launch reports it
  }
  return subjects_.size() > before;
}

bool Prober::misses_any(const Probe& probe) const {
  return std::ranges::any_of(subjects_, [&](const Subject& subject) {
    return std::ranges::any_of(subject.sought, [&](int block) { return probe.seen[block] == 0; });
  });
}

}  // namespace wavesim::sim
