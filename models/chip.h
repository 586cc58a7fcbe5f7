#pragma once

#include "models/parameter.h"

namespace wavesim::models {

/// The vector cache of one compute unit. It writes through.
struct L1Cache {
  int bytes = 0;
  int line_bytes = 0;
  double latency = 0;          ///< cycles, from its input until a hit's data is back
  double bytes_per_cycle = 0;  ///< to and from the L2
  double miss_bytes = 0;       ///< bytes of misses that can be in flight at once
  /// The lowest bits of a line's number choose among this many sets. Each has its share of the lines.
  int sets = 0;
};

/// A compute unit's cache of translations. One that it lacks comes from the XCD's, which is taken to hold
/// all.
struct Tlb {
  int entries = 0;
  int page_bytes = 0;
  double miss_cycles = 0;
};

/// The cache of one XCD. It runs on the shader clock and writes back.
struct L2Cache {
  int bytes = 0;
  int channels = 0;
  int interleave_bytes = 0;
  int line_bytes = 0;       ///< A line may hold two of the L1's, which are fetched apart.
  int scatters_sets = 0;    ///< whether neighbouring lines fall into sets by chance, and not evenly
  double latency = 0;       ///< cycles that a hit takes beyond an L1 hit
  double store_cycles = 0;  ///< what the answer to a store takes beyond that
  double read_bytes_per_cycle = 0, write_bytes_per_cycle = 0;  ///< of a channel
  double flush_cycles = 0;  ///< for each request to write all dirty lines back; it serves one at a time
  /// What a store to a part of a sector takes beyond a whole one: cycles of its channel, and on the way out,
  /// this share of its bytes.
  double partial_write_cycles = 0, partial_write_share = 0;
};

/// A level outside the shader's clock domain: the fabric with its Infinity Cache, or the HBM. Reads and
/// writes share its time, so each rate holds without the other.
struct OuterLevel {
  double latency_ns = 0;  ///< beyond the level before, when idle
  double read_gb_per_s = 0, write_gb_per_s = 0;
};

/// Refresh and busy banks make the HBM's latency vary from line to line, with an exponential distribution.
struct Hbm : OuterLevel {
  double spread_ns = 0;      ///< the part of the idle latency that varies
  double loaded_ns = 0;      ///< what full load adds to that part
  double write_wait_ns = 0;  ///< what it would add beyond that, if all of the load were writes
  /// The bus idles whenever it changes direction. A write takes this share longer if all else is reads.
  double turnaround = 0;
  /// How many times as fast it reads lines that take no place in the Infinity Cache.
  double streaming_gain = 0;
};

/// An atomic instruction makes a request for each sector that 16 neighbouring lanes touch, and another for
/// each of them that repeats an address.
struct Atomics {
  double line_ns = 0;   ///< for one request; those to a line of 128 bytes take turns
  double gb_per_s = 0;  ///< of the chip, if each request counts as its sector
};

/// What it costs to start and to time a kernel.
struct LaunchCosts {
  double gap_us = 0;            ///< between kernels that run back to back
  double events_us = 0;         ///< what events around one launch add to its time
  double events_gap_us = 0;     ///< what they add for each further launch between them
  double profiler_us = 0;       ///< between a profiler's stamps, beyond the kernel's own time
  double start_cycles = 0;      ///< until a launch's first waves have their code
  double code_line_cycles = 0;  ///< lost on each 64 bytes of code that a launch runs for the first time
  double workgroup_cycles = 0;  ///< between two workgroups of one XCD
  double wave_cycles = 0;       ///< between two waves of one XCD
  double relaunch_cycles = 0;   ///< from a workgroup's end to the start of the next in its place
};

/// Energies are those at the peak clock. On the shader clock they fall with the voltage.
struct Power {
  double limit_watts = 0;
  double idle_watts = 0;
  double exponent = 0;  ///< dynamic power grows with the clock to this power
  /// The power controller takes `burst_us` to settle. Until then a launch that follows a pause may draw
  /// `burst_watts` beyond the limit. On a run of launches back to back the controller overcorrects, and
  /// grants the shaders `burst_share` of what the limit leaves them.
  double burst_watts = 0, burst_share = 0, burst_us = 0;
  double cycle_pj = 0;  ///< of a compute unit that holds waves
  double mfma_f64_pj = 0, mfma_f32_pj = 0, mfma_f16_pj = 0, mfma_bf16_pj = 0;  ///< per matrix-core cycle
  double mfma_8bit_pj = 0, mfma_4bit_pj = 0;
  double register_pj = 0;   ///< per register of 64 lanes that an MFMA reads or writes
  double valu_pj = 0;       ///< per instruction
  double wide_valu_pj = 0;  ///< per instruction on 64 bits for each lane: packed f32, and f64
  double lds_pj = 0;        ///< per cycle on the banks
  double l2_pj = 0, fabric_pj = 0, hbm_pj = 0;  ///< per byte
  double zero_data_share = 0;                   ///< the share of these energies that all-zero data takes
};

/// All parameters of a device other than its resources and a compute unit's issue rules.
struct Chip {
  double peak_mhz = 0;
  L1Cache l1;
  int scalar_cache_bytes = 0;
  Tlb tlb;
  L2Cache l2;
  double mall_mib = 0;  ///< the Infinity Cache; 0 if there is none
  OuterLevel fabric;
  Hbm hbm;
  Atomics atomics;
  double queueing = 0;  ///< the share of their idle latency that the L2 and the fabric add at full load
  /// The mean of a random part of the L2's latency and of `launch.relaunch_cycles`.
  double jitter_cycles = 0;
  LaunchCosts launch;
  Power power;

  /// Idle latencies from the L1's input, in cycles.
  double l2_latency() const { return l1.latency + l2.latency; }
  double hbm_latency(double clock_mhz) const {
    return l2_latency() + (fabric.latency_ns + hbm.latency_ns) * clock_mhz / 1000;
  }
};

Fields fields_of(Chip& chip);

}  // namespace wavesim::models
