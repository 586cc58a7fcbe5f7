#include "workflows/simulate.h"

#include <cstring>
#include <nlohmann/json.hpp>

#include "sim/exec/place.h"
#include "support/files.h"
#include "tests/support/expect_error.h"
#include "workflows/advice.h"
#include "workflows/check.h"
#include "workflows/sweep.h"

namespace wavesim::workflows {
namespace {

using testing::Contains;
using testing::HasSubstr;

const char* const kExample = "examples/gemm_mi300x.json";

const char* const kLoop = R"(
  v_lshlrev_b32 v1, 7, v0
loop:
  global_load_dword v2, v[4:5], off
  ds_read_b32 v3, v1
  s_waitcnt vmcnt(0) lgkmcnt(0)
  v_mfma_f32_16x16x4_f32 a[0:3], v2, v3, a[0:3]
  s_sub_u32 s0, s0, 1
  s_cbranch_scc0 loop
  s_endpgm
)";

const char* const kHipKernel = R"(
extern "C" __global__ void scale(float* data, int count, float factor) {
  extern __shared__ float staged[];
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  staged[threadIdx.x] = i < count ? data[i] : 0;
  __syncthreads();
  if (i < count) data[i] = factor * staged[threadIdx.x ^ 1];
}
)";

Simulation run(const std::filesystem::path& path, const std::vector<std::string>& settings = {}) {
  return simulate(InputRequest{path, {.settings = settings}});
}

TEST(Simulate, TheExampleAddsUp) {
  const Simulation simulation = run(kExample);
  const traces::MainLoop& loop = *simulation.profile.loop;
  EXPECT_EQ(loop.mfma_cycles, 16 * loop.mfmas);
  EXPECT_NEAR(loop.mfma_idle.total(), loop.cycles_per_iteration - loop.mfma_cycles,
              0.01 * loop.cycles_per_iteration);
  const double peak_us = 2.0 * 8192 * 8192 * 8192 / (304 * 2048) / simulation.clock_mhz;
  EXPECT_GT(simulation.gpu()->time_us, peak_us);
  EXPECT_LT(simulation.gpu()->time_us, 2 * peak_us);
  EXPECT_EQ(simulation.occupancy()->workgroups, 1);
}

TEST(Simulate, WorkgroupsThatShareASimdAddTheirMfmaUse) {
  // A K of 2,048 would be a slow stride, at which the recorded unit's use depends on its luck with memory.
  const InputRequest request{
      kExample,
      {.settings = {"kernel.tile=128x128x32", "problem.m=4096", "problem.n=4864", "problem.k=2112"}}};
  const Simulation sampled = simulate(request);
  ASSERT_EQ(sampled.occupancy()->workgroups, 2);
  EXPECT_NEAR(sampled.profile.loop->mfma_utilization,
              simulate(request, {.exact = true}).profile.loop->mfma_utilization, 0.05);
}

TEST(Simulate, AnEmptyProblemTakesNoTime) {
  const auto [simulation, advice] = simulate_with_advice({kExample, {.settings = {"problem.m=0"}}});
  EXPECT_EQ(simulation.gpu()->time_us, 0);
  EXPECT_FALSE(advice);
}

TEST(Simulate, ALoopWithoutALaunchIsBracketedByMemoryLevel) {
  const TempDir folder;
  const Simulation simulation = run(folder.write("loop.s", kLoop));
  EXPECT_FALSE(simulation.gpu());
  EXPECT_EQ(simulation.bracket()->l2, simulation.profile.loop->cycles_per_iteration);
  EXPECT_GT(simulation.bracket()->hbm, simulation.bracket()->l2 + 200);
  EXPECT_THAT(simulation.assumptions, Contains(HasSubstr("--workgroup-size")));
  EXPECT_EQ(sim::place_of(*simulation.run.program, simulation.profile.loop->header), "line 4");
  EXPECT_INPUT_ERROR(run(folder.path() / "loop.s", {"problem.m=1"}), "no config");
  EXPECT_INPUT_ERROR(simulate(InputRequest{folder.path() / "loop.s"}, {.loop = 2}), "last loop is number 1");
}

TEST(Simulate, DynamicLdsComesFromTritonsMetadataOrTheCode) {
  const TempDir folder;
  const auto source = folder.write("scale.hip", kHipKernel);
  EXPECT_EQ(load_input(InputRequest{source}).job.launches[0].lds_bytes, 256 * 4);
  folder.write("scale.json", R"({"num_warps": 8, "shared": 40000})");
  const Simulation simulation = run(source);
  EXPECT_EQ(simulation.profile.waves, 8);
  EXPECT_EQ(simulation.occupancy()->limit, models::Occupancy::Limit::lds);
}

TEST(Simulate, AGuessedWorkgroupFollowsTheAxesAndRaisesNoAlarm) {
  const TempDir folder;
  const Input input = load_input(InputRequest{folder.write("turn.hip", R"(
    __global__ void turn(float* data) {
      __shared__ float tile[8][8];
      tile[threadIdx.y][threadIdx.x] = data[threadIdx.x];
      __syncthreads();
      data[threadIdx.x] = tile[threadIdx.x][threadIdx.y];
    })")});
  EXPECT_EQ(input.job.launches[0].workgroup, (isa::Dim3{16, 16, 1}));
  const sim::Verdict verdict = check(input).verdict;
  EXPECT_TRUE(verdict.findings.empty());
  EXPECT_THAT(verdict.unchecked, Contains(HasSubstr("right for 8x8")));
}

TEST(Simulate, DynamicLdsPastTheDeclaredIsToldFromAnOverflow) {
  const TempDir folder;
  const auto source = folder.write("k.hip", R"(
    extern "C" __global__ __launch_bounds__(64) void both(float* data) {
      extern __shared__ float more[];
      __shared__ float few[64];
      few[threadIdx.x] = more[threadIdx.x] = data[threadIdx.x];
      __syncthreads();
      data[threadIdx.x] = few[63 - threadIdx.x] + more[threadIdx.x ^ 1];
    }
    extern "C" __global__ __launch_bounds__(64) void overflow(float* data) {
      __shared__ float few[40];
      few[threadIdx.x] = data[threadIdx.x];
      __syncthreads();
      data[threadIdx.x] = few[threadIdx.x / 2];
    })");
  const Input both = load_input(InputRequest{.path = source, .kernel = "both"});
  EXPECT_EQ(both.job.launches[0].lds_bytes, 512);
  EXPECT_TRUE(check(both).verdict.findings.empty());
  const Check overflow = check(load_input(InputRequest{.path = source, .kernel = "overflow"}));
  EXPECT_EQ(overflow.verdict.findings.at(0).kind(), sim::Finding::Kind::bounds);
}

TEST(Simulate, AnEndlessLoopIsAnErrorThatCheckCallsADeadlock) {
  const TempDir folder;
  const InputRequest request{folder.write("spin.s", "again:\n s_branch again\n s_endpgm\n")};
  EXPECT_INPUT_ERROR(simulate(request), "endless");
  EXPECT_EQ(check(load_input(request)).verdict.findings.at(0).kind(), sim::Finding::Kind::deadlock);
}

TEST(OwnLaunch, LaysOutArgumentsAndTimesTheWholeGpu) {
  const TempDir folder;
  folder.write("scale.hip", kHipKernel);
  const auto config =
      folder.write("launch.json", R"({"device": "mi300x", "launch": {"file": "scale.hip", "grid": 65536,
      "workgroup": 256, "buffers": {"data": 67108864}, "args": ["data", 16777216, 2.0]}})");
  const Simulation simulation = run(config);
  float factor = 0;
  std::memcpy(&factor, &simulation.input.job.launches[0].arguments.at(12), 4);
  EXPECT_EQ(factor, 2);
  EXPECT_NEAR(simulation.gpu()->launches[0].levels[0].written_bytes, 1 << 26, 1 << 20);
  EXPECT_INPUT_ERROR(run(config, {R"(launch.args={"0": "data"})"}), "no value for count at offset 8");
  EXPECT_INPUT_ERROR(run(config, {R"(launch.args=["date", 1, 1])"}), "did you mean 'data'?");
  EXPECT_INPUT_ERROR(run(config, {"launch.grid=null"}), "'grid' is missing");
}

TEST(Advice, AClaimedGainIsWhatTheChangeGives) {
  const std::vector<std::string> slow = {"schedule.policy=sia0", "kernel.prefetch_global=0"};
  const auto [before, advice] = simulate_with_advice({kExample, {.settings = slow}});
  ASSERT_TRUE(advice && advice->gain);
  std::vector<std::string> changed = slow;
  changed.push_back(advice->change.substr(6, advice->change.find(' ', 6) - 6));
  EXPECT_NEAR(run(kExample, changed).gpu()->time_us, (1 - *advice->gain) * before.gpu()->time_us, 1e-6);
}

TEST(Advice, SuggestsOnlyWhatTheKernelCanDo) {
  const TempDir folder;
  const auto advice_for = [&](std::string_view problem) {
    const auto config =
        folder.write("config.json", fmt::format(R"({{"device": "mi300x", "problem": {}}})", problem));
    return simulate_with_advice({config}).advice.value().change;
  };
  // Each byte of the matrix is read once, so there is nothing to reuse.
  EXPECT_THAT(advice_for(R"({"m": 16384, "n": 1, "k": 16384, "trans": "TN"})"), HasSubstr("fewer bytes"));
  // Attention has no K to split.
  EXPECT_THAT(advice_for(R"({"op": "attention", "heads": 2, "seq_q": 512, "head_dim": 64})"),
              HasSubstr("wavesim tune"));
}

TEST(Advice, ALongTailGetsStreamK) {
  // 640 tiles for 304 compute units.
  const InputRequest request{kExample, {.settings = {"problem.n=5120"}}};
  EXPECT_EQ(simulate_with_advice(request).advice.value().change, "--set kernel.stream_k=true");
}

TEST(Sweep, TheDeviceAndTheClockWinOverTheirOptions) {
  const Sweep result =
      sweep({"examples/loop.s", {.device = "mi300x", .clock_mhz = 1000}}, {}, {"clock_mhz=1200,fast"});
  EXPECT_EQ(result.points.at(0).clock_mhz, 1200);
  EXPECT_THAT(result.points.at(1).fault, HasSubstr("is no clock"));
  EXPECT_EQ(sweep({"examples/loop.s", {.device = "mi300x"}}, {}, {"Device=mi355x"}).points.at(0).clock_mhz,
            2400);
}

TEST(Sweep, NullFreesAClockThatTheConfigFixes) {
  const InputRequest request{"examples/memset.json", {.settings = {"conditions.clock_mhz=500"}}};
  EXPECT_GT(sweep(request, {}, {"conditions.clock_mhz=null"}).points.at(0).clock_mhz, 1000);
}

TEST(Sweep, CoversEveryCombinationAndKeepsFailures) {
  const Sweep result = sweep({kExample}, {}, {"kernel.tile=[128,128,32],256x256x512", "problem.k=1024,4096"});
  ASSERT_EQ(result.points.size(), 4);
  EXPECT_GT(*result.points[1].time_us, 2 * *result.points[0].time_us);
  EXPECT_THAT(result.points[2].fault, HasSubstr("LDS"));
  EXPECT_INPUT_ERROR(sweep({kExample}, {}, {"kernel.tlie=1,2"}), "did you mean 'tile'?");
}

}  // namespace
}  // namespace wavesim::workflows
