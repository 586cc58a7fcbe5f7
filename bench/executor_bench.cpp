// The executor alone, on the example GEMM: preparing, starting a workgroup, streaming, and computing numbers.
#include <benchmark/benchmark.h>

#include "sim/exec/dispatch.h"
#include "sim/exec/numeric.h"
#include "workflows/input/input.h"

namespace wavesim {
namespace {

isa::Job example(const std::vector<std::string>& settings = {}) {
  return workflows::load_input(workflows::InputRequest{.path = "examples/gemm_mi300x.json",
                                                       .overrides = {.settings = settings}})
      .job;
}

/// Returns the instructions that were streamed.
std::int64_t drain(sim::Workgroup& workgroup, sim::Stream& stream) {
  std::int64_t instructions = 0;
  for (int wave = 0; wave < workgroup.waves(); ++wave) {
    do {
      workgroup.wave(wave).refill(stream, 0);
      instructions += std::ssize(stream.ops);
    } while (!stream.last);
  }
  return instructions;
}

void executor_prepare(benchmark::State& state) {
  const auto program = example().launches[0].program;
  for ([[maybe_unused]] auto _ : state) benchmark::DoNotOptimize(sim::prepare(program));
  state.SetItemsProcessed(state.iterations() * std::ssize(program->instructions));
}

void executor_start_workgroup(benchmark::State& state) {
  const isa::Job job = example();
  const sim::Dispatch dispatch(job.launches[0], job.buffers);
  for ([[maybe_unused]] auto _ : state) benchmark::DoNotOptimize(sim::Workgroup(dispatch, 0).waves());
}

/// One workgroup, with K and the iterations to stream as arguments.
void executor_stream(benchmark::State& state) {
  const isa::Job job = example({"problem.k=" + std::to_string(state.range(0))});
  const sim::Dispatch dispatch(job.launches[0], job.buffers,
                               {.streamed_iterations = static_cast<int>(state.range(1))});
  sim::Workgroup workgroup(dispatch, 0);
  sim::Stream stream;
  std::int64_t instructions = 0;
  for ([[maybe_unused]] auto _ : state) {
    workgroup.restart(0);
    instructions += drain(workgroup, stream);
  }
  state.SetItemsProcessed(instructions);
}

/// Items are floating-point operations.
void executor_numbers(benchmark::State& state) {
  const isa::Job job = example({"problem.m=512", "problem.n=512", "problem.k=512"});
  sim::BufferContents contents = sim::allocate_buffers(job);
  for ([[maybe_unused]] auto _ : state) sim::run_job(job, contents);
  state.SetItemsProcessed(state.iterations() * 2 * 512 * 512 * 512);
}

BENCHMARK(executor_prepare)->Unit(benchmark::kMicrosecond);
BENCHMARK(executor_start_workgroup)->Unit(benchmark::kMicrosecond);
BENCHMARK(executor_stream)
    ->Args({8192, 0})
    ->Args({8192, 6})
    ->Args({819200, 6})
    ->Unit(benchmark::kMicrosecond);
BENCHMARK(executor_numbers)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace wavesim
