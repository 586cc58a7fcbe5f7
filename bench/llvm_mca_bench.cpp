// Wave instructions simulated per CPU second: `--exact` on one thread beside llvm-mca, on the same GEMM loop.
//
// Wavesim's time covers the executor, the core and the caches of a whole launch, and its count is what the
// core really issued. llvm-mca's time leaves out its start-up and its reports.

#include <benchmark/benchmark.h>
#include <sys/resource.h>

#include <nlohmann/json.hpp>
#include <string>

#include "isa/analysis/control_flow.h"
#include "isa/text/text.h"
#include "sim/gpu/gpu.h"
#include "support/error.h"
#include "support/files.h"
#include "support/parallel.h"
#include "support/process.h"
#include "support/text.h"
#include "workflows/input/build.h"

namespace wavesim {
namespace {

constexpr int kMcaInstructions = 1'000'000;

double cpu_seconds(int who) {
  rusage usage{};
  getrusage(who, &usage);
  const auto seconds = [](timeval time) {
    return static_cast<double>(time.tv_sec) + 1e-6 * static_cast<double>(time.tv_usec);
  };
  return seconds(usage.ru_utime) + seconds(usage.ru_stime);
}

/// One 256x256 tile for each of MI300X's 304 compute units, shared by 4, 8 or 16 waves.
workflows::Config gemm_config(int waves_per_simd) {
  const Json waves = {waves_per_simd == 1 ? 2 : 4, waves_per_simd == 4 ? 4 : 2};
  return workflows::read_config(
      {{"device", "mi300x"},
       {"problem",
        {{"op", "gemm"}, {"m", 4096}, {"n", 4864}, {"k", 8192}, {"type", "bf16"}, {"trans", "TN"}}},
       {"kernel", {{"tile", {256, 256, 64}}, {"waves", waves}, {"mfma", {16, 16, 16}}}},
       {"schedule", {{"policy", "sia3"}}}});
}

/// Without its branches, which llvm-mca ignores and whose labels would be missing.
std::vector<std::string> main_loop_lines(const isa::Program& program) {
  const isa::ControlFlow flow = isa::control_flow(program);
  std::vector<std::string> lines;
  for (const int block : flow.loops.at(flow.main_loop).blocks) {
    for (int i = flow.blocks[block].begin; i < flow.blocks[block].end; ++i) {
      const isa::Instruction& instruction = program.instructions[i];
      if (instruction.unit() != isa::Unit::branch) lines.push_back(isa::to_text(instruction, program.target));
    }
  }
  return lines;
}

double llvm_mca_rate(const isa::Program& program) {
  const auto tool = find_program("llvm-mca-22");
  if (!tool) throw ToolError("llvm-mca-22 is not on PATH; install llvm-22");
  const std::vector<std::string> lines = main_loop_lines(program);
  const TempDir folder;
  const std::string file = folder.write("loop.s", join(lines, "\n") + "\n");
  const auto seconds_for = [&](std::size_t iterations) {
    const double before = cpu_seconds(RUSAGE_CHILDREN);
    const ProcessResult result =
        run_process(*tool, {"-mtriple=amdgcn", fmt::format("-mcpu={}", isa::name(program.target)),
                            fmt::format("-iterations={}", iterations), "-all-views=false", file});
    if (!result.ok()) throw ToolError("llvm-mca-22 failed: " + result.err);
    return cpu_seconds(RUSAGE_CHILDREN) - before;
  };
  const std::size_t iterations = kMcaInstructions / lines.size();
  return static_cast<double>(iterations * lines.size()) / (seconds_for(iterations + 1) - seconds_for(1));
}

void exact_beside_llvm_mca(benchmark::State& state) {
  limit_threads(1);
  const auto waves_per_simd = static_cast<int>(state.range(0));
  const workflows::Config config = gemm_config(waves_per_simd);
  const isa::Job job = workflows::build(config).job;
  const double mca_rate = llvm_mca_rate(*job.launches.front().program);

  double instructions = 0;
  const double before = cpu_seconds(RUSAGE_SELF);
  for ([[maybe_unused]] auto _ : state) {
    const sim::GpuResult result = sim::simulate_job(job, config.device, config.conditions, {.exact = true});
    instructions += static_cast<double>(result.simulated_instructions);
  }
  const double rate = instructions / (cpu_seconds(RUSAGE_SELF) - before);
  state.counters = {{"wavesim", rate}, {"llvm_mca", mca_rate}, {"ratio", rate / mca_rate}};
}

BENCHMARK(exact_beside_llvm_mca)
    ->ArgName("waves_per_simd")
    ->Arg(1)
    ->Arg(2)
    ->Arg(4)
    ->Iterations(2)
    ->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace wavesim
