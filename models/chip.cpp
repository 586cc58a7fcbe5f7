#include "models/chip.h"

namespace wavesim::models {

Fields fields_of(Chip& chip) {
  auto& [peak_mhz, l1, scalar_cache_bytes, tlb, l2, mall_mib, fabric, hbm, atomics, queueing, jitter_cycles,
         launch, power] = chip;
  return {
      {&peak_mhz, {"clock.peak_mhz", "MHz", 100, 5000}},

      {&l1.bytes, {"memory.l1.bytes", "bytes", 4096, 1 << 20}},
      {&l1.line_bytes, {"memory.l1.line_bytes", "bytes", 64, 128}},
      {&l1.latency, {"memory.l1.latency", "cycles", 20, 400}},
      {&l1.bytes_per_cycle, {"memory.l1.bytes_per_cycle", "bytes/cycle", 16, 256}},
      {&l1.miss_bytes, {"memory.l1.miss_bytes", "bytes", 4096, 1 << 18}},
      {&l1.sets, {"memory.l1.sets", "sets", 1, 4}},
      {&scalar_cache_bytes, {"memory.scalar_cache.bytes", "bytes", 1024, 1 << 20}},
      {&tlb.entries, {"memory.tlb.entries", "entries", 16, 4096}},
      {&tlb.page_bytes, {"memory.tlb.page_bytes", "bytes", 4096, 1 << 30}},
      {&tlb.miss_cycles, {"memory.tlb.miss_cycles", "cycles", 0, 2000}},

      {&l2.bytes, {"memory.l2.bytes", "bytes", 1 << 18, 1 << 27}},
      {&l2.channels, {"memory.l2.channels", "channels", 1, 64}},
      {&l2.interleave_bytes, {"memory.l2.interleave_bytes", "bytes", 128, 4096}},
      {&l2.line_bytes, {"memory.l2.line_bytes", "bytes", 64, 128}},
      {&l2.scatters_sets, {"memory.l2.scatters_sets", "switch", 0, 1}},
      {&l2.latency, {"memory.l2.latency", "cycles", 40, 600}},
      {&l2.read_bytes_per_cycle, {"memory.l2.read_bytes_per_cycle", "bytes/cycle", 16, 256}},
      {&l2.write_bytes_per_cycle, {"memory.l2.write_bytes_per_cycle", "bytes/cycle", 8, 256}},
      {&l2.flush_cycles, {"memory.l2.flush_cycles", "cycles", 0, 5000}},
      {&l2.partial_write_cycles, {"memory.l2.partial_write_cycles", "cycles", 0, 32}},
      {&l2.partial_write_share, {"memory.l2.partial_write_share", "share", 0, 8}},

      {&mall_mib, {"memory.mall.mib", "MiB", 0, 2048}},
      {&fabric.latency_ns, {"memory.fabric.latency_ns", "ns", 20, 600}},
      {&fabric.read_gb_per_s, {"memory.fabric.read_gb_per_s", "GB/s", 100, 40000}},
      {&fabric.write_gb_per_s, {"memory.fabric.write_gb_per_s", "GB/s", 100, 40000}},
      {&hbm.latency_ns, {"memory.hbm.latency_ns", "ns", 20, 600}},
      {&hbm.read_gb_per_s, {"memory.hbm.read_gb_per_s", "GB/s", 100, 40000}},
      {&hbm.write_gb_per_s, {"memory.hbm.write_gb_per_s", "GB/s", 100, 40000}},
      {&hbm.spread_ns, {"memory.hbm.spread_ns", "ns", 0, 200}},
      {&hbm.loaded_ns, {"memory.hbm.loaded_ns", "ns", 0, 2000}},
      {&hbm.streaming_gain, {"memory.hbm.streaming_gain", "times", 1, 2}},
      {&atomics.line_ns, {"memory.atomics.line_ns", "ns", 0, 100}},
      {&atomics.gb_per_s, {"memory.atomics.gb_per_s", "GB/s", 10, 40000}},
      {&queueing, {"memory.queueing", "share", 0, 2}},
      {&jitter_cycles, {"memory.jitter_cycles", "cycles", 0, 40}},

      {&launch.gap_us, {"dispatch.gap_us", "us", 0, 20}},
      {&launch.events_us, {"dispatch.events_us", "us", 0, 40}},
      {&launch.events_gap_us, {"dispatch.events_gap_us", "us", 0, 40}},
      {&launch.profiler_us, {"dispatch.profiler_us", "us", 0, 20}},
      {&launch.start_cycles, {"dispatch.start_cycles", "cycles", 0, 10000}},
      {&launch.code_line_cycles, {"dispatch.code_line_cycles", "cycles", 0, 1000}},
      {&launch.workgroup_cycles, {"dispatch.workgroup_cycles", "cycles", 0, 200}},
      {&launch.wave_cycles, {"dispatch.wave_cycles", "cycles", 0, 50}},
      {&launch.relaunch_cycles, {"dispatch.relaunch_cycles", "cycles", 0, 5000}},

      {&power.limit_watts, {"power.limit_watts", "W", 50, 10000}},
      {&power.idle_watts, {"power.idle_watts", "W", 0, 600}},
      {&power.exponent, {"power.exponent", "", 1, 4}},
      {&power.burst_watts, {"power.burst_watts", "W", 0, 2000}},
      {&power.burst_us, {"power.burst_us", "us", 50, 50000}},
      {&power.cycle_pj, {"power.cycle_pj", "pJ/cycle", 0, 3000}},
      {&power.mfma_f64_pj, {"power.mfma.f64_pj", "pJ/cycle", 0, 3000}},
      {&power.mfma_f32_pj, {"power.mfma.f32_pj", "pJ/cycle", 0, 3000}},
      {&power.mfma_f16_pj, {"power.mfma.f16_pj", "pJ/cycle", 0, 3000}},
      {&power.mfma_bf16_pj, {"power.mfma.bf16_pj", "pJ/cycle", 0, 3000}},
      {&power.mfma_8bit_pj, {"power.mfma.8bit_pj", "pJ/cycle", 0, 3000}},
      {&power.mfma_4bit_pj, {"power.mfma.4bit_pj", "pJ/cycle", 0, 3000}},
      {&power.register_pj, {"power.register_pj", "pJ/register", 0, 1000}},
      {&power.valu_pj, {"power.valu_pj", "pJ/instruction", 0, 3000}},
      {&power.wide_valu_pj, {"power.wide_valu_pj", "pJ/instruction", 0, 6000}},
      {&power.lds_pj, {"power.lds_pj", "pJ/cycle", 0, 3000}},
      {&power.l2_pj, {"power.l2_pj", "pJ/byte", 0, 50}},
      {&power.fabric_pj, {"power.fabric_pj", "pJ/byte", 0, 80}},
      {&power.hbm_pj, {"power.hbm_pj", "pJ/byte", 0, 100}},
      {&power.zero_data_share, {"power.zero_data_share", "share", 0, 1}},
  };
}

}  // namespace wavesim::models
