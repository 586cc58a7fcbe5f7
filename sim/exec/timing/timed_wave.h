#pragma once

// A wave that turns its execution into a stream for the timing core.

#include <memory>
#include <span>
#include <vector>

#include "sim/exec/dispatch.h"
#include "sim/exec/fast_forward/streamed_iterations.h"
#include "sim/exec/state/wave.h"
#include "sim/exec/timing/shapes.h"

namespace wavesim::sim {

/// Global memory in a timing run: the flags, as one workgroup sees them at one time.
class FlagView final : public Memory {
 public:
  void read(std::uint64_t address, int bytes, Datum& datum) override;
  void write(std::uint64_t address, int bytes, const Datum& datum) override;

  FlagMemory* flags = nullptr;
  std::int64_t workgroup = 0;
  Cycle now = 0;
};

struct ShapeMemo {
  /// Replaced when it has grown large. Each wave holds on to the one that its current chunk points into.
  std::shared_ptr<Shapes> shapes = std::make_shared<Shapes>();
};

/// What the timed waves of a workgroup share.
struct TimedGroup {
  bool is_uncached(std::uint64_t address) const {
    return std::ranges::any_of(
        uncached, [&](const isa::Buffer& buffer) { return address - buffer.address < buffer.bytes; });
  }

  Group group;
  std::span<const StreamedIterations> streamed;  ///< by loop
  std::span<const isa::Buffer> uncached;
  FlagView flags;
  SparseMemory lds;
  std::shared_ptr<ShapeMemo> memo;
  /// For each time that a loop could be fast-forwarded, how many barriers the first wave to get there
  /// skipped.
  std::vector<std::int64_t> skipped_barriers;

  int lds_bytes_touched = 0;
  std::int64_t path_disagreements = 0;
  std::vector<traces::LdsAccess> lds_accesses;  ///< by instruction; empty unless they are recorded
};

class TimedWave final : public Wave, public StreamSource {
 public:
  TimedWave(TimedGroup& timed_group, int number) : Wave(timed_group.group, number), shared(timed_group) {}

  void restart();
  void follow(std::span<const std::int32_t> path);
  void refill(Stream& stream, Cycle now) override;
  void prefetch() const override;

  // For the steps that cost accesses.
  Stream& stream() const { return *stream_; }
  StreamOp& op(int instruction) const { return stream_->ops[first_op_ + instruction]; }
  Shapes& shapes() const { return *shapes_; }

  TimedGroup& shared;

 private:
  void adopt_shapes();
  void emit_run(int end);
  /// These return whether the run ended with a jump.
  bool run_freely();
  bool run_recorded();
  bool may_skip() const;
  void skip_iterations();

  Stream* stream_ = nullptr;
  std::ptrdiff_t first_op_ = 0;  ///< where instruction 0 would be, if the current run began with it
  std::shared_ptr<Shapes> shapes_;
  std::span<const std::int32_t> recorded_;  ///< what is left of a recorded path
  std::size_t skips_with_barriers_ = 0;
};

}  // namespace wavesim::sim
