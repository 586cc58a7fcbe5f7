#include "sim/gpu/launch_timing.h"

#include <algorithm>
#include <utility>

#include "sim/exec/executable.h"

namespace wavesim::sim {

double Activity::mfma_cycles() const {
  double cycles = 0;
  for (const auto& [mfma, count] : mfmas) cycles += count * mfma->cycles;
  return cycles;
}

Activity activity_of(const PreparedLaunch& launch, std::span<const double> visits, double conflict_factor) {
  constexpr int kCodeLineBytes = 64;
  const Executable& executable = *launch.executable;
  const isa::Program& program = *executable.program;
  Activity activity;
  const isa::Instruction* last_mfma = nullptr;
  std::int64_t last_line = -1;
  for (std::size_t at = 0; at < program.instructions.size(); ++at) {
    const isa::Instruction& instruction = program.instructions[at];
    const double executions = visits[executable.flow.block_of[at]];
    if (executions == 0) continue;
    activity.instructions += executions;
    activity.lds_cycles += executions * executable.plain_ops[at].lds_cycles *
                           (instruction.unit() == isa::Unit::lds ? conflict_factor : 1);
    if (const std::int64_t line = instruction.address / kCodeLineBytes;
        std::exchange(last_line, line) != line)
      activity.code_lines += std::min(executions / static_cast<double>(launch.workgroups), 1.0);
    if (instruction.unit() == isa::Unit::valu) activity.valu_instructions += executions;
    if (instruction.unit() == isa::Unit::vmem && instruction.has(isa::Trait::atomic))
      activity.atomics += executions;
    const isa::ValuClass kind = instruction.opcode->valu_class;
    if (kind == isa::ValuClass::packed_f32 || kind == isa::ValuClass::f64)
      activity.wide_valu_instructions += executions;
    if (instruction.unit() != isa::Unit::mfma) continue;
    if (last_mfma == nullptr || last_mfma->opcode != instruction.opcode ||
        last_mfma->modifiers != instruction.modifiers) {
      activity.mfmas.emplace_back(&isa::mfma_of(instruction, program.target), 0);
    }
    activity.mfmas.back().second += executions;
    last_mfma = &instruction;
  }
  return activity;
}

std::array<double, kLevels> busy_cycles(const Traffic& traffic, const models::Device& device,
                                        double clock_mhz) {
  const models::Chip& chip = device.chip();
  const models::Resources& resources = device.resources();
  const auto cycles = [&](Level level, double read_rate, double write_rate) {
    return std::pair(traffic[level].read / read_rate, traffic[level].written / write_rate);
  };
  const auto both = [](std::pair<double, double> ways) { return ways.first + ways.second; };
  const auto either = [](std::pair<double, double> ways) { return std::max(ways.first, ways.second); };
  const double partial = traffic.partial_bytes * chip.l2.partial_write_share / chip.fabric.write_gb_per_s;
  const double saved = traffic.streamed_bytes * (1 - 1 / chip.hbm.streaming_gain) / chip.hbm.read_gb_per_s;
  const auto [read, written] = traffic[Level::hbm];
  const double turning =
      written > 0 ? chip.hbm.turnaround * read / (read + written) * written / chip.hbm.write_gb_per_s : 0;
  const double per_cycle = 1000 / clock_mhz;
  return {
      either(cycles(Level::l2, chip.l1.bytes_per_cycle, chip.l1.bytes_per_cycle)) / resources.compute_units,
      (both(cycles(Level::l2, chip.l2.read_bytes_per_cycle, chip.l2.write_bytes_per_cycle)) +
       traffic.partial_sectors * chip.l2.partial_write_cycles) /
          (chip.l2.channels * resources.xcds),
      (both(cycles(Level::fabric, chip.fabric.read_gb_per_s, chip.fabric.write_gb_per_s)) + partial) /
          per_cycle,
      (both(cycles(Level::hbm, chip.hbm.read_gb_per_s, chip.hbm.write_gb_per_s)) - saved + turning) /
          per_cycle};
}

double atomic_cycles(const Traffic& traffic, const models::Chip& chip, double clock_mhz) {
  const double ns = std::max(traffic.atomic_requests * kSectorBytes / chip.atomics.gb_per_s,
                             traffic.hottest_line_requests * chip.atomics.line_ns);
  return ns * clock_mhz / 1000;
}

}  // namespace wavesim::sim
