#include "sim/exec/walks/steering.h"

#include <cstring>

#include "sim/exec/dispatch.h"
#include "sim/exec/walks/probe.h"
#include "support/text.h"

namespace wavesim::sim {
namespace {

using Filling = JobMemory::Filling;

/// The blocks that the probe has not seen, and that load what may steer the launch or, if asked for, store.
std::vector<int> unseen_accesses(const Executable& executable, const Probe& probe, bool with_stores) {
  std::vector<int> blocks;
  for (int block = 0; block < std::ssize(probe.seen); ++block) {
    const isa::Block& range = executable.flow.blocks[block];
    const auto matters = [&](const Step& step) {
      const isa::Instruction& instruction = *step.instruction;
      if (instruction.unit() != isa::Unit::vmem && instruction.unit() != isa::Unit::smem) return false;
      if (step.flag) return false;
      return instruction.has(isa::Trait::store) ? with_stores
                                                : step.moves_data && executable.influence.reads_buffers;
    };
    if (probe.seen[block] == 0 && std::ranges::any_of(executable.steps.of(range.begin, range.end), matters))
      blocks.push_back(block);
  }
  return blocks;
}

JobMemory filled(JobMemory memory, BufferSet buffers, Filling filling) {
  memory.forget(buffers);
  memory.fill(buffers, filling);
  return memory;
}

}  // namespace

BufferSet buffers_passed(const isa::Launch& launch, std::span<const isa::Buffer> buffers) {
  BufferSet passed;
  for (std::size_t at = 0; at + sizeof(std::uint64_t) <= launch.arguments.size();
       at += sizeof(std::uint32_t)) {
    std::uint64_t address = 0;
    std::memcpy(&address, &launch.arguments[at], sizeof address);
    if (const std::size_t buffer = isa::region_of(address) - 1; buffer < buffers.size()) passed.set(buffer);
  }
  return passed;
}

Steering find_steering(const isa::Launch& launch, std::shared_ptr<const Executable> narrow,
                       const JobMemory& memory, bool wants_written) {
  Steering steering{std::move(narrow)};
  if (!may_be_steered(*steering.executable) && !wants_written) return steering;
  Prober prober(launch);
  const auto probe_with = [&](const JobMemory& contents) {
    return prober.probe(steering.executable, contents);
  };
  const BufferSet unknown = memory.unknown();
  Probe plain = probe_with(memory);
  // A load that is found may make stores matter too.
  for (int pass = 0; pass < 2; ++pass) {
    const std::vector<int> unseen =
        unseen_accesses(*steering.executable, plain, wants_written || plain.read.any());
    if (unseen.empty() || !prober.seek(unseen, steering.executable, memory)) break;
    plain = probe_with(memory);
  }
  if (prober.misses_any(plain) && wants_written) steering.written = buffers_passed(launch, memory.buffers());

  // What the launch itself stores is lost on a narrow slice, and does not matter if nothing else is lost.
  const BufferSet rewritten = plain.read & plain.written;
  if (plain.loses_more_than({}) || rewritten.any()) {
    const JobMemory complete = filled(memory, unknown, Filling::ones);
    if (const Probe partial = probe_with(filled(complete, rewritten, Filling::unknown));
        partial.loses_more_than({})) {
      const auto thorough = std::make_shared<const Executable>(launch.program, Purpose::timing, Stores::all);
      if (partial.loses_more_than(prober.probe(thorough, complete))) {
        steering.executable = thorough;
        plain = probe_with(memory);
      }
    }
  }
  steering.read = plain.read;
  steering.written |= plain.written;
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
