// Forward data flow over the slice. Each register carries the set of sources that its value can derive from.

#include "sim/exec/influence.h"

#include <algorithm>
#include <set>
#include <utility>

namespace wavesim::sim {
namespace {

/// The three axes of the workgroup's id are the lowest bits.
constexpr std::uint8_t kWorkItem = 8, kArgument = 16;
using Sources = std::array<std::uint8_t, isa::kRegCount>;

Sources sources_at_entry(const isa::Descriptor& descriptor) {
  Sources sources{};
  for (int axis = 0; axis < 3; ++axis) {
    if (descriptor.workgroup_id_sgpr[axis] >= 0) sources[descriptor.workgroup_id_sgpr[axis]] = 1 << axis;
    sources[isa::kFirstVgpr + axis] = kWorkItem;
  }
  for (int i = 0; i < descriptor.preload_dwords; ++i) sources[descriptor.preload_sgpr + i] = kArgument;
  return sources;
}

class InfluenceFlow {
 public:
  InfluenceFlow(const isa::ControlFlow& flow, const Slice& slice)
      : flow_(flow), slice_(slice), at_start_(flow.blocks.size()), stale_(flow.blocks.size(), true) {}

  Influence run(int entry, const Sources& sources) {
    at_start_[flow_.block_of[entry]] = sources;
    while (std::ranges::count(stale_, true) > 0) {
      const std::uint8_t stored = stored_;
      for (const int block : flow_.order) {
        if (std::exchange(stale_[block], false)) visit(block);
      }
      if (stored_ != stored) std::ranges::fill(stale_, true);
    }
    return {{(branches_ & 1) != 0, (branches_ & 2) != 0, (branches_ & 4) != 0},
            (branches_ & kWorkItem) != 0,
            reads_buffers_,
            {scalar_buffer_loads_.begin(), scalar_buffer_loads_.end()}};
  }

 private:
  void visit(int block) {
    Sources sources = at_start_[block];
    for (int i = flow_.blocks[block].begin; i < flow_.blocks[block].end; ++i) {
      const Step& step = slice_.steps[i];
      const bool loads_scalars =
          step.instruction->unit() == isa::Unit::smem && step.roles.result >= 0 && step.roles.data < 0;
      if (loads_scalars && (sources[step.operand(step.roles.base).value] & kArgument) != 0)
        scalar_buffer_loads_.insert(i);
      if (slice_.needed[i]) apply(step, slice_.uses[i], sources);
    }
    for (const int next : flow_.blocks[block].successors) {
      Sources merged = at_start_[next];
      std::ranges::transform(merged, sources, merged.begin(), std::bit_or{});
      if (merged != std::exchange(at_start_[next], merged)) stale_[next] = true;
    }
  }

  void apply(const Step& step, const isa::RegisterUse& use, Sources& sources) {
    const isa::Instruction& instruction = *step.instruction;
    std::uint8_t from = 0;
    for (const isa::RegRange range : use.reads) {
      for (int reg = range.first; reg < range.end(); ++reg) from |= sources[reg];
    }
    if (instruction.unit() == isa::Unit::branch) branches_ |= from;
    if (step.semantics->memory.bytes != 0) from = through_memory(step, from);
    for (const isa::RegRange range : use.writes) {
      const bool partial = range.first >= isa::kFirstVgpr && !slice_.replaces[step.index];
      for (int reg = range.first; reg < range.end(); ++reg)
        sources[reg] = from | (partial ? sources[reg] : 0);
    }
  }

  /// A pointer to a buffer is an argument, so a scalar load through any other reads the arguments. What a
  /// flag holds is a matter of time, and the same for all waves.
  std::uint8_t through_memory(const Step& step, std::uint8_t from) {
    const isa::Unit unit = step.instruction->unit();
    const bool to_lds = step.instruction->loads_to_lds();
    if (step.roles.data >= 0 || to_lds) stored_ |= from | kWorkItem;
    reads_buffers_ |= to_lds;
    if (step.roles.result < 0) return from;
    reads_buffers_ |= unit == isa::Unit::vmem || (unit == isa::Unit::smem && (from & kArgument) != 0);
    return from | kArgument | (unit == isa::Unit::smem || step.flag ? 0 : stored_);
  }

  const isa::ControlFlow& flow_;
  const Slice& slice_;
  std::vector<Sources> at_start_;
  std::vector<char> stale_;
  std::uint8_t branches_ = 0;
  std::uint8_t stored_ = 0;  ///< of all that the slice keeps in memory
  bool reads_buffers_ = false;
  std::set<std::int32_t> scalar_buffer_loads_;
};

/// Whether values can move between registers, or control between blocks, in ways that the code does not show.
bool hides_flow(const Step& step) {
  const isa::Instruction& instruction = *step.instruction;
  return instruction.has(isa::Trait::starts_gpr_indexing) ||
         (instruction.unit() == isa::Unit::salu && instruction.has(isa::Trait::reads_m0) &&
          !instruction.has(isa::Trait::writes_m0)) ||
         (instruction.has(isa::Trait::indirect) && instruction.target == isa::Instruction::kNoTarget);
}

/// The number in one grid of the coordinates that have a number in another.
std::int64_t renumbered(std::int64_t number, const isa::Dim3& from, const isa::Dim3& to) {
  std::int64_t result = 0, stride = 1;
  for (int axis = 0; axis < 3; ++axis) {
    result += number % from[axis] % to[axis] * stride;
    number /= from[axis];
    stride *= to[axis];
  }
  return result;
}

}  // namespace

VaryingGrid::VaryingGrid(const isa::Dim3& grid, const Influence& influence) : grid_(grid), varying_(grid) {
  for (int axis = 0; axis < 3; ++axis) {
    if (!influence.workgroup_axes[axis]) varying_[axis] = 1;
  }
}

std::int64_t VaryingGrid::place_of(std::int64_t workgroup) const {
  return renumbered(workgroup, grid_, varying_);
}

std::int64_t VaryingGrid::workgroup_at(std::int64_t place) const {
  return renumbered(place, varying_, grid_);
}

Influence find_influence(const isa::Program& program, const isa::ControlFlow& flow, const Slice& slice) {
  if (!program.descriptor || std::ranges::any_of(slice.steps, hides_flow))
    return {{true, true, true}, true, true};
  return InfluenceFlow(flow, slice).run(program.entry, sources_at_entry(*program.descriptor));
}

}  // namespace wavesim::sim
