#include "workflows/commands/resources.h"

#include <algorithm>

namespace wavesim::workflows {

Resources resources_of(const isa::Launch& launch) {
  const isa::Program& program = *launch.program;
  Resources resources{.demand = models::demand_of(program, launch.waves(), launch.lds_bytes)};
  if (program.descriptor) {
    resources.scratch_bytes = program.descriptor->scratch_bytes;
    resources.spills = program.descriptor->spills;
  }
  const bool uses_scratch = resources.scratch_bytes > 0 ||
                            std::ranges::any_of(program.instructions, [](const isa::Instruction& each) {
                              return each.has(isa::Trait::scratch);
                            });
  if (!resources.spills && !uses_scratch) resources.spills.emplace();
  return resources;
}

}  // namespace wavesim::workflows
