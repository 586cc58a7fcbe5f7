#include "sim/memory/unit_memory.h"

#include <cmath>

#include "models/core_timing.h"

namespace wavesim::sim {

namespace {

/// A chip whose one L2 channel serves everything after `latency`, and which has no other limit.
models::Chip unlimited_chip(const models::Device& device, double latency) {
  models::Chip chip = device.chip();
  chip.l1.latency = chip.l2.store_cycles = chip.l2.partial_write_cycles = 0;
  chip.queueing = chip.jitter_cycles = 0;
  chip.l1.bytes_per_cycle = chip.l1.miss_bytes = HUGE_VAL;
  chip.l1.sets = chip.l2.channels = 1;
  chip.l2.read_bytes_per_cycle = chip.l2.write_bytes_per_cycle = HUGE_VAL;
  chip.l2.latency = latency;
  return chip;
}

}  // namespace

UnitMemory::UnitMemory(const models::Chip& chip, isa::Target target, Cycle scratch_latency)
    : chip_(chip),
      scratch_latency_(scratch_latency),
      beyond_(chip_, 1, chip.peak_mhz, 0, nullptr, nullptr, {}),
      l1_(chip_, target, beyond_, 0) {}

UnitMemory UnitMemory::idle(const models::Device& device, double latency) {
  return {unlimited_chip(device, latency), device.target()};
}

UnitMemory UnitMemory::sharing(const models::Device& device, double latency) {
  const models::L2Cache& l2 = device.chip().l2;
  models::Chip chip = unlimited_chip(device, latency);
  chip.l1 = device.chip().l1;
  chip.l2.read_bytes_per_cycle = chip.l2.write_bytes_per_cycle =
      l2.read_bytes_per_cycle * l2.channels * device.resources().xcds / device.resources().compute_units;
  return {chip, device.target()};
}

UnitMemory UnitMemory::busy(const models::Device& device) {
  const models::ReplayTiming& timing = device.core().replay;
  models::Chip chip = unlimited_chip(device, timing.load_latency + timing.load_spread);
  chip.jitter_cycles = timing.load_spread;
  chip.l1.miss_bytes = timing.bytes_in_flight;
  return {chip, device.target(), timing.scratch_latency};
}

MemoryReply UnitMemory::access(const MemoryRequest& request) {
  if (scratch_latency_ > 0 && request.instruction->has(isa::Trait::scratch))
    return {request.cycle, request.cycle + scratch_latency_};
  static constexpr Footprint kUnknown = {.known = false};
  MemoryRequest unaddressed = request;
  unaddressed.footprint = &kUnknown;
  beyond_.advance(l1_.accepts_at(request.cycle));
  return l1_.access(unaddressed);
}

}  // namespace wavesim::sim
