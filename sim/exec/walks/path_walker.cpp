#include "sim/exec/walks/path_walker.h"

#include "sim/exec/walks/turns.h"
#include "support/integers.h"

namespace wavesim::sim {

PathWalker::PathWalker(const Dispatch& dispatch, std::vector<double>* visits)
    : workgroup_(dispatch, 0), waves_(waves_of(workgroup_)), visits_(visits) {
  if (!waves_.front()->executable.influence.work_items) waves_.resize(1);
}

void PathWalker::guess_lanes() { waves_.front()->group.guesses_lanes = true; }

GroupWork PathWalker::walk(std::int64_t index, double weight) {
  const Executable& executable = waves_.front()->executable;
  const FastForwardCode& code = executable.path_code;
  workgroup_.restart(index, static_cast<int>(waves_.size()));
  for (TimedWave* wave : waves_) wave->position.tally.visits.resize(visits_ != nullptr ? visits_->size() : 0);
  take_turns(waves_, executable.paths_read_lds, [&](TimedWave& wave) {
    const Site& site = executable.sites[wave.position.pc];
    const int loop = site.heads;
    if (loop >= 0 && !site.flag && !(executable.loops[loop].has_barrier && code.uses_memory[loop])) {
      FastForward(wave, code, memo_).pass();
    } else {
      wave.count_instructions(site.run_end - wave.position.pc);
      wave.execute(code.steps, site.run_end);
      wave.leave_run(site.run_end - 1);
    }
    return true;
  });

  GroupWork group;
  std::int64_t span = 0;
  const int copies = workgroup_.waves() / static_cast<int>(waves_.size());
  for (const TimedWave* wave : waves_) {
    const Tally& tally = wave->position.tally;
    Work work = tally;
    work.path = mix_bits(work.path + wave->index);
    group.work.add(work, copies);
    span = std::max(span, work.span);
    const Signals& signals = wave->signals;
    group.raised = std::max(group.raised, signals.raised);
    if (signals.awaited >= 0 && (group.awaited < 0 || signals.awaited < group.awaited))
      group.awaited = signals.awaited;
    group.chained |= signals.chained;
    for (std::size_t block = 0; block < tally.visits.size(); ++block)
      (*visits_)[block] += weight * static_cast<double>(tally.visits[block] * copies);
  }
  group.lopsided = span * workgroup_.waves() > group.work.span * 3 / 2;
  group.work.span = span;
  return group;
}

}  // namespace wavesim::sim
