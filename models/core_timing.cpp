#include "models/core_timing.h"

namespace wavesim::models {

int ValuTiming::cycles(isa::ValuClass valu_class) const {
  switch (valu_class) {
    case isa::ValuClass::transcendental:
      return transcendental;
    case isa::ValuClass::transcendental_f64:
      return transcendental_f64;
    case isa::ValuClass::f64:
      return f64;
    case isa::ValuClass::multiply_32:
      return multiply_32;
    case isa::ValuClass::two_pass:
      return two_pass;
    default:
      return isa::kIssueCycles;
  }
}

Fields fields_of(CoreTiming& core) {
  return {
      {&core.start_cycles, {"core.start_cycles", "cycles", 4, 1000}},
      {&core.barrier_cycles, {"core.barrier_cycles", "cycles", 0, 64}},
      {&core.scalar_load_latency, {"core.scalar_load_latency", "cycles", 4, 1000}},
      {&core.fetch.block_bytes, {"core.fetch.block_bytes", "bytes", 16, 256}},
      {&core.fetch.latency, {"core.fetch.latency", "cycles", 4, 60}},
      {&core.fetch.interval, {"core.fetch.interval", "cycles", 0, 60}},
      {&core.interlocks.valu_to_memory, {"core.interlocks.valu_to_memory", "cycles", 4, 64}},
      {&core.interlocks.valu_to_scalar, {"core.interlocks.valu_to_scalar", "cycles", 4, 64}},
      {&core.interlocks.valu_to_branch, {"core.interlocks.valu_to_branch", "cycles", 4, 64}},
      {&core.interlocks.scalar_to_branch, {"core.interlocks.scalar_to_branch", "cycles", 4, 64}},
      {&core.interlocks.scalar_to_vmem, {"core.interlocks.scalar_to_vmem", "cycles", 4, 64}},
      {&core.valu.transcendental, {"core.valu.transcendental", "cycles", 4, 128}},
      {&core.valu.transcendental_f64, {"core.valu.transcendental_f64", "cycles", 4, 128}},
      {&core.valu.f64, {"core.valu.f64", "cycles", 4, 128}},
      {&core.valu.multiply_32, {"core.valu.multiply_32", "cycles", 4, 128}},
      {&core.valu.two_pass, {"core.valu.two_pass", "cycles", 4, 128}},
      {&core.valu.pairing, {"core.valu.pairing", "switch", 0, 1}},
      {&core.valu.shares_read_ports, {"core.valu.shares_read_ports", "switch", 0, 1}},
      {&core.valu.ramp_pause, {"core.valu.ramp_pause", "cycles", 4, 1000}},
      {&core.valu.ramp_cycles, {"core.valu.ramp_cycles", "cycles", 0, 1000}},
      {&core.valu.ramp_contests, {"core.valu.ramp_contests", "slots", 1, 1000}},
      {&core.mfma.valu_block, {"core.mfma.valu_block", "cycles", 4, 64}},
      {&core.mfma.valu_block_per_16_bytes, {"core.mfma.valu_block_per_16_bytes", "cycles", 0, 64}},
      {&core.mfma.memory_block, {"core.mfma.memory_block", "cycles", 0, 64}},
      {&core.mfma.wide_memory_block, {"core.mfma.wide_memory_block", "cycles", 0, 64}},
      {&core.mfma.packed_gap, {"core.mfma.packed_gap", "cycles", 0, 64}},
      {&core.mfma.wide_packed_gap, {"core.mfma.wide_packed_gap", "cycles", 0, 64}},
      {&core.mfma.family_gap, {"core.mfma.family_gap", "cycles", 0, 64}},
      {&core.mfma.overlaps_valu, {"core.mfma.overlaps_valu", "switch", 0, 1}},
      {&core.mfma.f32_overlaps_valu, {"core.mfma.f32_overlaps_valu", "switch", 0, 1}},
      {&core.lds.queue_entries, {"core.lds.queue_entries", "entries", 1, 32}},
      {&core.lds.address_cycles, {"core.lds.address_cycles", "cycles", 4, 32}},
      {&core.lds.write_cycles_per_dword, {"core.lds.write_cycles_per_dword", "cycles", 0, 32}},
      {&core.lds.return_cycles_per_dword, {"core.lds.return_cycles_per_dword", "cycles", 0, 32}},
      {&core.lds.read_latency, {"core.lds.read_latency", "cycles", 4, 200}},
      {&core.lds.write_latency, {"core.lds.write_latency", "cycles", 4, 200}},
      {&core.lds.simd0_delay, {"core.lds.simd0_delay", "cycles", 0, 16}},
      {&core.lds.return_backlog, {"core.lds.return_backlog", "cycles", 0, 1000}},
      {&core.lds.entry_lead, {"core.lds.entry_lead", "cycles", 0, 64}},
      {&core.vmem.queue_entries, {"core.vmem.queue_entries", "entries", 1, 32}},
      {&core.vmem.entry_delay, {"core.vmem.entry_delay", "cycles", 0, 200}},
      {&core.vmem.store_cycles_per_dword, {"core.vmem.store_cycles_per_dword", "cycles", 0, 32}},
      {&core.vmem.dword_return_cycles, {"core.vmem.dword_return_cycles", "cycles", 0, 64}},
      {&core.vmem.wide_return_cycles, {"core.vmem.wide_return_cycles", "cycles", 0, 64}},
      {&core.vmem.burst, {"core.vmem.burst", "slots", 1, 64}},
      {&core.vmem.sleep_after, {"core.vmem.sleep_after", "cycles", 0, 100000}},
      {&core.vmem.wake_cycles, {"core.vmem.wake_cycles", "cycles", 0, 64}},
      {&core.replay.load_latency, {"core.replay.load_latency", "cycles", 0, 4000}},
      {&core.replay.load_spread, {"core.replay.load_spread", "cycles", 0, 4000}},
      {&core.replay.bytes_in_flight, {"core.replay.bytes_in_flight", "bytes", 1024, 1048576}},
      {&core.replay.scratch_latency, {"core.replay.scratch_latency", "cycles", 0, 4000}},
  };
}

}  // namespace wavesim::models
