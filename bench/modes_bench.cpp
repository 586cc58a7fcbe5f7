// The speed of the two modes on one GEMM. agreement.py compares their results.

#include <benchmark/benchmark.h>

#include <nlohmann/json.hpp>

#include "sim/gpu/gpu.h"
#include "workflows/input/build.h"

namespace wavesim {
namespace {

/// Argument: whether to run exactly.
void gemm_4096_cubed(benchmark::State& state) {
  const workflows::Config config = workflows::read_config(parse_json(R"({
      "device": "mi300x", "kernel": {"tile": [256, 256, 64]},
      "problem": {"op": "gemm", "m": 4096, "n": 4096, "k": 4096, "type": "bf16", "trans": "TN"}})"));
  const isa::Job job = workflows::build(config).job;
  double instructions = 0;
  for ([[maybe_unused]] auto _ : state) {
    const sim::GpuResult result =
        sim::simulate_job(job, config.device, config.conditions, {.exact = state.range(0) != 0});
    instructions += static_cast<double>(result.simulated_instructions);
  }
  state.counters["instructions"] = {instructions, benchmark::Counter::kIsRate};
}
BENCHMARK(gemm_4096_cubed)->Arg(0)->Arg(1)->MeasureProcessCPUTime()->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace wavesim
