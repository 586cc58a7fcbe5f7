#pragma once

// A wave that turns its execution into a stream for the timing core.

#include <memory>
#include <span>
#include <vector>

#include "sim/exec/dispatch.h"
#include "sim/exec/fast_forward/fast_forward.h"
#include "sim/exec/fast_forward/streamed_iterations.h"
#include "sim/exec/state/wave.h"
#include "sim/exec/timing/shapes.h"

namespace wavesim::sim {

/// What the workgroups of one thread have worked out, and counted.
struct SharedMemo {
  /// Replaced when it has grown large. Each wave holds on to the one that its current chunk points into.
  std::shared_ptr<Shapes> shapes = std::make_shared<Shapes>();
  PassMemo paths;  ///< of Executable::path_code
  std::vector<std::int64_t> block_visits;
  std::vector<traces::LdsAccess> lds_accesses;  ///< by instruction; empty unless they are recorded
};

/// The time that skipped iterations stand for. Each wave adds its share as it skips.
struct SkippedTime {
  double cycles = 0;
  double mfma_cycles = 0;
  double cycles_per_instruction = 0;  ///< of all waves together, at present
};

/// A wave's latest passage through the header of a loop.
struct LoopStamp {
  std::int64_t pass = 0;          ///< differs after each entry into the loop
  double cycle = 0, skipped = 0;  ///< The time then was their sum.
  std::int64_t iteration = 0, instructions = 0;
  std::int64_t number = 0;  ///< within the pass; a short loop has one in several iterations
};

/// Tells a wave to skip iterations when it next comes to the loop's header.
struct SkipOrder {
  int loop = -1;
  std::int64_t iterations = 0;
  Cycle cycles = 0;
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
  SkippedTime* skipped = nullptr;
  SparseMemory lds;
  std::shared_ptr<SharedMemo> memo;
  /// For each time that a loop could be fast-forwarded, how many barriers the first wave to get there
  /// skipped.
  std::vector<std::int64_t> skipped_barriers;
  Stream spare;  ///< for TimedWave::walk

  int lds_bytes_touched = 0;
  std::int64_t path_disagreements = 0;
  bool made_memo = false;
};

class TimedWave final : public Wave, public StreamSource {
 public:
  TimedWave(TimedGroup& timed_group, int number) : Wave(timed_group.group, number), shared(timed_group) {}

  void restart();
  void follow(std::span<const std::int32_t> path);
  void refill(Stream& stream, Cycle now) override;
  void prefetch() const override;

  /// Executes the next run by these steps, without a stream, and shows `visit` each step with its footprint.
  /// Footprints stay valid until the wave restarts.
  template <typename Visit>
  void walk(const Listing& steps, Visit&& visit) {
    const int end = executable.sites[position.pc].run_end;
    count_instructions(end - position.pc);
    Stream& spare = *(stream_ = &shared.spare);
    if (std::ssize(spare.ops) < end - position.pc) spare.ops.resize(end - position.pc);
    first_op_ = -position.pc;
    for (const Step& step : steps.of(position.pc, end)) {
      step.run(*this, step);
      if (spare.footprints.empty()) continue;
      visit(step, spare.footprints.back());
      spare.footprints.clear();
    }
    leave_run(end - 1);
  }

  // For the steps that cost accesses.
  Stream& stream() const { return *stream_; }
  StreamOp& op(int instruction) const { return stream_->ops[first_op_ + instruction]; }
  Shapes& shapes() const { return *shapes_; }

  TimedGroup& shared;
  /// These two serve only a dispatch with DispatchOptions::skipped.
  std::vector<LoopStamp> stamps;  ///< by loop
  SkipOrder order;

 private:
  void adopt_shapes();
  void emit_run(int end);
  /// These return whether the run ended with a jump.
  bool run_freely();
  bool run_recorded();
  bool may_skip() const;
  void skip_iterations();
  void stamp_or_skip(Cycle now);
  bool pauses_for_stamp();

  Stream* stream_ = nullptr;
  std::ptrdiff_t first_op_ = 0;  ///< where instruction 0 would be, if the current run began with it
  std::shared_ptr<Shapes> shapes_;
  std::span<const std::int32_t> recorded_;  ///< what is left of a recorded path
  std::size_t skips_with_barriers_ = 0;
  std::int64_t passes_ = 0;
};

}  // namespace wavesim::sim
