// The default mode against its oracle, --exact, and the oracle's own speed.

#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "sim/gpu/gpu.h"
#include "workflows/input/build.h"

namespace wavesim {
namespace {

/// A device, the members of a problem, and those of its kernel.
struct Case {
  const char* device;
  std::string problem;
  const char* kernel = "";
  bool rotating = false;
};

std::string gemm(int m, int n, int k, const char* type, const char* trans, int batch = 1) {
  return fmt::format(R"("op": "gemm", "m": {}, "n": {}, "k": {}, "type": "{}", "trans": "{}", "batch": {})",
                     m, n, k, type, trans, batch);
}

std::string attention(int batch, int heads, int length, int head_dim, bool causal) {
  return fmt::format(
      R"("op": "attention", "batch": {0}, "heads": {1}, "seq_q": {2}, "seq_kv": {2}, "head_dim": {3}, "causal": {4})",
      batch, heads, length, head_dim, causal);
}

std::vector<Case> varied_cases() {
  return {
      {"mi300x", gemm(4096, 4096, 4096, "bf16", "TN"), R"("tile": [256, 256, 64])"},
      {"mi300x", gemm(4096, 4864, 2048, "f16", "NT"), R"("tile": [128, 128, 32])", true},
      {"mi300x", gemm(3000, 3100, 1000, "bf16", "NN"), R"("tile": [128, 128, 64])"},
      {"mi300x", gemm(16, 16384, 4096, "bf16", "TN"), "", true},
      {"mi300x", gemm(512, 512, 16384, "f16", "TN"), R"("tile": [128, 128, 64], "split_k": 16)"},
      {"mi300x", gemm(2304, 2304, 4096, "bf16", "TN"), R"("tile": [256, 128, 64], "stream_k": true)"},
      {"mi300x", gemm(256, 256, 64, "f16", "TN", 1024)},
      {"mi300x", gemm(4096, 4096, 2048, "fp8", "TN"), "", true},
      {"mi300x", gemm(384, 154, 1472, "bf16", "TN")},
      {"mi300x", attention(2, 16, 2048, 128, false)},
      {"mi300x", attention(2, 32, 2048, 64, true)},
      {"mi300x", R"("op": "memset", "bytes": 400000000)"},
      {"mi300a", gemm(2048, 2048, 1024, "f64", "NN")},
      {"mi308x", gemm(1792, 768, 768, "f32", "NT"), R"("tile": [64, 64, 32])"},
      {"mi308x", gemm(8192, 2048, 512, "bf16", "NN"), "", true},
      {"mi325x", gemm(8192, 8192, 256, "bf16", "TN")},
      {"mi350x", gemm(4096, 4096, 4096, "bf16", "TN"),
       R"("tile": [256, 256, 64], "direct_to_lds": ["a", "b"])", true},
      {"mi350x", gemm(8192, 4096, 2048, "bf16", "NT"), R"("tile": [256, 256, 32], "stream_k": true)", true},
      {"mi350x", gemm(5000, 4096, 2048, "bf16", "TN"), R"("tile": [224, 256, 64], "stream_k": true)"},
      {"mi355x", gemm(64, 32768, 4096, "f16", "TN"), "", true},
      {"mi355x", attention(1, 16, 4096, 128, true)},
      {"mi250x", gemm(2048, 2048, 2048, "f16", "NN"), R"("tile": [128, 128, 32])"},
      {"mi250x", gemm(1000, 1000, 1000, "f64", "NT"), R"("tile": [64, 64, 16])"},
      {"mi250x", gemm(1024, 32, 8192, "bf16", "TN"), R"("tile": [32, 32, 64])"},
      {"mi250x", gemm(49, 512, 512, "f32", "NN", 64), R"("tile": [64, 64, 16])"},
      {"mi210", gemm(8192, 4096, 128, "f32", "NT")},
      {"mi210", R"("op": "memset", "bytes": 20000001)"},
      {"mi100", gemm(1920, 2048, 2048, "f16", "TN"), R"("tile": [64, 128, 32])"},
      {"mi100", gemm(4096, 1024, 1024, "i8", "TN")},
      {"mi100", gemm(128, 128, 64, "bf16", "NN", 1536), R"("tile": [64, 64, 32])"},
  };
}

struct Prepared {
  workflows::Config config;
  isa::Job job;

  explicit Prepared(const Case& entry)
      : config(workflows::read_config(
            parse_json(fmt::format(R"({{"device": "{}", "problem": {{{}}}, "kernel": {{{}}}}})", entry.device,
                                   entry.problem, entry.kernel)))),
        job(workflows::build(config).job) {
    config.conditions.rotating = entry.rotating;
  }

  sim::GpuResult simulate(bool exact) const {
    return sim::simulate_job(job, config.device, config.conditions, {.exact = exact});
  }
};

void default_against_exact(benchmark::State& state) {
  const std::vector<Case> cases = varied_cases();
  double sum = 0, worst = 0;
  for ([[maybe_unused]] auto _ : state) {
    for (const Case& entry : cases) {
      const Prepared prepared(entry);
      const double sampled = prepared.simulate(false).time_us, exact = prepared.simulate(true).time_us;
      const double error = 100 * (sampled / exact - 1);
      fmt::print("{:7} {:56} {:9.2f} us, exact {:9.2f} us {:+6.1f}%\n", entry.device,
                 kernels::describe(*prepared.config.problem), sampled, exact, error);
      sum += std::abs(error);
      worst = std::max(worst, std::abs(error));
    }
  }
  state.counters["mean_percent"] = sum / static_cast<double>(cases.size());
  state.counters["worst_percent"] = worst;
}
BENCHMARK(default_against_exact)->Iterations(1)->Unit(benchmark::kSecond);

/// Argument: whether to run exactly.
void gemm_4096_cubed(benchmark::State& state) {
  const Prepared prepared(varied_cases().front());
  double instructions = 0;
  for ([[maybe_unused]] auto _ : state)
    instructions += static_cast<double>(prepared.simulate(state.range(0) != 0).simulated_instructions);
  state.counters["instructions"] = {instructions, benchmark::Counter::kIsRate};
}
BENCHMARK(gemm_4096_cubed)->Arg(0)->Arg(1)->MeasureProcessCPUTime()->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace wavesim
