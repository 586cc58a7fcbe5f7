#pragma once

#include "models/parameter.h"

namespace wavesim::models {

/// A wave holds two aligned blocks of code.
struct FetchTiming {
  static constexpr int kLargestBlockBytes = 256;

  int block_bytes = 0;
  /// A branch, or the last use of a block, requests a block, which arrives this much later.
  int latency = 0;
  int interval = 0;  ///< the least time between the arrivals of two blocks
};

/// Least gaps between the issues of one wave, whether or not the two instructions share a register.
struct Interlocks {
  int valu_to_memory = 0;    ///< from its last slot to LDS or vector memory
  int valu_to_scalar = 0;    ///< from a VALU instruction that writes a scalar register
  int valu_to_branch = 0;    ///< from such an instruction to a branch on VCC or EXEC
  int scalar_to_branch = 0;  ///< from a scalar instruction that writes SCC, VCC or EXEC
  int scalar_to_vmem = 0;
};

/// Cycles for which an instruction holds its wave and its SIMD's VALU. Classes not named take one slot.
struct ValuTiming {
  int transcendental = 0, transcendental_f64 = 0, f64 = 0, multiply_32 = 0, two_pass = 0;
  int pairing = 0;  ///< whether instructions of two waves can share a slot
  /// Whether a three-source instruction yields to a memory instruction while an MFMA reads its accumulators.
  int shares_read_ports = 0;
  /// Work that comes more than `throttle_pause` after the last has ended on every SIMD is throttled for
  /// `throttle_cycles`: one SIMD issues in a slot, and the favoured one changes after `throttle_contests`
  /// contested slots. Device files call these three ramp_pause, ramp_cycles and ramp_contests.
  int throttle_pause = 0, throttle_cycles = 0, throttle_contests = 0;
};

/// What may issue beside an MFMA. It is "wide" if its A operand has 16 bytes or more.
struct MfmaTiming {
  int valu_block = 0;                           ///< from its issue to the next VALU instruction
  int valu_block_per_16_bytes = 0;              ///< added for each 16 bytes of its widest input
  int memory_block = 0, wide_memory_block = 0;  ///< from its issue to LDS and vector memory instructions
  int packed_gap = 0, wide_packed_gap = 0;      ///< from its end to packed f32 and dot instructions
  int family_gap = 0;                           ///< from its end to an MFMA of another family
  int overlaps_valu = 0;                        ///< if not, no VALU instruction issues until it ends
  int f32_overlaps_valu = 0;  ///< If 0, all VALU work waits as packed f32 does, as it always does after f64.
};

/// Each pair of SIMDs has its own queue and paths to the banks.
struct LdsTiming {
  int queue_entries = 0;
  int address_cycles = 0;                   ///< on the path in, which holds the wave as long
  int write_cycles_per_dword = 0;           ///< added to that for the data of a write
  int return_cycles_per_dword = 0;          ///< on the path back
  int read_latency = 0, write_latency = 0;  ///< beyond the paths and the banks
  int simd0_delay = 0;                      ///< SIMD 0 has its turn just before counters are updated
  /// If the path back is more than this far behind, a read waits at the banks and holds up all behind it.
  int return_backlog = 0;
  int entry_lead = 0;  ///< by which a queue entry frees before its counter does
};

/// The path from the SIMDs to the L1.
struct VectorMemoryTiming {
  int queue_entries = 0;
  int entry_delay = 0;             ///< from the address unit's end until the queue entry frees
  int store_cycles_per_dword = 0;  ///< on the bus from the SIMDs, beyond the address's slot
  int dword_return_cycles = 0, wide_return_cycles = 0;
  int burst = 0;                         ///< slots in a row for which a wave can keep the bus
  int sleep_after = 0, wake_cycles = 0;  ///< the first instruction after so long a pause is that much late
};

/// A thread trace has no global addresses, so its loads meet a typical busy memory in place of the caches.
struct ReplayTiming {
  int load_latency = 0;  ///< the least
  int load_spread = 0;   ///< the mean of an exponentially distributed part on top
  int bytes_in_flight = 0;
  int scratch_latency = 0;
};

/// The issue rules of a compute unit, in shader cycles: the "core" section of a device.
struct CoreTiming {
  int start_cycles = 0;    ///< from a wave's launch to its first issue
  int barrier_cycles = 0;  ///< from the last wave's arrival to the slot in which all pass
  int scalar_load_latency = 0;
  FetchTiming fetch;
  Interlocks interlocks;
  ValuTiming valu;
  MfmaTiming mfma;
  LdsTiming lds;
  VectorMemoryTiming vmem;
  ReplayTiming replay;
};

Fields fields_of(CoreTiming& core);

}  // namespace wavesim::models
