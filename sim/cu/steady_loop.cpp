#include "sim/cu/steady_loop.h"

#include <algorithm>

#include "isa/tables/mfma.h"
#include "sim/cu/compute_unit.h"
#include "support/integers.h"

namespace wavesim::sim {
namespace {

/// After this many iterations, loads are in flight as they are in a long run.
constexpr int kWarmUpIterations = 2;

/// Whether its cost or its outcome depends on the values in its registers.
bool has_executed_cost(const isa::Instruction& instruction) {
  const isa::Unit unit = instruction.unit();
  return unit == isa::Unit::lds || unit == isa::Unit::vmem || unit == isa::Unit::branch;
}

}  // namespace

void ExecutedCosts::record(const Dispatch& dispatch, const OperationOf& operation_of) {
  const std::vector<isa::Instruction>& code = dispatch.launch().program->instructions;
  std::vector<int> operations(code.size(), -1);
  for (int i = 0; i < std::ssize(code); ++i) {
    if (has_executed_cost(code[i])) operations[i] = operation_of(i);
  }
  const std::size_t count = std::ranges::max(operations) + 1;

  Workgroup workgroup(dispatch, 0);
  for (int wave = 0; wave < waves(); ++wave) {
    std::vector<StreamOp>& costs = by_wave_[wave];
    costs.resize(std::max(costs.size(), count));
    // The second visit stands for all: the first may be a special case, and the last leaves the loop.
    std::vector<int> visits(count);
    for (Stream stream; !stream.last;) {
      workgroup.wave(wave).refill(stream, 0);
      for (const StreamOp& op : stream.ops) {
        const int operation = operations[op.instruction];
        if (operation >= 0 && ++visits[operation] <= 2) costs[operation] = op;
      }
    }
  }
}

StreamOp ExecutedCosts::of(int wave, int operation) const {
  const std::vector<StreamOp>& costs = by_wave_[wave];
  return operation >= 0 && operation < std::ssize(costs) ? costs[operation] : StreamOp{};
}

/// Feeds one wave its lead-in, the loop `passes` times, and the loop's first chunk again, which stamps the
/// end of the last pass.
class SteadyLoop::RepeatingSource final : public StreamSource {
 public:
  RepeatingSource(const WaveChunks& wave, int passes) : wave_(wave), passes_(passes) {}

  void refill(Stream& stream, Cycle /*now*/) override {
    stream = wave_.chunks[next_];
    stream.last = passes_ == 0;
    if (++next_ < wave_.chunks.size()) return;
    next_ = wave_.first_of_loop;
    --passes_;
  }

 private:
  const WaveChunks& wave_;
  std::size_t next_ = 0;
  int passes_;
};

SteadyLoop::SteadyLoop(isa::Program program, const models::CoreTiming& timing, const ExecutedCosts& costs,
                       const OperationOf& operation_of, SteadyLoopOptions options)
    : program_(std::make_shared<const isa::Program>(std::move(program))),
      timed_(*program_, timing),
      options_(options) {
  const std::vector<isa::Instruction>& code = program_->instructions;
  back_edge_ = static_cast<int>(code.size()) - 1;
  while (code[back_edge_].unit() != isa::Unit::branch) --back_edge_;
  header_ = code[back_edge_].target;
  for (int i = header_; i < back_edge_; ++i) {
    if (code[i].unit() == isa::Unit::mfma) mfma_cycles_ += isa::mfma_of(code[i], program_->target).cycles;
  }
  for (int wave = 0; wave < costs.waves(); ++wave) waves_.push_back(chunks_of(wave, costs, operation_of));
}

SteadyLoop::WaveChunks SteadyLoop::chunks_of(int wave, const ExecutedCosts& costs,
                                             const OperationOf& operation_of) const {
  const std::vector<isa::Instruction>& code = program_->instructions;
  const auto is_barrier = [](const isa::Instruction& instruction) {
    return instruction.has(isa::Trait::barrier);
  };
  std::vector<Stream> chunks;
  if (options_.staggered && 2 * wave >= costs.waves()) {
    const auto barrier = std::ranges::find_if(code, is_barrier) - code.begin();
    chunks.push_back({.ops = {{static_cast<std::uint32_t>(barrier)}}});
  }
  const std::size_t first_of_loop = chunks.size();
  chunks.emplace_back();
  for (int i = header_; i <= back_edge_; ++i) {
    StreamOp op = has_executed_cost(code[i]) ? costs.of(wave, operation_of(i)) : StreamOp{};
    op.instruction = i;
    if (i == back_edge_) op.flags = StreamOp::kTaken;
    chunks.back().ops.push_back(op);
    if (code[i].unit() == isa::Unit::vmem) chunks.back().footprints.push_back({.known = false});
    if (is_barrier(code[i])) chunks.emplace_back();  // The core needs a chunk to end at each barrier.
  }
  return {std::move(chunks), first_of_loop};
}

Cycle SteadyLoop::simd_mfma_cycles() const {
  return mfma_cycles_ * ceil_div(options_.groups * static_cast<int>(waves_.size()), isa::kSimds);
}

double SteadyLoop::mfma_cycles_per_iteration() const {
  return static_cast<double>(simd_mfma_cycles()) / options_.unroll;
}

double SteadyLoop::cycles_per_iteration(MemoryPort& memory, int iterations, traces::Run* run) const {
  const int warm_up = ceil_div(kWarmUpIterations, options_.unroll);
  const int timed = ceil_div(iterations, options_.unroll);

  ComputeUnit unit(timed_, memory, {.watched_instruction = header_, .record = run != nullptr});
  std::vector<RepeatingSource> sources;
  sources.reserve(options_.groups * waves_.size());
  for (int group = 0; group < options_.groups; ++group) {
    std::vector<WaveStart> starts;
    for (const WaveChunks& wave : waves_) starts.push_back({&sources.emplace_back(wave, warm_up + timed)});
    // Workgroups that share a unit are seldom in step.
    unit.add_workgroup(group, starts, group * mfma_cycles_ / options_.unroll / options_.groups);
  }
  const std::vector<IterationStamp> stamps = unit.run().value().waves[0].iterations;
  if (run != nullptr) {
    run->program = program_;
    unit.take_record(*run);
  }

  // The oldest workgroup is favoured, so passes are counted by the matrix work of all.
  const IterationStamp& first = stamps[warm_up];
  const IterationStamp& last = stamps[warm_up + timed];
  const double passes = options_.groups == 1 || mfma_cycles_ == 0
                            ? timed
                            : static_cast<double>(last.mfma_cycles - first.mfma_cycles) /
                                  static_cast<double>(simd_mfma_cycles());
  return static_cast<double>(last.cycle - first.cycle) / (passes * options_.unroll);
}

}  // namespace wavesim::sim
