#include "sim/exec/timing/timed_wave.h"

#include "support/error.h"

namespace wavesim::sim {
namespace {

constexpr std::size_t kChunkOps = 256;
constexpr std::int64_t kStampedInstructions = 24;
constexpr std::size_t kMaxShapes = 1024;

}  // namespace

void TimedWave::restart() {
  start();
  recorded_ = {};
  skips_with_barriers_ = 0;
  order = {};
  adopt_shapes();
  if (shared.skipped != nullptr) stamps.assign(executable.loops.size(), {.pass = ++passes_});
}

void TimedWave::follow(std::span<const std::int32_t> path) {
  const auto outside = [&](std::int32_t instruction) {
    return instruction < 0 || instruction >= std::ssize(executable.sites);
  };
  if (path.empty() || std::ranges::any_of(path, outside))
    fail("a wave's recorded path is empty or leaves the code");
  recorded_ = path;
  position.pc = path[0];
}

void TimedWave::adopt_shapes() {
  std::shared_ptr<Shapes>& latest = shared.memo->shapes;
  if (latest->size() > kMaxShapes) latest = std::make_shared<Shapes>();
  if (shapes_ == latest) return;
  shapes_ = latest;
  registers.forget_shapes();
}

void TimedWave::emit_run(int end) {
  std::vector<StreamOp>& ops = stream_->ops;
  first_op_ = std::ssize(ops) - position.pc;
  ops.insert(ops.end(), executable.plain_ops.begin() + position.pc, executable.plain_ops.begin() + end);
  const bool whole = executable.starts_run(position.pc) && end == executable.sites[position.pc].run_end;
  execute(whole && shared.memo->lds_accesses.empty() ? executable.shared_costs.steps : executable.steps, end);
}

bool TimedWave::run_freely() {
  const int end = executable.sites[position.pc].run_end;
  count_instructions(end - position.pc);
  emit_run(end);
  if (executable.ends_block(end - 1)) ++shared.memo->block_visits[executable.flow.block_of[end - 1]];
  return leave_run(end - 1);
}

bool TimedWave::run_recorded() {
  const int longest =
      std::min<int>(executable.sites[position.pc].run_end - position.pc, std::ssize(recorded_));
  int length = 1;
  while (length < longest && recorded_[length] == position.pc + length) ++length;
  const int last = position.pc + length - 1;
  emit_run(last + 1);
  recorded_ = recorded_.subspan(length);
  const Site& site = executable.sites[last];
  position.ended = recorded_.empty() || site.control == Control::end;
  if (position.ended) return false;

  position.pc = recorded_[0];
  const bool jumped = position.pc != last + 1;
  if (site.control >= Control::scc && program().instructions[last].target != last + 1) {
    const Scalar taken = condition(site);
    if (taken.known && (taken.bits != 0) != jumped) ++shared.path_disagreements;
  }
  return site.control == Control::jump || site.control == Control::call ||
         (jumped && site.control >= Control::scc);
}

bool TimedWave::may_skip() const {
  const int loop = executable.sites[position.pc].heads;
  if (loop < 0 || !recorded_.empty()) return false;
  const int streamed = shared.streamed[loop].first;
  return streamed > 0 && position.iterations[loop] == streamed + 1 &&
         !executable.loops[loop].writes_kept_memory;
}

void TimedWave::skip_iterations() {
  const int loop = executable.sites[position.pc].heads;
  const LoopFacts& facts = executable.loops[loop];
  // Barriers must still pair, so the other waves fast-forward past no more of them than the first did.
  std::optional<std::int64_t> barriers;
  if (facts.has_barrier && skips_with_barriers_ < shared.skipped_barriers.size())
    barriers = shared.skipped_barriers[skips_with_barriers_];
  const std::int64_t before = position.barriers;
  stream_->skipped_header = position.pc;
  stream_->iterations_before_skip = shared.streamed[loop].first;
  PassMemo memo;
  stream_->skipped_iterations = FastForward(*this, executable.fast_forward_code[facts.has_loop ? 1 : 0], memo)
                                    .run_until_last(shared.streamed[loop].last, barriers);
  if (facts.has_barrier) {
    if (!barriers) shared.skipped_barriers.push_back(position.barriers - before);
    ++skips_with_barriers_;
  }
  // With a launch, skipping ahead is the method and not the exception.
  if (stream_->skipped_iterations > 0 && group.context.launch.arguments.empty())
    group.assumptions.note(Assumption::skipped_iterations, position.pc);
}

void TimedWave::stamp_or_skip(Cycle now) {
  const int loop = executable.sites[position.pc].heads;
  if (loop < 0) return;
  SkippedTime& skipped = *shared.skipped;
  LoopStamp& stamp = stamps[loop];
  if (order.loop == loop) {
    const Work before = position.tally;
    PassMemo memo;
    FastForward(*this, executable.fast_forward_code[executable.loops[loop].has_loop ? 1 : 0], memo)
        .run(order.iterations);
    skipped.cycles += static_cast<double>(position.tally.instructions - before.instructions) *
                      skipped.cycles_per_instruction;
    skipped.mfma_cycles += static_cast<double>(position.tally.mfma_cycles - before.mfma_cycles);
    stream_->skipped_header = position.pc;
    stream_->skipped_iterations = order.iterations;
    stream_->skipped_cycles = order.cycles;
    order = {};
    stamp.pass = ++passes_;
  }
  stamp = {stamp.pass,
           static_cast<double>(now),
           skipped.cycles,
           position.iterations[loop],
           position.tally.instructions,
           stamp.number + 1};
}

/// A stamp needs a new chunk. Chunks that are too short would slow the core down.
bool TimedWave::pauses_for_stamp() {
  const int loop = executable.sites[position.pc].heads;
  if (loop < 0 || shared.skipped == nullptr) return false;
  if (position.iterations[loop] == 1) stamps[loop] = {.pass = ++passes_};
  return position.tally.instructions - stamps[loop].instructions >= kStampedInstructions ||
         executable.loops[loop].has_loop || order.loop == loop;
}

void TimedWave::prefetch() const {
  wavesim::prefetch(std::span(this, 1));
  wavesim::prefetch(std::span(position.iterations));
  registers.prefetch_tags();
}

void TimedWave::refill(Stream& stream, Cycle now) {
  stream_ = &stream;
  stream.ops.clear();
  stream.footprints.clear();
  stream.skipped_iterations = 0;
  adopt_shapes();

  if (may_skip()) skip_iterations();
  if (shared.skipped != nullptr) stamp_or_skip(now);
  do {
    if (recorded_.empty() ? run_freely() : run_recorded()) stream.ops.back().flags |= StreamOp::kTaken;
  } while (!position.ended && !pauses_for_stamp() &&
           executable.sites[stream.ops.back().instruction].control != Control::barrier &&
           stream.ops.size() < kChunkOps && !executable.sites[position.pc].flag && !may_skip());
  stream.last = position.ended;
}

}  // namespace wavesim::sim
