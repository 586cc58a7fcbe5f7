#include "sim/check/workgroup_check.h"

namespace wavesim::sim {
namespace {

std::uint64_t first_address(const Access& access) { return access.address[std::countr_zero(access.lanes)]; }

bool knows_lanes(const Wave& wave, const Step& step) {
  return wave.registers.exec_known() || step.instruction->unit() == isa::Unit::smem;
}

/// An address reached by an assumed number of iterations proves nothing about a size.
bool is_on_assumed_path(const Wave& wave) {
  const Assumptions& assumptions = wave.group.assumptions;
  return assumptions.made(Assumption::trip_count) || assumptions.made(Assumption::branch);
}

bool knows_flags(Memory& flags, const Access& access) {
  bool known = true;
  for_each_lane(access.lanes, [&](int lane) {
    Datum datum{{}, kAllKnown};
    if (access.in_range[lane] != 0) flags.read(access.address[lane], access.in_range[lane], datum);
    known = known && has_lane(datum.known, 0);
  });
  return known;
}

}  // namespace

JobState::JobState(const isa::Job& job)
    : bounds(job.buffers, log),
      data(job.buffers, job.launches.empty() ? isa::Target{} : job.launches.front().program->target),
      flags(data) {}

WorkgroupCheck::WorkgroupCheck(const isa::Launch& launch, const CodeFacts& code, const RunRecipe& run,
                               Sightings& seen, JobState* job, bool follows_unwritten)
    : code_(code), seen_(seen), job_(job), lds_order_(launch.waves(), code, run, seen.conflicts) {
  if (follows_unwritten && code.follows_unwritten) unwritten_.emplace(code.registers, seen.unwritten);
  if (job == nullptr || job->data.buffers().empty()) return;
  if (std::ranges::any_of(job->data.buffers(), can_wrap_within)) offsets_.emplace(launch.waves(), job->log);
  knowledge_.emplace(job->order->releases(), run.workgroup, launch.waves(), launch.program->target);
}

void WorkgroupCheck::issue(const Wave& wave, int instruction) {
  lds_order_.issue(wave, instruction);
  if (unwritten_) unwritten_->issue(wave, instruction);
  if (offsets_) offsets_->issue(wave, instruction, code_.registers[instruction]);
}

bool WorkgroupCheck::local_access(const Wave& wave, const Step& step, const Accesses& accesses) {
  Fate& fate = seen_.fates[step.index];
  const bool lanes_known = knows_lanes(wave, step);
  bool usable = true;
  for (const Access& access : accesses.parts()) {
    if (access.lanes == 0) continue;
    const bool bounded = job_ != nullptr && access.known && lanes_known && !is_on_assumed_path(wave);
    if (access.space == Space::scratch) {
      if (bounded) job_->bounds.scratch_access(wave, step, access);
      fate.unknown_scratch |= job_ != nullptr && !bounded && step.roles.address >= 0 &&
                              (step.operand(step.roles.address).is_reg() || !access.known);
    }
    // A flat access to an unknown address may lead to LDS.
    if (access.space != Space::lds && (access.known || !step.instruction->has(isa::Trait::flat))) continue;
    const bool has_lanes = lanes_known || wave.computes_unknowns();
    fate.unknown_lanes |= !lanes_known;
    fate.unknown_lds |= has_lanes && !access.known;
    usable = usable && has_lanes && access.known;
    if (bounded) job_->bounds.lds_access(wave, step, access);
    if (job_ == nullptr && access.known) seen_.left_lds |= lanes_outside_lds(wave, access) != 0;
  }
  return usable;
}

const isa::Buffer* WorkgroupCheck::global_access(const Wave& wave, const Step& step, const Access& access,
                                                 std::uint32_t number) {
  const int index = access.known ? buffer_at(job_->data.buffers(), first_address(access)) : -1;
  if (access.writes && index >= 0) job_->data.forget(BufferSet().set(index));
  const bool known = access.known && knows_lanes(wave, step);
  if (known && is_constant_address(first_address(access)) && !access.writes) return nullptr;
  Fate& fate = seen_.fates[step.index];
  const bool bounded = known && !is_on_assumed_path(wave);
  // What follows a flag that was not followed may well be in order.
  if (step.flag && step.roles.result >= 0 && knowledge_ && !(bounded && knows_flags(job_->flags, access))) {
    fate.unknown_flag = true;
    knowledge_.reset();
  }
  if (!bounded) {
    fate.unknown_global = true;
    job_->saw_every_store = job_->saw_every_store && !access.writes;
    return nullptr;
  }
  const isa::Buffer* buffer = job_->bounds.global_access(wave, step, access);
  if (buffer == nullptr) return nullptr;
  fate.takes_ticket = step.flag && access.writes && step.roles.result >= 0;
  if (offsets_) offsets_->access(wave, step, access, *buffer);
  if (knowledge_) job_->order->access(*knowledge_, wave, step, access, *buffer, number);
  if (access.writes && !step.flag && buffer->holds_data()) {
    // The slice does not have this store's data, so the flags that it hits become unknown.
    for_each_lane(access.lanes,
                  [&](int lane) { job_->flags.write(access.address[lane], access.in_range[lane], {}); });
  }
  return buffer;
}

void WorkgroupCheck::access(const Wave& wave, const Step& step, const Accesses& accesses) {
  seen_.fates[step.index].reached = true;
  lds_order_.access(wave, step, accesses, local_access(wave, step, accesses));
  const bool takes_ticket =
      step.moves_data && step.roles.result >= 0 && step.instruction->has(isa::Trait::atomic);
  if (knowledge_ && takes_ticket && accesses.count > 0 && accesses.part[0].space == Space::lds)
    knowledge_->note_local_flag();
  const bool counted = knowledge_ && step.instruction->unit() != isa::Unit::lds;
  const std::uint32_t number = counted ? knowledge_->issue(wave.index, *step.instruction) : 0;
  const Access& first = accesses.part[0];
  const bool global =
      job_ != nullptr && accesses.count > 0 && first.space == Space::global && first.lanes != 0;
  const isa::Buffer* buffer = global ? global_access(wave, step, first, number) : nullptr;
  if (unwritten_)
    unwritten_->access(wave, step, accesses,
                       buffer != nullptr && buffer->role == isa::Buffer::Role::workspace);
}

void WorkgroupCheck::wait(const Wave& wave, isa::WaitCounts counts) {
  lds_order_.wait(wave, counts);
  if (knowledge_) knowledge_->wait(wave.index, counts);
}

void WorkgroupCheck::barrier() {
  lds_order_.barrier();
  if (knowledge_) knowledge_->barrier();
}

}  // namespace wavesim::sim
