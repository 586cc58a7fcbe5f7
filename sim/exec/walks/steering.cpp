#include "sim/exec/walks/steering.h"

#include "sim/exec/endless_loop.h"
#include "sim/exec/group_run.h"
#include "sim/exec/walks/turns.h"
#include "support/text.h"

namespace wavesim::sim {
namespace {

using Filling = JobMemory::Filling;

constexpr std::int64_t kProbedWorkgroups = 6, kProbedIterations = 3;
/// A probe gives up on a wave after this many instructions, and on a loop after this many steps.
constexpr std::int64_t kProbedInstructions = 30'000, kProbedWork = 100'000;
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

struct Probe {
  Assumptions assumptions;
  BufferSet read, written, signalled;

  bool branched() const { return assumptions.made(Assumption::branch) || assumptions.made(Assumption::exec); }

  /// The first instruction whose address or trip count was unknown here but not in `other`, or -1.
  int lost_beyond(const Probe& other) const {
    for (const Assumption loss : kLosses) {
      const int first = assumptions.first(loss);
      if (first >= 0 && first != other.assumptions.first(loss)) return first;
    }
    return -1;
  }
  bool loses_more_than(const Probe& other) const { return lost_beyond(other) >= 0; }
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

/// Only the first iterations of a loop are looked at, and the rest are followed just to its end.
Probe probe(const isa::Launch& launch, const std::shared_ptr<const Executable>& executable,
            JobMemory memory) {
  Probe found;
  memory.log = &found.read;
  ProbedFlags flags(memory);
  const Dispatch dispatch(launch, {}, {.flags = &flags, .data = &memory}, executable);
  Workgroup workgroup(dispatch, 0);
  const std::vector<TimedWave*> waves = waves_of(workgroup);
  Group& group = waves.front()->group;
  group.guesses_lanes = true;
  const auto advance = [&](TimedWave& wave) {
    const Site& site = executable->sites[wave.position.pc];
    const int loop = executable->flow.loop_around(wave.position.pc);
    if (site.heads >= 0 && wave.position.iterations[loop] > kProbedIterations) {
      if (executable->loops[loop].has_flag) return false;
      if (executable->loops[loop].is_skippable()) {
        FastForward(wave, executable->path_code, wave.shared.memo->paths, kProbedWork).pass();
        return true;
      }
    }
    flags.waits =
        site.flag && loop >= 0 && !wave.program().instructions[wave.position.pc].has(isa::Trait::atomic);
    wave.walk(executable->steps, [&](const Step& step, const Footprint& footprint) {
      const int buffer = buffer_touched(memory.buffers(), footprint);
      if (buffer >= 0 && step.instruction->has(isa::Trait::store))
        (step.flag ? found.signalled : found.written).set(buffer);
    });
    // A loaded integer that decides whether a loop runs at all decides its trip count.
    const int last = site.run_end - 1;
    if (executable->sites[last].control == Control::scc && !wave.condition(executable->sites[last]).known &&
        guards_loops(executable->flow, last))
      group.assumptions.note(Assumption::trip_count, last);
    return wave.executed() < kProbedInstructions;
  };
  const std::int64_t count = isa::volume(launch.grid);
  for (std::int64_t turn = 0; turn < std::min(count, kProbedWorkgroups); ++turn) {
    workgroup.restart(sampled_workgroup(turn, count));
    try {
      take_turns(waves, true, advance);
    } catch (const EndlessLoop&) {  // NOLINT(bugprone-empty-catch): what came before the loop still counts
    }
  }
  found.assumptions = group.assumptions;
  return found;
}

JobMemory filled(JobMemory memory, BufferSet buffers, Filling filling) {
  memory.forget(buffers);
  memory.fill(buffers, filling);
  return memory;
}

}  // namespace

Steering find_steering(const isa::Launch& launch, const JobMemory& memory, bool wants_written) {
  Steering steering{prepare(launch.program)};
  const Executable& narrow = *steering.executable;
  if (!narrow.influence.reads_buffers && !narrow.reads_wide_lds && !wants_written) return steering;
  const auto probe_with = [&](const JobMemory& contents) {
    return probe(launch, steering.executable, contents);
  };
  const BufferSet unknown = memory.unknown();
  Probe plain = probe_with(memory);

  // What the launch itself stores is lost on a narrow slice, and does not matter if nothing else is lost.
  const BufferSet rewritten = plain.read & plain.written;
  if (plain.loses_more_than({}) || rewritten.any()) {
    const JobMemory complete = filled(memory, unknown, Filling::ones);
    if (const Probe partial = probe_with(filled(complete, rewritten, Filling::unknown));
        partial.loses_more_than({})) {
      const auto thorough = std::make_shared<const Executable>(launch.program, Purpose::timing, Stores::all);
      if (partial.loses_more_than(probe(launch, thorough, complete))) {
        steering.executable = thorough;
        plain = probe_with(memory);
      }
    }
  }
  steering.read = plain.read;
  steering.written = plain.written;
  steering.signalled = plain.signalled;
  if (plain.branched()) steering.guarding = plain.read & memory.with(Filling::unknown);
  if (!plain.loses_more_than({}) || (plain.read & unknown).none()) return steering;

  const Probe complete = probe_with(filled(memory, unknown, Filling::ones));
  steering.instruction = plain.lost_beyond(complete);
  if (steering.instruction < 0) return steering;
  for (std::size_t buffer = 0; buffer < memory.buffers().size(); ++buffer) {
    if (!unknown[buffer] || !(plain.read | complete.read)[buffer]) continue;
    const BufferSet others = BufferSet(unknown).reset(buffer);
    steering.missing[buffer] = probe_with(filled(memory, others, Filling::ones)).loses_more_than(complete);
  }
  if (steering.missing.none()) steering.missing = plain.read & unknown;
  return steering;
}

std::string buffer_names(std::span<const isa::Buffer> buffers, BufferSet which) {
  std::vector<std::string> names;
  for (std::size_t buffer = 0; buffer < buffers.size(); ++buffer) {
    if (which[buffer]) names.push_back("'" + buffers[buffer].name + "'");
  }
  const std::string last = names.back();
  names.pop_back();
  return names.empty() ? last : join(names, ", ") + " and " + last;
}

}  // namespace wavesim::sim
