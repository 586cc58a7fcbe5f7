#include "models/chip.h"

namespace wavesim::models {

Fields fields_of(Chip& chip) {
  auto& [peak_mhz, l1, l2, mall_mib, fabric, hbm, queueing, jitter_cycles, launch, power] = chip;
  return {
      {&peak_mhz, {"clock.peak_mhz", "MHz", 100, 5000}},

      {&l1.bytes, {"memory.l1.bytes", "bytes", 4096, 1 << 20}},
      {&l1.line_bytes, {"memory.l1.line_bytes", "bytes", 64, 128}},
      {&l1.latency, {"memory.l1.latency", "cycles", 20, 400}},
      {&l1.bytes_per_cycle, {"memory.l1.bytes_per_cycle", "bytes/cycle", 16, 256}},
      {&l1.miss_bytes, {"memory.l1.miss_bytes", "bytes", 4096, 1 << 18}},

      {&l2.bytes, {"memory.l2.bytes", "bytes", 1 << 18, 1 << 27}},
      {&l2.channels, {"memory.l2.channels", "channels", 1, 64}},
      {&l2.interleave_bytes, {"memory.l2.interleave_bytes", "bytes", 128, 4096}},
      {&l2.latency, {"memory.l2.latency", "cycles", 40, 600}},
      {&l2.read_bytes_per_cycle, {"memory.l2.read_bytes_per_cycle", "bytes/cycle", 16, 256}},
      {&l2.write_bytes_per_cycle, {"memory.l2.write_bytes_per_cycle", "bytes/cycle", 8, 256}},

      {&mall_mib, {"memory.mall.mib", "MiB", 0, 2048}},
      {&fabric.latency_ns, {"memory.fabric.latency_ns", "ns", 20, 600}},
      {&fabric.read_gb_per_s, {"memory.fabric.read_gb_per_s", "GB/s", 100, 40000}},
      {&fabric.write_gb_per_s, {"memory.fabric.write_gb_per_s", "GB/s", 100, 40000}},
      {&hbm.latency_ns, {"memory.hbm.latency_ns", "ns", 20, 600}},
      {&hbm.read_gb_per_s, {"memory.hbm.read_gb_per_s", "GB/s", 100, 40000}},
      {&hbm.write_gb_per_s, {"memory.hbm.write_gb_per_s", "GB/s", 100, 40000}},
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
      {&power.burst_share, {"power.burst_share", "share", 0.25, 2}},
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
      {&power.lds_pj, {"power.lds_pj", "pJ/cycle", 0, 3000}},
      {&power.l2_pj, {"power.l2_pj", "pJ/byte", 0, 50}},
      {&power.fabric_pj, {"power.fabric_pj", "pJ/byte", 0, 40}},
      {&power.hbm_pj, {"power.hbm_pj", "pJ/byte", 0, 55}},
      {&power.zero_data_share, {"power.zero_data_share", "share", 0, 1}},
  };
}

}  // namespace wavesim::models
