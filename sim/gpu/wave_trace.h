#pragma once

// The default mode executes a wave once, with most iterations of its loops fast-forwarded, and keeps the
// result. Weights say how many executions each kept segment stands for.

#include <cstdint>
#include <list>
#include <ranges>
#include <vector>

#include "isa/launch.h"
#include "sim/exec/dispatch.h"

namespace wavesim::sim {

/// Instructions of a wave that lie in one iteration of one loop, or outside any, and between two barriers.
struct Segment {
  enum class Flag : std::uint8_t { none, read, write };

  std::uint32_t first_op = 0, ops = 0;
  std::uint32_t first_footprint = 0, footprints = 0;
  std::uint32_t mfma_cycles = 0;
  std::int32_t loop = -1;  ///< the innermost loop, if that holds no other
  bool starts_iteration = false;
  Flag flag = Flag::none;  ///< what its first instruction does with a flag in memory
  double weight = 1;
  std::int64_t skipped_iterations = 0;  ///< just before it, of the loop that its first instruction heads
  std::int32_t iterations_before_skip = 0;

  /// Its indices in WaveTrace::footprints and WaveTrace::accessors.
  auto accesses() const { return std::views::iota(first_footprint, first_footprint + footprints); }
};

/// Counts of instructions, fast-forwarded iterations included.
struct Work {
  double in_loops = 0, elsewhere = 0;

  double total() const { return in_loops + elsewhere; }
  void add(const Segment& segment) {
    (segment.loop >= 0 ? in_loops : elsewhere) += segment.weight * segment.ops;
  }
};

struct WaveTrace {
  std::vector<StreamOp> ops;
  std::vector<Footprint> footprints;
  std::vector<std::uint32_t> accessors;  ///< the instruction of each footprint
  std::vector<Segment> segments;
  std::list<std::vector<std::int64_t>> offsets;  ///< the storage that the footprints point into

  WaveTrace() = default;
  WaveTrace(WaveTrace&&) noexcept = default;
  WaveTrace& operator=(WaveTrace&&) noexcept = default;

  /// The instructions that were not fast-forwarded.
  std::size_t streamed() const {
    return segments.empty() ? 0 : segments.back().first_op + segments.back().ops;
  }
};

/// Executes waves of one launch, each on its own.
class Tracer final : FlagMemory {
 public:
  /// A loop streams `streamed_iterations` and its last two.
  Tracer(const isa::Launch& launch, const std::vector<isa::Buffer>& buffers,
         std::shared_ptr<const Executable> executable, int streamed_iterations, bool record_lds_accesses);

  std::vector<WaveTrace> trace_workgroup(std::int64_t workgroup);
  /// One wave, without its ops and with only the first sector of each footprint. Valid until the next call.
  /// With `until_loop`, it ends once that loop has streamed its first iterations.
  const WaveTrace& outline(std::int64_t workgroup, int wave, int until_loop = -1);

  ExecutionNotes notes() const { return workgroup_.notes(); }

 private:
  /// What cutting a stream into segments needs to know of an instruction.
  struct Place {
    std::int32_t loop = -1;      ///< as in Segment
    std::int32_t heads = -1;     ///< the loop, inner or outer, whose header it is
    std::uint32_t straight = 1;  ///< instructions from this one to the end of its block
    /// These two are sums over all instructions before it in the program.
    std::uint32_t mfma_cycles_before = 0, accessors_before = 0;
  };

  std::optional<std::uint32_t> read(std::uint64_t address, Cycle now, std::int64_t workgroup) override;
  void write(std::uint64_t address, std::uint32_t value, Cycle now, std::int64_t workgroup) override;

  void find_places(const isa::Program& program);
  void run(StreamSource& source, WaveTrace& trace, bool whole, int until_loop = -1);
  void weigh_skip(WaveTrace& trace) const;
  void cut(WaveTrace& trace);
  void keep_footprints(WaveTrace& trace, bool whole);

  int streamed_iterations_;
  Dispatch dispatch_;
  Workgroup workgroup_;
  std::vector<Place> places_;             ///< by instruction, and one for the end
  std::vector<std::uint32_t> accessors_;  ///< the vector memory instructions
  std::vector<std::vector<std::uint32_t>>
      iteration_starts_;  ///< by loop: the segments that began its iterations
  std::vector<const std::vector<std::int64_t>*> last_offsets_;  ///< by instruction
  Stream stream_;
  Segment::Flag flag_ = Segment::Flag::none;
  WaveTrace outline_;
};

}  // namespace wavesim::sim
