#include "scheduler/costs.h"

#include <algorithm>

#include "models/instruction_cost.h"
#include "models/lds_phases.h"
#include "scheduler/split_writes.h"
#include "support/integers.h"

namespace wavesim::scheduler {
namespace {

/// The cycles on the banks if nothing conflicts.
int bank_cycles(const isa::Instruction& instruction, isa::Target target) {
  const int addresses = instruction.has(isa::Trait::two_address) ? 2 : 1;
  const int lane_bytes = std::max(instruction.opcode->lane_bytes / addresses, 1);
  return addresses * models::lds_phases({target, lane_bytes, instruction.has(isa::Trait::store)}).count;
}

}  // namespace

Cost cost_of(const Operation& operation, int parts, const models::Device& device, int waves) {
  const models::CoreTiming& core = device.core();
  const int on_simd = ceil_div(waves, isa::kSimds);
  const int on_pair = ceil_div(waves, 2);
  Cost cost;
  for (const Statement& statement : operation.copies[0]) {
    const isa::Instruction& instruction = statement.instruction;
    int issue = kIssueCycles;
    switch (instruction.unit()) {
      case isa::Unit::mfma: {
        const models::MfmaCost mfma =
            models::mfma_cost(isa::mfma_of(instruction, device.target()), core.mfma);
        issue = std::max(issue, mfma.memory_block);
        cost.on(Resource::matrix) += mfma.cycles * on_simd;
        // A block that outlasts its MFMA runs on under the next one, so that part adds nothing to a pass.
        cost.on(Resource::valu) += std::min(mfma.valu_block, mfma.cycles) * on_simd;
        break;
      }
      case isa::Unit::valu:
        issue = models::valu_cost(instruction, core).cycles;
        cost.on(Resource::valu) += issue * on_simd;
        break;
      case isa::Unit::lds: {
        const models::LdsCost lds =
            models::lds_cost(parts == 1 ? instruction : part_of(instruction, 0, parts), core.lds);
        issue = lds.path_in;
        // Each part of a split write has the stride of the whole, so it keeps the banks as long.
        cost.on(Resource::lds) += std::max(bank_cycles(instruction, device.target()) * waves,
                                           std::max(lds.path_in, lds.path_back) * on_pair);
        break;
      }
      case isa::Unit::vmem:
        cost.on(Resource::memory) += models::vector_memory_cost(instruction, core.vmem).path_back * waves;
        // What comes before it in the operation is scalar, such as the setting of M0.
        if (cost.issue > 0) issue = core.interlocks.scalar_to_vmem;
        break;
      default:
        break;
    }
    cost.issue += issue;
  }
  return cost;
}

}  // namespace wavesim::scheduler
