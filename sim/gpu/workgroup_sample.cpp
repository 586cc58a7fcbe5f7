#include "sim/gpu/workgroup_sample.h"

#include <algorithm>
#include <cmath>

namespace wavesim::sim {

namespace {

/// Follows, through one visit of a loop, the first instruction that reads each buffer.
class VisitReader {
 public:
  VisitReader(std::size_t buffers, const Segment& first)
      : visit_{.loop = first.loop, .weight = first.weight, .cursors = std::vector<Cursor>(buffers)},
        followed_(buffers) {}

  void start_iteration(const Segment& segment) {
    visit_.iterations += static_cast<double>(1 + segment.skipped_iterations);
  }

  void read(int buffer, std::uint32_t instruction, double sector) {
    Cursor& cursor = visit_.cursors[buffer];
    Followed& followed = followed_[buffer];
    if (!cursor.valid) {
      cursor = {.sector = sector, .valid = true};
      followed = {instruction, visit_.iterations};
    } else if (visit_.iterations == followed.iteration) {
      followed.others.push_back(sector - cursor.sector);
    } else if (followed.instruction == instruction &&
               visit_.iterations - followed.iteration <= kStrideIterations) {
      // A step back is a staggered start that wraps around.
      if (sector >= cursor.sector)
        cursor.stride = (sector - cursor.sector) / (visit_.iterations - followed.iteration);
    }
  }

  void finish(std::vector<Visit>& visits) {
    for (std::size_t buffer = 0; buffer < followed_.size(); ++buffer) {
      visit_.cursors[buffer].steps = steps_of(visit_.cursors[buffer].stride, followed_[buffer]);
    }
    if (std::ranges::any_of(visit_.cursors, &Cursor::valid)) visits.push_back(std::move(visit_));
  }

 private:
  static constexpr double kStrideIterations = 2;
  static constexpr int kMostSteps = 4;

  struct Followed {
    std::uint32_t instruction = 0;
    double iteration = 0;
    std::vector<double> others;  ///< how far from it the other reads of that iteration are
  };

  static int steps_of(double stride, const Followed& followed) {
    for (int steps = kMostSteps; steps > 1; --steps) {
      const auto is_next = [&](double distance) { return std::abs(distance - stride / steps) < 1; };
      if (stride >= steps && std::ranges::any_of(followed.others, is_next)) return steps;
    }
    return 1;
  }

  Visit visit_;
  std::vector<Followed> followed_;
};

void note_flag(WorkgroupSample& sample, Segment::Flag flag) {
  if (sample.awaits_flag) return;  // a later write only lowers a flag again
  if (flag == Segment::Flag::read) sample.awaits_flag = sample.work;
  if (flag == Segment::Flag::write) sample.raises_flag = sample.work;
}

}  // namespace

double WorkgroupSample::iterations() const {
  double iterations = 0;
  for (const Visit& visit : visits) iterations += visit.iterations * visit.weight;
  return iterations;
}

double WorkgroupSample::longest_visit() const {
  return visits.empty() ? 0 : std::ranges::max_element(visits, {}, &Visit::iterations)->iterations;
}

int buffer_of(const Footprint& footprint, std::span<const isa::Buffer> buffers) {
  if (!footprint.known || footprint.count == 0) return -1;
  const std::uint64_t address = (footprint.base + footprint.offsets[0]) * kSectorBytes;
  const auto found = std::ranges::find_if(buffers, [&](const isa::Buffer& buffer) {
    return address + kSectorBytes > buffer.address && address < buffer.address + buffer.bytes;
  });
  return found == buffers.end() ? -1 : static_cast<int>(found - buffers.begin());
}

WorkgroupSample sample_of(std::int64_t workgroup, const WaveTrace& trace, const isa::Program& program,
                          std::span<const isa::Buffer> buffers) {
  WorkgroupSample sample{.workgroup = workgroup, .first_reads = std::vector<Cursor>(buffers.size())};
  std::optional<VisitReader> visit;
  int loop = -1;
  for (const Segment& segment : trace.segments) {
    if (segment.loop != loop) {
      if (visit) visit->finish(sample.visits);
      visit.reset();
      loop = segment.loop;
      if (loop >= 0) visit.emplace(buffers.size(), segment);
    }
    if (visit && segment.starts_iteration) visit->start_iteration(segment);
    note_flag(sample, segment.flag);
    sample.work.add(segment);
    if (loop >= 0) {
      LoopWork& work = sample.loops[loop];
      work.instructions += segment.weight * segment.ops;
      if (segment.starts_iteration) work.iterations += segment.weight;
    }
    sample.mfma_cycles += segment.weight * segment.mfma_cycles;
    for (const std::uint32_t index : segment.accesses()) {
      const Footprint& footprint = trace.footprints[index];
      const std::uint32_t instruction = trace.accessors[index];
      sample.bytes += segment.weight * footprint.bytes;
      if (!program.instructions[instruction].has(isa::Trait::load)) continue;
      const int buffer = buffer_of(footprint, buffers);
      if (buffer < 0) continue;
      const auto sector = static_cast<double>(footprint.base + footprint.offsets[0]);
      if (!sample.first_reads[buffer].valid) sample.first_reads[buffer] = {.sector = sector, .valid = true};
      if (visit) visit->read(buffer, instruction, sector);
    }
  }
  if (visit) visit->finish(sample.visits);
  return sample;
}

}  // namespace wavesim::sim
