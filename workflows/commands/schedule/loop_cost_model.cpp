#include "workflows/commands/schedule/loop_cost_model.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "models/chip.h"
#include "sim/memory/unit_memory.h"
#include "support/parallel.h"
#include "traces/profile.h"

namespace wavesim::workflows {

namespace {

using scheduler::Order;
using scheduler::OrderEntry;

constexpr int kEstimatedIterations = 2, kScoredIterations = 4;
constexpr int kMostGroups = 4;

/// The step of the order that an instruction of its lowered program belongs to, or -1.
int step_of(const isa::Origin& origin) { return origin.line - 1; }

}  // namespace

int operation_number(OrderEntry step) {
  constexpr int kWaysToSplit = 3;  // whole, in two and in four
  return step.value * kWaysToSplit + std::countr_zero(step.parts);
}

LoopCostModel::LoopCostModel(models::Device device, Lowering lowering, sim::ExecutedCosts costs, int groups,
                             int unroll)
    : device_(std::move(device)),
      lowering_(std::move(lowering)),
      costs_(std::move(costs)),
      groups_(std::clamp(groups, 1, kMostGroups)),
      unroll_(unroll) {
  const models::Chip& chip = device_.chip();
  const double hbm = chip.hbm_latency(chip.peak_mhz) - chip.l1.latency;
  latencies_ = {chip.l2.latency, std::midpoint(chip.l2.latency, hbm), hbm};
}

sim::SteadyLoop LoopCostModel::loop_of(const Order& order) const {
  isa::Program program = lowering_(order);
  std::vector<int> operations;
  operations.reserve(program.origins.size());
  for (const isa::Origin& origin : program.origins)
    operations.push_back(step_of(origin) < 0 ? -1 : operation_number(order.steps[step_of(origin)]));
  return {std::move(program),
          device_.core(),
          costs_,
          [&](int instruction) { return operations[instruction]; },
          {.groups = groups_, .unroll = unroll_, .staggered = order.staggered}};
}

double LoopCostModel::cycles(const sim::SteadyLoop& loop, double latency, int iterations,
                             traces::Run* run) const {
  sim::UnitMemory memory = sim::UnitMemory::sharing(device_, latency);
  return loop.cycles_per_iteration(memory, iterations, run);
}

void LoopCostModel::match(std::span<const Order> orders, std::span<const double> mfma_use) {
  constexpr std::size_t kSteps = 16;
  constexpr double kStepRatio = 1.2, kShorter = 0.75, kLonger = 1.2;
  constexpr double kAsGood = 0.002;  // of MFMA use, for each order
  const auto latency_at = [&](std::size_t step) {
    return device_.chip().l2.latency * std::pow(kStepRatio, step);
  };
  std::vector<sim::SteadyLoop> loops;
  for (const Order& order : orders) loops.push_back(loop_of(order));
  std::array<double, kSteps> errors{};
  parallel_for(kSteps, [&](std::size_t step) {
    for (std::size_t i = 0; i < loops.size(); ++i) {
      const double use =
          loops[i].mfma_cycles_per_iteration() / cycles(loops[i], latency_at(step), kScoredIterations);
      errors[step] += std::abs(use - mfma_use[i]);
    }
  });
  // Where several fit, the longest is the most demanding, up to that of the HBM.
  const double bar = std::ranges::min(errors) + kAsGood * static_cast<double>(orders.size());
  std::size_t best =
      std::ranges::find_if(errors, [&](double error) { return error <= bar; }) - errors.begin();
  while (best + 1 < kSteps && errors[best + 1] <= bar && latency_at(best + 1) <= latencies_[2]) ++best;
  latencies_ = {latency_at(best), kShorter * latency_at(best), kLonger * latency_at(best)};
}

double LoopCostModel::estimate(const Order& order) const {
  return cycles(loop_of(order), latencies_[0], kEstimatedIterations);
}

double LoopCostModel::score(const Order& order) const {
  const sim::SteadyLoop loop = loop_of(order);
  double total = 0;
  for (const double latency : latencies_) total += cycles(loop, latency, kScoredIterations);
  return total / static_cast<double>(latencies_.size());
}

std::vector<double> LoopCostModel::blame(const Order& order) const {
  traces::Run run;
  cycles(loop_of(order), latencies_[0], kScoredIterations, &run);
  std::vector<double> idle(order.steps.size());
  if (const auto loop = traces::profile(run).loop) {
    for (const traces::InstructionCost& cost : loop->mfma_idle_by_instruction) {
      const int step = step_of(run.program->origins[cost.instruction]);
      idle[step < 0 ? idle.size() - 1 : step] += cost.cycles.total();
    }
  }
  return idle;
}

scheduler::SearchBudget LoopCostModel::budget(const scheduler::Options& options, const Order& order,
                                              const Progress& progress) const {
  constexpr std::int64_t kWork = 20'000'000;  // steps of one wave, over all evaluations
  constexpr std::int64_t kOverhead = 400;     // of one evaluation, in the same unit
  constexpr std::int64_t kEnough = 8000;      // A short loop has few moves to try.
  const std::int64_t work = std::ssize(order.steps) * costs_.waves() * groups_ + kOverhead;
  const std::int64_t most = options.evaluations.value_or(std::min(kWork / work, kEnough));
  scheduler::SearchBudget budget{.seed = options.seed, .evaluations = most};
  if (progress) {
    budget.progress = [progress, most](std::int64_t spent, double best) {
      progress(fmt::format("search: {} of {} orders timed; the best takes {:.0f} cycles an iteration", spent,
                           most, best));
    };
  }
  return budget;
}

}  // namespace wavesim::workflows
