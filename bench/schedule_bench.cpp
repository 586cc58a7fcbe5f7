// The time to order the example's loop, write its fill and drain, and derive the whole kernel's waits and
// nops.

#include <benchmark/benchmark.h>

#include "scheduler/schedule.h"
#include "workflows/input/build.h"

namespace wavesim {
namespace {

void schedule_example(benchmark::State& state, scheduler::Policy policy) {
  const workflows::Config config = workflows::load_config("examples/gemm_mi300x.json");
  const kernels::Plan plan = workflows::recipe_of(config).choice.plan();
  std::size_t instructions = 0;
  for ([[maybe_unused]] auto _ : state) {
    instructions = scheduler::schedule(plan.kernels[0].source, config.device, {.policy = policy})
                       .program.instructions.size();
  }
  state.counters["instructions"] = static_cast<double>(instructions);
}

BENCHMARK_CAPTURE(schedule_example, sia3, scheduler::Policy::sia3)->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(schedule_example, list, scheduler::Policy::list)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace wavesim
