// Branches, loops and the end of a wave.

#include "sim/exec/state/wave.h"

#include "sim/exec/endless_loop.h"
#include "support/error.h"

namespace wavesim::sim {
namespace {

bool has_bits_for_unknowns(const LaunchContext& context) {
  return context.executable->purpose >= Purpose::numbers || context.guess.has_value();
}

}  // namespace

Wave::Wave(Group& shared, int number)
    : group(shared),
      executable(*shared.context.executable),
      index(number),
      registers(executable.slots, has_bits_for_unknowns(shared.context)),
      target_(program().target),
      purpose_(executable.purpose),
      computes_unknowns_(has_bits_for_unknowns(shared.context)) {}

Scalar Wave::condition(const Site& site) const {
  const Scalar tested = site.control == Control::scc
                            ? registers.scalar(isa::kScc)
                            : registers.pair(site.control == Control::vcc ? isa::kVcc : isa::kExec);
  return {(tested.bits == 0) == site.jumps_if_zero, tested.known || purpose_ == Purpose::numbers};
}

int Wave::look_ahead(int from, int loop) {
  constexpr int kMostRuns = 12;
  const ScalarFile saved = registers.scalars;
  const bool indexing = position.indexing;
  int pc = from;
  for (int runs = 0; runs < kMostRuns && pc < std::ssize(executable.sites); ++runs) {
    const Site& site = executable.sites[pc];
    if ((site.heads >= 0 && site.heads != loop) || (loop >= 0 && !executable.flow.in_loop(pc, loop))) break;
    for (const Step& step : executable.steps.of(pc, site.run_end)) {
      if (step.instruction->unit() == isa::Unit::salu) {
        step.run(*this, step);
      } else {
        forget_scalar_results(registers, *step.instruction);
      }
    }
    const Site& last = executable.sites[site.run_end - 1];
    const Scalar taken =
        last.control >= Control::scc ? condition(last) : Scalar{last.control > Control::barrier};
    const int next = taken.bits != 0 ? program().instructions[site.run_end - 1].target : site.run_end;
    if (!taken.known || next < 0 || last.control == Control::call) break;
    pc = next;
  }
  registers.scalars = saved;
  position.indexing = indexing;
  return pc;
}

bool Wave::jumps(int branch) {
  const Scalar taken = condition(executable.sites[branch]);
  if (taken.known) return taken.bits != 0;
  const int loop = executable.flow.loop_around(branch);
  const int target = program().instructions[branch].target;
  if (target == isa::Instruction::kNoTarget) return false;

  const Path& path = group.context.path;
  if (group.context.guess) {
    if (executable.sites[branch].control == Control::exec) group.assumptions.note(Assumption::exec, branch);
    position.ended = loop >= 0 && position.iterations[loop] > path.trip_count();
    return taken.bits != 0;
  }
  // Compilers often branch to set a mask, and decide by that mask a little later.
  const Path::Choice choice =
      path.choose(branch, {look_ahead(target, loop), look_ahead(branch + 1, loop)}, position.iterations);
  if (!choice.decides_trip_count) {
    group.assumptions.note(Assumption::branch, branch);
  } else if (!executable.loops[loop].has_flag) {
    group.assumptions.note(Assumption::trip_count, branch);
  }
  return choice.taken;
}

int Wave::destination(const isa::Instruction& branch) const {
  if (branch.target != isa::Instruction::kNoTarget || !branch.has(isa::Trait::indirect)) return branch.target;
  const isa::Operand& source = branch.operand[branch.results()];
  const Scalar address = source.is_reg() ? registers.pair(source.value) : Scalar{0, false};
  if (!address.known) return isa::Instruction::kNoTarget;
  return isa::instruction_at(program(), static_cast<std::int64_t>(address.bits - kCodeAddress));
}

bool Wave::leave_run(int last) {
  const Control control = executable.sites[last].control;
  position.tally.Work::add(executable.run_work[last]);
  if (!position.tally.visits.empty() && executable.ends_block(last))
    ++position.tally.visits[executable.flow.block_of[last]];
  position.barriers += control == Control::barrier ? 1 : 0;
  if (control == Control::end) {
    position.ended = true;
    return false;
  }
  if (control < Control::end || (control >= Control::scc && !jumps(last))) {
    go(last, last + 1);
    return false;
  }

  const isa::Instruction& branch = program().instructions[last];
  const int target = destination(branch);
  if (control == Control::call) registers.set_pair(branch.operand[0].value, {address_after(branch)});
  if (target >= 0) {
    go(last, target);
    return true;
  }
  if (purpose_ == Purpose::numbers) fail_at(last, "this jump leaves the kernel's code");
  group.assumptions.note(control == Control::call ? Assumption::call : Assumption::jump, last);
  if (control == Control::call) {
    go(last, last + 1);
  } else {
    position.ended = true;
  }
  return false;
}

void Wave::go(int from, int to) {
  if (to == std::ssize(executable.sites)) {
    position.ended = position.ended || !executable.wraps;
    to = 0;
  }
  position.pc = to;
  if (executable.sites[to].side_entry && from >= 0) {
    const isa::ControlFlow& flow = executable.flow;
    for (int loop = flow.loop_around(to); loop >= 0 && !flow.in_loop(from, loop);
         loop = flow.loops[loop].parent)
      position.iterations[loop] = 0;
  }
  const int loop = executable.sites[to].heads;
  if (loop < 0 || position.ended) return;
  std::int64_t& iterations = position.iterations[loop];
  iterations = from >= 0 && executable.flow.in_loop(from, loop) ? iterations + 1 : 1;
  if (executable.loops[loop].has_exit || iterations <= group.context.path.trip_count()) return;
  if (executable.has_end) throw EndlessLoop(program(), to, "this loop is endless: no branch leaves it", true);
  position.ended = true;
}

void Wave::fail_at(int instruction, std::string_view cause) const {
  throw InputError(error_at(program(), instruction, cause));
}

void Wave::give_up() const {
  const int loop = executable.flow.loop_around(position.pc);
  const int header = loop >= 0 ? executable.flow.loops[loop].header : position.pc;
  const std::string cause = fmt::format(
      "this loop seems endless: wave {} of workgroup {} is still in it after {} iterations; "
      "check its exit condition, the scope of any flag that it polls and the kernel's arguments, or lower "
      "the trip counts of its nest",
      index, group.index, loop >= 0 ? position.iterations[loop] : executed_);
  throw EndlessLoop(program(), header, cause, false);
}

}  // namespace wavesim::sim
