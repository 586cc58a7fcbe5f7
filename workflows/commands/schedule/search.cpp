#include "workflows/commands/schedule/search.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "models/occupancy.h"
#include "scheduler/lower.h"
#include "sim/gpu/gpu.h"
#include "support/integers.h"
#include "support/parallel.h"
#include "workflows/commands/schedule/loop_cost_model.h"

namespace wavesim::workflows {

namespace {

using scheduler::Order;
using scheduler::OrderEntry;
using scheduler::Policy;

/// An order that is timed on the whole GPU.
struct Entrant {
  Order order;
  std::shared_ptr<const isa::Program> program;
  LoopTiming timing;
};

/// Returns the entrant with the least time. Among those that no rival beats in time, one whose loop no rival
/// beats either is preferred.
const Entrant& fastest(std::span<const Entrant> entrants, std::span<const Entrant> rivals) {
  double least_time = HUGE_VAL;
  double least_loop = HUGE_VAL;
  for (const Entrant& rival : rivals) {
    least_time = std::min(least_time, rival.timing.time_us);
    least_loop = std::min(least_loop, rival.timing.cycles_per_iteration);
  }
  return *std::ranges::min_element(entrants, {}, [&](const Entrant& entrant) {
    const LoopTiming& timing = entrant.timing;
    return std::tuple(timing.time_us > least_time, timing.cycles_per_iteration > least_loop, timing.time_us);
  });
}

class KernelSearch {
 public:
  KernelSearch(const Config& config, const scheduler::Source& source, isa::Job job, std::size_t launch)
      : config_(config),
        source_(source),
        job_(std::move(job)),
        launch_(launch),
        fetch_(config.device.core().fetch),
        graph_(source.loop->operations),
        input_(scheduler::policy_input(source, graph_, config.device)) {}

  FoundSchedule run(const scheduler::Options& options, const Progress& progress) const {
    std::vector<Entrant> rivals = policies();
    time_on_gpu(rivals);

    std::vector<Order> starts;
    std::vector<double> mfma_use;
    for (const Entrant& rival : rivals) {
      starts.push_back(rival.order);
      mfma_use.push_back(rival.timing.mfma_utilization);
    }
    LoopCostModel cost_model(
        config_.device,
        [&](const Order& order) { return scheduler::lower_steady_passes(source_, graph_, order, fetch_); },
        executed_costs(), groups_on_a_unit(), graph_.unroll());
    cost_model.match(starts, mfma_use);
    const scheduler::SearchResult result =
        scheduler::search(input_, starts, cost_model, cost_model.budget(options, starts[0], progress));

    std::vector<Entrant> entrants;
    for (const Order& order : result.finalists) {
      if (std::ranges::find(starts, order) == starts.end()) entrants.push_back({.order = order});
    }
    time_on_gpu(entrants);
    entrants.insert(entrants.begin(), rivals.begin(), rivals.end());

    const Entrant& winner = fastest(entrants, rivals);
    SearchGain gain{.found = winner.timing, .evaluations = result.evaluations};
    gain.found.schedule = name(Policy::search);
    for (const Entrant& rival : rivals) gain.rivals.push_back(rival.timing);
    std::ranges::stable_sort(gain.rivals, {}, &LoopTiming::time_us);
    return {winner.program, scheduler::pin(graph_, winner.order), std::move(gain)};
  }

 private:
  std::vector<Entrant> policies() const {
    std::vector<Entrant> entrants;
    for (const Policy policy :
         {Policy::list, Policy::sia3, Policy::sia2, Policy::sia1, Policy::sia0, Policy::pingpong}) {
      if (policy == Policy::pingpong && !input_.can_stagger) continue;
      std::vector<std::string> warnings;
      entrants.push_back({.order = scheduler::order_by_policy(input_, {.policy = policy}, warnings),
                          .timing = {.schedule = std::string(name(policy))}});
    }
    return entrants;
  }

  std::shared_ptr<const isa::Program> lowered(const Order& order) const {
    return std::make_shared<const isa::Program>(scheduler::lower(source_, graph_, order, fetch_));
  }

  void time_on_gpu(std::span<Entrant> entrants) const {
    parallel_for(entrants.size(), [&](std::size_t i) {
      Entrant& entrant = entrants[i];
      isa::Job job = job_;
      job.launches[launch_].program = entrant.program = lowered(entrant.order);
      const sim::GpuResult result =
          sim::simulate_job(job, config_.device, config_.conditions, {.record = true, .spans = false});
      entrant.timing =
          loop_timing(entrant.timing.schedule, traces::profile(result.launches[launch_].run), result.time_us);
    });
  }

  int groups_on_a_unit() const {
    const isa::Launch& launch = job_.launches[launch_];
    const int room = models::occupancy(config_.device,
                                       models::demand_of(*launch.program, launch.waves(), launch.lds_bytes))
                         .workgroups;
    const std::int64_t share = ceil_div(isa::volume(launch.grid), config_.device.resources().compute_units);
    return static_cast<int>(std::min<std::int64_t>(room, share));
  }

  /// The parts of a write have their own bank conflicts, so the kernel runs once for each way to split.
  sim::ExecutedCosts executed_costs() const {
    sim::ExecutedCosts costs(source_.waves);
    for (const int parts : {1, 2, 4}) {
      const Order order = scheduler::list(input_, {.parts = parts});
      if (std::ranges::count(order.steps, parts, &OrderEntry::parts) == 0) break;
      std::unordered_map<std::string, OrderEntry> steps;
      for (const OrderEntry step : order.steps) {
        if (step.is_operation()) steps.emplace(name(graph_, step), step);
      }
      isa::Launch launch = job_.launches[launch_];
      const auto program = launch.program = lowered(order);
      costs.record(sim::Dispatch(std::move(launch), job_.buffers, {.streamed_iterations = 2}),
                   [&](int instruction) {
                     const auto found = steps.find(program->origins[instruction].source);
                     return found == steps.end() ? -1 : operation_number(found->second);
                   });
    }
    return costs;
  }

  const Config& config_;
  const scheduler::Source& source_;
  isa::Job job_;
  std::size_t launch_;
  models::FetchTiming fetch_;
  scheduler::Graph graph_;
  scheduler::PolicyInput input_;
};

}  // namespace

std::optional<FoundSchedule> search_schedule(const Config& config, const Recipe& recipe,
                                             const Kernels& kernels, std::size_t kernel,
                                             const Progress& progress) {
  isa::Job job = kernels::bind(kernels.plan, kernels.programs, recipe.choice.values);
  const auto launch = std::ranges::find(job.launches, kernels.programs[kernel], &isa::Launch::program);
  if (launch == job.launches.end()) return std::nullopt;
  const std::size_t index = launch - job.launches.begin();
  return KernelSearch(config, kernels.plan.kernels[kernel].source, std::move(job), index)
      .run(recipe.schedule, progress);
}

}  // namespace wavesim::workflows
