#include "workflows/commands/schedule/loop_judge.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "isa/tables/mfma.h"
#include "models/chip.h"
#include "sim/cu/compute_unit.h"
#include "sim/memory/l1_port.h"
#include "support/integers.h"
#include "support/parallel.h"
#include "traces/profile.h"

namespace wavesim::workflows {

namespace {

using scheduler::Order;
using scheduler::OrderEntry;

constexpr std::size_t kWaysToSplit = 3;  ///< whole, in two, in four
constexpr int kWarmIterations = 2;       ///< until loads are in flight as they are in a long run
constexpr int kEstimatedIterations = 2, kScoredIterations = 4;
constexpr int kMostGroups = 4;

/// Whether its cost or its outcome depends on the values in its registers.
bool has_stream_cost(const isa::Instruction& instruction) {
  const isa::Unit unit = instruction.unit();
  return unit == isa::Unit::lds || unit == isa::Unit::vmem || unit == isa::Unit::branch;
}

/// A compute unit's share of the L2's bandwidth, and one latency for all that lies behind.
class SteadyMemory final : public sim::BeyondL1 {
 public:
  SteadyMemory(const models::Device& device, double latency)
      : link_(device.chip().l2.read_bytes_per_cycle * device.chip().l2.channels * device.resources().xcds /
              device.resources().compute_units),
        latency_(latency) {}

  double read(const sim::L2Request& request) override {
    return link_.carry(request.cycle, request.bytes) + latency_;
  }
  double write(const sim::L2Request& request) override { return read(request); }

 private:
  sim::Link link_;
  double latency_;
};

/// One wave of a trial: a lead-in, the loop `repeats` times, and its first piece again, which stamps their
/// end.
class RepeatingSource final : public sim::StreamSource {
 public:
  RepeatingSource(const std::vector<sim::Stream>& pieces, std::size_t first_of_loop, int repeats)
      : pieces_(pieces), first_of_loop_(first_of_loop), repeats_(repeats) {}

  void refill(sim::Stream& stream, sim::Cycle /*now*/) override {
    stream = pieces_[next_];
    stream.last = repeats_ == 0;
    if (++next_ < pieces_.size()) return;
    next_ = first_of_loop_;
    --repeats_;
  }

 private:
  const std::vector<sim::Stream>& pieces_;
  std::size_t first_of_loop_;
  std::size_t next_ = 0;
  int repeats_;
};

}  // namespace

CachedStreams::CachedStreams(int operations, int waves)
    : costs_(waves, std::vector<sim::StreamOp>(operations * kWaysToSplit)) {}

std::size_t CachedStreams::slot(OrderEntry step) {
  return step.value * kWaysToSplit + std::countr_zero(step.pieces);
}

void CachedStreams::record(const sim::Dispatch& dispatch,
                           const std::function<std::optional<OrderEntry>(int)>& step_of) {
  const std::vector<isa::Instruction>& instructions = dispatch.launch().program->instructions;
  std::vector<std::optional<OrderEntry>> steps(instructions.size());
  for (int i = 0; i < std::ssize(instructions); ++i) {
    if (has_stream_cost(instructions[i])) steps[i] = step_of(i);
  }
  sim::Workgroup workgroup(dispatch, 0);
  for (int wave = 0; wave < waves(); ++wave) {
    // The second visit stands for all: the first may be a special case, and the last leaves the loop.
    std::vector<int> visits(costs_[wave].size());
    sim::Stream stream;
    while (!stream.last) {
      workgroup.wave(wave).refill(stream, 0);
      for (const sim::StreamOp& op : stream.ops) {
        const std::optional<OrderEntry>& step = steps[op.instruction];
        if (step && ++visits[slot(*step)] <= 2) costs_[wave][slot(*step)] = op;
      }
    }
  }
}

/// One order, lowered and ready to run under any latency.
class LoopJudge::Trial {
 public:
  Trial(const LoopJudge& judge, const Order& order)
      : judge_(judge),
        program_(std::make_shared<const isa::Program>(judge.lowering_(order))),
        timed_(*program_, judge.device_.core()),
        pieces_(judge.streams_.waves()) {
    const std::vector<isa::Instruction>& instructions = program_->instructions;
    back_edge_ = static_cast<int>(instructions.size()) - 2;
    while (instructions[back_edge_].unit() != isa::Unit::branch) --back_edge_;
    header_ = instructions[back_edge_].target;
    for (int i = header_; i < back_edge_; ++i) {
      if (instructions[i].unit() == isa::Unit::mfma)
        mfma_cycles_ += isa::mfma_of(instructions[i], program_->target).cycles;
    }
    for (int wave = 0; wave < std::ssize(pieces_); ++wave) cut_pieces(order, wave);
  }

  /// Cycles for each iteration. With `run`, also records it.
  double time(double latency, int iterations, traces::Run* run = nullptr) const {
    const int warm = ceil_div(kWarmIterations, judge_.unroll_);
    const int timed = ceil_div(iterations, judge_.unroll_);
    const int waves = static_cast<int>(pieces_.size());
    SteadyMemory beyond(judge_.device_, latency);
    sim::L1Port memory(judge_.device_.chip().l1, program_->target, beyond, 0);
    sim::ComputeUnit unit(timed_, memory, {.watched_instruction = header_, .record = run != nullptr});
    std::vector<RepeatingSource> sources;
    sources.reserve(static_cast<std::size_t>(judge_.groups_) * waves);
    for (int group = 0; group < judge_.groups_; ++group) {
      std::vector<sim::WaveStart> starts;
      for (int wave = 0; wave < waves; ++wave) {
        const std::size_t lead_in =
            pieces_[wave][0].ops[0].instruction < static_cast<unsigned>(header_) ? 1 : 0;
        starts.push_back({&sources.emplace_back(pieces_[wave], lead_in, warm + timed)});
      }
      // Workgroups that share a unit are seldom in step.
      unit.add_workgroup(group, starts, group * mfma_cycles_ / judge_.unroll_ / judge_.groups_);
    }
    const std::vector<sim::IterationStamp> stamps = unit.run().value().waves[0].iterations;
    if (run != nullptr) {
      run->program = program_;
      unit.take_record(*run);
    }

    // The oldest workgroup is favoured, so iterations are counted by the matrix work of all.
    const sim::IterationStamp& first = stamps[warm];
    const sim::IterationStamp& last = stamps[warm + timed];
    const double loops =
        judge_.groups_ == 1 || mfma_cycles_ == 0
            ? timed
            : static_cast<double>(last.mfma_cycles - first.mfma_cycles) /
                  static_cast<double>(mfma_cycles_ * ceil_div(waves * judge_.groups_, isa::kSimds));
    return static_cast<double>(last.cycle - first.cycle) / (loops * judge_.unroll_);
  }

  double mfma_use(double latency) const {
    const int on_simd = ceil_div(judge_.groups_ * static_cast<int>(pieces_.size()), isa::kSimds);
    return static_cast<double>(mfma_cycles_ * on_simd) / judge_.unroll_ / time(latency, kScoredIterations);
  }

  int step_of(int instruction) const { return program_->origins[instruction].line - 1; }

 private:
  /// The core wants a piece to end at each barrier.
  void cut_pieces(const Order& order, int wave) {
    const std::vector<isa::Instruction>& instructions = program_->instructions;
    std::vector<sim::Stream>& pieces = pieces_[wave];
    if (order.staggered && 2 * wave >= std::ssize(pieces_)) {
      const auto offset =
          std::ranges::find_if(instructions, [](const auto& i) { return i.has(isa::Trait::barrier); });
      pieces.push_back({.ops = {{static_cast<std::uint32_t>(offset - instructions.begin())}}});
    }
    pieces.emplace_back();
    for (int i = header_; i <= back_edge_; ++i) {
      const bool costed = has_stream_cost(instructions[i]) && step_of(i) >= 0;
      sim::StreamOp op = costed ? judge_.streams_.cost(wave, order.steps[step_of(i)]) : sim::StreamOp{};
      op.instruction = i;
      if (i == back_edge_) op.flags = sim::StreamOp::kTaken;
      pieces.back().ops.push_back(op);
      // Every line is new, so the L1 need not look it up.
      if (instructions[i].unit() == isa::Unit::vmem)
        pieces.back().footprints.push_back({.known = false, .uncached = true});
      if (instructions[i].has(isa::Trait::barrier)) pieces.emplace_back();
    }
  }

  const LoopJudge& judge_;
  std::shared_ptr<const isa::Program> program_;
  sim::TimedProgram timed_;
  std::vector<std::vector<sim::Stream>> pieces_;  ///< by wave
  int header_ = 0, back_edge_ = 0;
  sim::Cycle mfma_cycles_ = 0;  ///< of one wave, once round the loop
};

LoopJudge::LoopJudge(models::Device device, Lowering lowering, CachedStreams streams, int groups, int unroll)
    : device_(std::move(device)),
      lowering_(std::move(lowering)),
      streams_(std::move(streams)),
      groups_(std::clamp(groups, 1, kMostGroups)),
      unroll_(unroll) {
  const models::Chip& chip = device_.chip();
  const double hbm = chip.hbm_latency(chip.peak_mhz) - chip.l1.latency;
  latencies_ = {chip.l2.latency, std::midpoint(chip.l2.latency, hbm), hbm};
}

void LoopJudge::match(std::span<const Order> orders, std::span<const double> mfma_use) {
  constexpr std::size_t kSteps = 16;
  constexpr double kStepRatio = 1.2, kShorter = 0.75, kLonger = 1.2;
  constexpr double kAsGood = 0.002;  // of MFMA use, for each order
  const auto latency_at = [&](std::size_t step) {
    return device_.chip().l2.latency * std::pow(kStepRatio, step);
  };
  std::vector<Trial> trials;
  for (const Order& order : orders) trials.emplace_back(*this, order);
  std::array<double, kSteps> errors{};
  parallel_for(kSteps, [&](std::size_t step) {
    for (std::size_t i = 0; i < trials.size(); ++i)
      errors[step] += std::abs(trials[i].mfma_use(latency_at(step)) - mfma_use[i]);
  });
  // Where several fit, the longest is the most demanding, up to that of the HBM.
  const double bar = std::ranges::min(errors) + kAsGood * static_cast<double>(orders.size());
  std::size_t best =
      std::ranges::find_if(errors, [&](double error) { return error <= bar; }) - errors.begin();
  while (best + 1 < kSteps && errors[best + 1] <= bar && latency_at(best + 1) <= latencies_[2]) ++best;
  latencies_ = {latency_at(best), kShorter * latency_at(best), kLonger * latency_at(best)};
}

double LoopJudge::estimate(const Order& order) const {
  return Trial(*this, order).time(latencies_[0], kEstimatedIterations);
}

double LoopJudge::score(const Order& order) const {
  const Trial trial(*this, order);
  double total = 0;
  for (const double latency : latencies_) total += trial.time(latency, kScoredIterations);
  return total / static_cast<double>(latencies_.size());
}

std::vector<double> LoopJudge::blame(const Order& order) const {
  const Trial trial(*this, order);
  traces::Run run;
  trial.time(latencies_[0], kScoredIterations, &run);
  std::vector<double> cycles(order.steps.size());
  if (const auto loop = traces::profile(run).loop) {
    for (const traces::InstructionCost& cost : loop->mfma_idle_by_instruction) {
      const int step = trial.step_of(cost.instruction);
      cycles[step < 0 ? cycles.size() - 1 : step] += cost.cycles.total();
    }
  }
  return cycles;
}

scheduler::SearchBudget LoopJudge::budget(const scheduler::Options& options, const Order& order,
                                          const Progress& progress) const {
  constexpr std::int64_t kWork = 20'000'000;  // steps of one wave, over all evaluations
  constexpr std::int64_t kOverhead = 400;     // of one evaluation, in the same unit
  constexpr std::int64_t kEnough = 8000;      // A short loop has few moves to try.
  const std::int64_t work = std::ssize(order.steps) * streams_.waves() * groups_ + kOverhead;
  const std::int64_t most = options.evaluations.value_or(std::min(kWork / work, kEnough));
  scheduler::SearchBudget budget{.seed = options.seed, .evaluations = most};
  if (progress) {
    budget.progress = [progress, most](std::int64_t spent, double cycles) {
      progress(fmt::format("search: {} of {} orders timed; the best takes {:.0f} cycles an iteration", spent,
                           most, cycles));
    };
  }
  return budget;
}

}  // namespace wavesim::workflows
