// What every generated kernel and every loaded file pays for: text, control flow, waits and nops.
#include <benchmark/benchmark.h>

#include "isa/analysis/counters.h"
#include "isa/analysis/hazards.h"
#include "isa/text/text.h"
#include "sim/check/code.h"

namespace wavesim {
namespace {

/// Small pipelined loops, one after the other, without waits or nops.
std::string loops(std::int64_t instructions) {
  constexpr int kSteps = 32, kPerStep = 4;
  std::string text;
  for (int loop = 0; loop * kSteps * kPerStep < instructions; ++loop) {
    text += fmt::format("loop{}:\n", loop);
    for (int step = 0; step < kSteps; ++step) {
      const int read = 16 + 4 * (step % 8), used = 16 + 4 * ((step + 4) % 8), sum = 4 * step;
      text += fmt::format("ds_read_b128 v[{}:{}], v1 offset:{}\nv_add_u32 v2, 64, v2\n", read, read + 3,
                          16 * step);
      for (const int first : {used, used + 2}) {
        text += fmt::format("v_mfma_f32_16x16x16_f16 a[{0}:{1}], v[{2}:{3}], v[4:5], a[{0}:{1}]\n", sum,
                            sum + 3, first, first + 1);
      }
    }
    text += fmt::format("s_cbranch_scc1 loop{}\n", loop);
  }
  return text + "s_endpgm\n";
}

void parse(benchmark::State& state) {
  const std::string text = loops(state.range(0));
  for ([[maybe_unused]] auto _ : state)
    benchmark::DoNotOptimize(isa::parse_program(text, isa::Target::gfx942));
  state.SetItemsProcessed(state.iterations() * state.range(0));
}

void derive_waits_and_nops(benchmark::State& state) {
  const isa::Program bare = isa::parse_program(loops(state.range(0)), isa::Target::gfx942);
  isa::Program program;
  for ([[maybe_unused]] auto _ : state) {
    program = bare;
    isa::insert_waits(program);
    isa::insert_nops(program);
  }
  state.SetItemsProcessed(state.iterations() * state.range(0));
}

void check_code(benchmark::State& state) {
  isa::Program program = isa::parse_program(loops(state.range(0)), isa::Target::gfx942);
  isa::insert_waits(program);
  for ([[maybe_unused]] auto _ : state) benchmark::DoNotOptimize(sim::check_code(program));
  state.SetItemsProcessed(state.iterations() * state.range(0));
}

BENCHMARK(parse)->Arg(40'000)->Unit(benchmark::kMillisecond);
BENCHMARK(derive_waits_and_nops)->Arg(6'000)->Arg(60'000)->Unit(benchmark::kMillisecond);
BENCHMARK(check_code)->Arg(40'000)->Arg(400'000)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace wavesim
