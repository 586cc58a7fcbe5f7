#include "sim/gpu/class_traffic.h"

#include <algorithm>
#include <set>
#include <utility>

#include "sim/gpu/workgroup_sample.h"

namespace wavesim::sim {

namespace {

/// Tells whether the L2 still holds a line that the workgroup itself has read.
class OwnLines {
 public:
  OwnLines(const models::Device& device, double workgroups_per_xcd)
      : line_bytes_(device.chip().l1.line_bytes),
        room_(device.chip().l2.bytes / workgroups_per_xcd / 2),
        // The tags hold twice a compute unit's part of the L2, since others on its XCD want many of the same
        // lines.
        lines_(2 * std::int64_t{device.chip().l2.bytes} * device.resources().xcds /
               device.resources().compute_units / line_bytes_),
        recent_(lines_) {}

  void enter(const Segment& segment) { skipped_iterations_ += segment.skipped_iterations; }

  /// Takes an instruction's first read in a loop. If another loop began there too, this is a second pass.
  /// Fast-forwarded iterations touch no tags, so the bytes in between tell whether the first pass is still in
  /// the L2.
  void start_reading(const Footprint& footprint, int loop, int buffer) {
    const Start now = {loop, skipped_iterations_, fetched_};
    const Start first = starts_.try_emplace(footprint.base + footprint.offsets[0], now).first->second;
    if (first.loop == loop || first.skipped_iterations == skipped_iterations_) return;
    if (fetched_ - first.fetched < room_) {
      held_.emplace(loop, buffer);
    } else {
      recent_ = Cache(lines_);
    }
  }

  bool read(const Line& line, const Segment& segment, int buffer) {
    if (recent_.touch(line).hit || held_.contains({segment.loop, buffer})) return true;
    fetched_ += segment.weight * line_bytes_;
    return false;
  }

 private:
  struct Start {
    int loop;
    std::int64_t skipped_iterations;
    double fetched;
  };

  int line_bytes_;
  double room_;  ///< half of the workgroup's share of the L2, as the second pass moves other data too
  std::int64_t lines_;
  Cache recent_;
  std::int64_t skipped_iterations_ = 0;
  double fetched_ = 0;                     ///< bytes, fast-forwarded iterations included
  std::map<std::uint64_t, Start> starts_;  ///< by sector
  std::set<std::pair<int, int>> held_;     ///< loops, each with a buffer that it finds in the L2
};

}  // namespace

ClassTraffic::ClassTraffic(std::span<const WaveTrace> waves, const isa::Program& program,
                           std::span<const isa::Buffer> buffers, const models::Device& device,
                           double workgroups_per_xcd)
    : instructions_(program.instructions.size()) {
  const int line_bytes = device.chip().l1.line_bytes;
  OwnLines own(device, workgroups_per_xcd);

  const auto count = [&](const Footprint& footprint, std::uint32_t index, const Segment& segment) {
    const double weight = segment.weight;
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
    if (accessor.read_bytes == 0 && segment.loop >= 0 && footprint.count > 0)
      own.start_reading(footprint, segment.loop, accessor.buffer);
    for_each_line(footprint, line_bytes, [&](const Line& line) {
      accessor.read_bytes += weight * line_bytes;
      if (accessor.policy.skips_l2 || !own.read(line, segment, accessor.buffer))
        accessor.new_bytes += weight * line_bytes;
    });
  };

  // Waves advance together, a segment at a time.
  std::size_t segments = 0;
  for (const WaveTrace& wave : waves) segments = std::max(segments, wave.segments.size());
  for (std::size_t step = 0; step < segments; ++step) {
    for (const WaveTrace& wave : waves) {
      if (step >= wave.segments.size()) continue;
      const Segment& segment = wave.segments[step];
      own.enter(segment);
      for (const std::uint32_t at : segment.accesses()) {
        count(wave.footprints[at], wave.accessors[at], segment);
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
