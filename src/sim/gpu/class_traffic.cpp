#include "sim/gpu/class_traffic.h"

#include <algorithm>

#include "sim/gpu/probe.h"

namespace wavesim::sim {

ClassTraffic::ClassTraffic(std::span<const WaveTrace> waves, const isa::Program& program,
                           std::span<const isa::Buffer> buffers, const models::Device& device)
    : instructions_(program.instructions.size()) {
  const models::Chip& chip = device.chip();
  const int line_bytes = chip.l1.line_bytes;
  // Twice a compute unit's part of the L2, since its neighbours want many of the same lines.
  Cache recent(2 * std::int64_t{chip.l2.bytes} * device.resources().xcds / device.resources().compute_units /
               line_bytes);

  const auto count = [&](const Footprint& footprint, std::uint32_t index, double weight) {
    const isa::Instruction& instruction = program.instructions[index];
    Accessor& accessor = accessors_[index];
    if (accessor.buffer < 0) {
      accessor.buffer = buffer_of(footprint, buffers);
      accessor.policy = cache_policy(instruction, program.target, footprint.uncached);
    }
    accessor.executions += weight;
    const double assumed_bytes = instruction.opcode->lane_bytes * isa::kLanes;
    if (instruction.has(isa::Trait::store))
      accessor.written_bytes += weight * (footprint.known ? footprint.bytes : assumed_bytes);
    if (!instruction.has(isa::Trait::load)) return;
    if (!footprint.known) {
      accessor.read_bytes += weight * assumed_bytes;
      accessor.new_bytes += weight * assumed_bytes;
      return;
    }
    for_each_line(footprint, line_bytes, [&](const Line& line) {
      accessor.read_bytes += weight * line_bytes;
      if (accessor.policy.skips_l2 || !recent.touch(line).hit) accessor.new_bytes += weight * line_bytes;
    });
  };

  // Waves advance together, a piece at a time.
  std::size_t pieces = 0;
  for (const WaveTrace& wave : waves) pieces = std::max(pieces, wave.pieces.size());
  for (std::size_t step = 0; step < pieces; ++step) {
    for (const WaveTrace& wave : waves) {
      if (step >= wave.pieces.size()) continue;
      const Piece& piece = wave.pieces[step];
      for (const std::uint32_t at : piece.accesses()) {
        count(wave.footprints[at], wave.accessors[at], piece.weight);
      }
    }
  }
}

double ClassTraffic::add_to(std::span<BufferUse> uses, double workgroups) const {
  double stray_bytes = 0;
  for (const auto& [index, accessor] : accessors_) {
    if (accessor.buffer < 0) {
      stray_bytes += workgroups * (accessor.new_bytes + accessor.written_bytes);
      continue;
    }
    uses[accessor.buffer].read_bytes += workgroups * accessor.new_bytes;
    uses[accessor.buffer].written_bytes += workgroups * accessor.written_bytes;
  }
  return stray_bytes;
}

std::vector<Reach> ClassTraffic::reach(std::span<const Reuse> reuse, Warm warm) const {
  const double past_l2 = warm == Warm::l2 ? 0 : 1, past_mall = warm == Warm::none ? 1 : 0;
  std::vector<Reach> reach(instructions_);
  for (const auto& [index, accessor] : accessors_) {
    if (accessor.read_bytes == 0) continue;
    Reuse shares =
        accessor.buffer >= 0 ? reuse[accessor.buffer] : Reuse{past_l2, past_mall, past_l2, past_mall};
    if (accessor.policy.skips_l2) shares.l2_misses = shares.far = 1;
    if (accessor.policy.skips_mall()) shares.mall_misses = shares.farthest = 1;
    const double bytes = accessor.new_bytes / accessor.executions;
    const double waiting = accessor.new_bytes / accessor.read_bytes;
    reach[index] = {bytes, bytes * shares.l2_misses, bytes * shares.mall_misses, waiting * shares.far,
                    waiting * shares.farthest};
  }
  return reach;
}

}  // namespace wavesim::sim
