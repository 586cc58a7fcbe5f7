#include "sim/check/code_facts.h"

#include <algorithm>

#include "models/occupancy.h"

namespace wavesim::sim {
namespace {

bool fills_simds_once(const isa::Launch& launch) {
  const isa::Program& program = *launch.program;
  const models::Demand demand = models::demand_of(program, launch.waves(), launch.lds_bytes);
  return program.descriptor && models::occupancy(usual_device(program.target), demand).workgroups == 1 &&
         launch.waves() <= isa::kSimds;
}

}  // namespace

bool chooses_registers(const isa::Instruction& instruction) {
  return instruction.has(isa::Trait::starts_gpr_indexing) || instruction.has(isa::Trait::relative_source) ||
         instruction.has(isa::Trait::relative_destination);
}

CodeFacts::CodeFacts(const isa::Launch& launch)
    : time(*launch.program),
      follows_unwritten(launch.program->descriptor &&
                        std::ranges::none_of(launch.program->instructions, chooses_registers)),
      has_simds_alone(fills_simds_once(launch)) {
  registers.reserve(launch.program->instructions.size());
  std::ranges::transform(launch.program->instructions, std::back_inserter(registers), isa::register_use);
  for (const isa::RegisterUse& use : registers) {
    for (const isa::RegRange range : use.reads) {
      for (int reg = range.first; reg < range.end(); ++reg) is_read[reg] = true;
    }
  }
}

}  // namespace wavesim::sim
