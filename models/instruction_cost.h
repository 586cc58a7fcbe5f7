// What one instruction costs on a compute unit: the one place where an instruction meets the parameters of
// CoreTiming. The simulator applies these costs cycle by cycle, and the scheduler plans with them.
//
// Times are in cycles. Those that decide when something may issue are rounded up to whole issue slots.
#pragma once

#include <cstdint>

#include "isa/instruction.h"
#include "isa/tables/mfma.h"
#include "models/core_timing.h"

namespace wavesim::models {

/// An MFMA holds its SIMD's matrix core, and keeps other instructions of the SIMD out for a while. Each
/// `..._block` counts from its issue.
struct MfmaCost {
  int cycles = 0;        ///< on the matrix core
  int valu_block = 0;    ///< until a plain VALU instruction may issue
  int packed_block = 0;  ///< until one that is ValuCost::packed may, or two may share a slot
  int memory_block = 0;  ///< until an LDS or vector memory instruction may
  int family = 0;        ///< An MFMA that follows one of another family waits MfmaTiming::family_gap longer.
  int read_period = 0;   ///< between two reads of its accumulators; a power of two
};

MfmaCost mfma_cost(const isa::Mfma& mfma, const MfmaTiming& timing);

/// A set of the two pipes of a SIMD's VALU. Instructions of two waves share a slot by taking one each.
using Pipes = std::uint8_t;
inline constexpr Pipes kMainPipe = 1, kSidePipe = 2;

struct ValuCost {
  int cycles = 0;              ///< for which it holds its wave and the VALU
  int scalar_gap = 0;          ///< until its wave may issue a scalar instruction
  int branch_gap = 0;          ///< until its wave may branch on VCC or EXEC
  bool packed = false;         ///< It is packed f32 or a dot product, which never overlaps an MFMA.
  Pipes leaves = 0;            ///< what is left for another wave when it is the first in its slot
  Pipes joins = 0;             ///< where it can run as the second
  bool reads_scalar = false;   ///< Only one of a pair may read a scalar register.
  bool three_sources = false;  ///< It needs all of the read ports that an MFMA leaves free.
};

ValuCost valu_cost(const isa::Instruction& instruction, const CoreTiming& timing);

/// An LDS instruction's costs apart from the banks, for which see models/lds_phases.h.
struct LdsCost {
  int path_in = 0;  ///< on the path to the banks, which holds the wave as long
  int path_back = 0;
  int latency = 0;  ///< beyond the paths and the banks
};

LdsCost lds_cost(const isa::Instruction& instruction, const LdsTiming& timing);

/// A vector memory instruction's costs apart from the address unit and the caches.
struct VectorMemoryCost {
  int bus = 0;  ///< on the bus from the SIMDs, which carries the address and any data
  int path_back = 0;
  bool returns_data = false;  ///< It is a load, and so takes its turn on the path back.
};

VectorMemoryCost vector_memory_cost(const isa::Instruction& instruction, const VectorMemoryTiming& timing);

/// Returns the cycles from a scalar instruction to a conditional branch of its wave, or 0 if it sets no
/// condition, or not the one that `next` branches on. `next` is null at the end of the code.
int scalar_branch_gap(const isa::Instruction& instruction, const isa::Instruction* next,
                      const Interlocks& interlocks);
/// How long an s_nop or s_sleep holds its wave beyond its own slot; 0 for other instructions.
int pause_cycles(const isa::Instruction& instruction);

/// The dwords that a memory or LDS instruction moves for each lane, rounded up.
int lane_dwords(const isa::Instruction& instruction);

}  // namespace wavesim::models
