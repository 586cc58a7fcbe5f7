#include "scheduler/costs.h"

#include <algorithm>

#include "isa/tables/mfma.h"
#include "models/core_timing.h"
#include "support/integers.h"

namespace wavesim::scheduler {

int dwords_of(const isa::Instruction& instruction) {
  return std::max(ceil_div<int>(instruction.opcode->lane_bytes, 4), 1);
}

Cost cost_of(const Operation& operation, int pieces, const models::Device& device, int waves) {
  const models::CoreTiming& core = device.core();
  const int on_simd = ceil_div(waves, isa::kSimds);
  const int on_pair = ceil_div(waves, 2);
  Cost cost;
  for (const Statement& statement : operation.copies[0]) {
    const isa::Instruction& instruction = statement.instruction;
    const int dwords = dwords_of(instruction);
    int issue = kIssueCycles;
    switch (instruction.unit()) {
      case isa::Unit::mfma: {
        const isa::Mfma& mfma = isa::mfma_of(instruction, device.target());
        const bool overlaps =
            mfma.family == isa::MfmaFamily::xdl ? core.mfma.overlaps_valu : core.mfma.f32_overlaps_valu;
        const int blocked = core.mfma.valu_block + core.mfma.valu_block_per_16_bytes * (mfma.a_regs / 4);
        issue = std::max(issue, mfma.a_regs >= 4 ? core.mfma.wide_memory_block : core.mfma.memory_block);
        cost.on(Resource::matrix) += mfma.cycles * on_simd;
        cost.on(Resource::valu) += (overlaps ? blocked : mfma.cycles) * on_simd;
        break;
      }
      case isa::Unit::valu:
        issue = core.valu.cycles(instruction.opcode->valu_class);
        cost.on(Resource::valu) += issue * on_simd;
        break;
      case isa::Unit::lds: {
        // A piece of a write strides as the whole did, so it keeps the banks as long.
        const int banks = dwords * isa::kLanes / device.resources().lds_banks;
        const bool writes = instruction.has(isa::Trait::store);
        issue = core.lds.address_cycles + (writes ? core.lds.write_cycles_per_dword * dwords / pieces : 0);
        const int path = writes ? issue : std::max(issue, core.lds.return_cycles_per_dword * dwords);
        cost.on(Resource::lds) += std::max(banks * waves, path * on_pair);
        break;
      }
      case isa::Unit::vmem:
        cost.on(Resource::memory) +=
            (dwords > 1 ? core.vmem.wide_return_cycles : core.vmem.dword_return_cycles) * waves;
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
