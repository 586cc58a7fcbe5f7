#include "traces/profile.h"

#include <gmock/gmock.h>

#include <cmath>

#include "tests/support/expect_error.h"
#include "tests/traces/run_builder.h"

namespace wavesim::traces {
namespace {

using testing::ElementsAre;

std::string twin_kernel() {
  const std::string body(kLoopKernel.substr(kLoopKernel.find("  ds_read"),
                                            kLoopKernel.find("  s_cbranch") - kLoopKernel.find("  ds_read")));
  return "s_cbranch_scc0 other\ntop:\n" + body + "s_cbranch_scc1 top\ns_endpgm\nother:\n" + body +
         "s_cbranch_scc1 other\ns_endpgm\n";
}
constexpr int kTwinShift = 7;

TEST(Profile, SteadyIterationLeavesOutTheFirstIterations) {
  const MainLoop loop = *profile(loop_run(20)).loop;
  EXPECT_EQ(loop.header, kRead);
  EXPECT_DOUBLE_EQ(loop.trip_count, 20);
  EXPECT_DOUBLE_EQ(loop.cycles_per_iteration, 80);
  EXPECT_DOUBLE_EQ(loop.mfmas, 2);
  EXPECT_DOUBLE_EQ(loop.instructions, 6);
  EXPECT_DOUBLE_EQ(loop.mfma_utilization, 32.0 / 80);
  EXPECT_EQ(loop.iterations.size(), 20);
  EXPECT_FALSE(loop.iterations.front().steady);
  EXPECT_TRUE(loop.iterations[loop.typical].steady);
}

TEST(Profile, FewIterationsStillGiveAnIteration) {
  EXPECT_DOUBLE_EQ(profile(loop_run(1)).loop->cycles_per_iteration, 432);
  for (int iterations = 2; iterations < 10; ++iterations)
    EXPECT_DOUBLE_EQ(profile(loop_run(iterations)).loop->cycles_per_iteration, 80);
}

TEST(Profile, CausesAndPhasesAddUpToTheWave) {
  auto run = loop_run(10);
  run.waves[0].end += 100;  // stores still in flight
  const Profile result = profile(run);
  EXPECT_DOUBLE_EQ(result.wave_cycles, run.waves[0].end);
  EXPECT_DOUBLE_EQ(result.stalls[Cause::lds_wait], 400 + 9 * 48);
  EXPECT_DOUBLE_EQ(result.stalls[Cause::memory_wait], 100);
  EXPECT_DOUBLE_EQ(result.prologue_cycles, 4);
  EXPECT_DOUBLE_EQ(result.loop_cycles, 432 + 9 * 80);
  EXPECT_DOUBLE_EQ(result.epilogue_cycles, 104);
  EXPECT_EQ(result.instructions.front().instruction, kWait);
}

TEST(Profile, AWaveOutsideTheLoopLeavesThePhasesSharesAlone) {
  auto run = loop_run(10);
  const Profile alone = profile(run);
  issue(run.waves.emplace_back(WaveRun{.simd = 1}), kSetup, 5000, Cause::barrier);
  const Profile fed = profile(run);
  EXPECT_DOUBLE_EQ(fed.prologue_cycles / fed.wave_cycles, alone.prologue_cycles / alone.wave_cycles);
  EXPECT_DOUBLE_EQ(fed.loop_cycles / fed.wave_cycles, alone.loop_cycles / alone.wave_cycles);
}

TEST(Profile, StepsGiveIssueCycleCauseBlockerAndShadow) {
  auto run = loop_run(10);
  run.lds_accesses = {{.instruction = kRead}};
  const MainLoop loop = *profile(run).loop;
  std::vector<double> cycles;
  for (const ListedInstruction& step : loop.steps) cycles.push_back(std::round(step.issue));
  EXPECT_THAT(cycles, ElementsAre(0, 52, 56, 60, 72, 76));
  EXPECT_EQ(loop.steps[0].lds_access, 0);
  EXPECT_EQ(loop.steps[1].cycles.worst(), Cause::lds_wait);
  EXPECT_EQ(loop.steps[1].waited_for, kRead);
  EXPECT_DOUBLE_EQ(loop.steps[1].hidden, 0);
  EXPECT_DOUBLE_EQ(loop.steps[3].hidden, 1);
  EXPECT_DOUBLE_EQ(loop.hidden_valu, 1);
  EXPECT_DOUBLE_EQ(loop.exposed_valu, 0);
}

TEST(Profile, ChargesOnlyTheUncoveredPartOfAStallToTheMatrixCore) {
  // The last MFMA runs 8 cycles into the next iteration, which covers the read and 4 cycles of the wait.
  const MainLoop loop = *profile(loop_run(10)).loop;
  EXPECT_DOUBLE_EQ(loop.mfma_idle[Cause::lds_wait], 44);
  EXPECT_DOUBLE_EQ(loop.mfma_idle[Cause::none], 4);
  ASSERT_EQ(loop.mfma_idle_by_instruction.size(), 1);
  EXPECT_EQ(loop.mfma_idle_by_instruction[0].instruction, kWait);
}

TEST(Profile, TwoWavesOnASimdShareItsIdleCycles) {
  auto run = loop_run(50);
  run.waves.push_back(loop_wave(50, 40, 1));
  const Profile result = profile(run);
  EXPECT_EQ(result.waves_per_simd, 2);
  EXPECT_DOUBLE_EQ(result.loop->cycles_per_iteration, 80);
  EXPECT_DOUBLE_EQ(result.loop->mfma_utilization, 64.0 / 80);
  EXPECT_NEAR(result.loop->mfma_idle.total(), 16, 1e-9);

  run.waves[1].simd = 1;
  EXPECT_DOUBLE_EQ(profile(run).loop->mfma_utilization, 32.0 / 80);
}

TEST(Profile, SkippedIterationsCountAsIfTheyHadRun) {
  auto run = loop_run(8);
  run.waves[0].skips = {{.before_issue = 1 + 6 * 6, .header = kRead, .iterations = 992, .cycles = 992 * 80}};
  const Profile skipping = profile(run), full = profile(loop_run(1000));
  EXPECT_NEAR(skipping.wave_cycles, full.wave_cycles, 1e-6);
  EXPECT_NEAR(skipping.loop_cycles, full.loop_cycles, 1e-6);
  EXPECT_NEAR(skipping.stalls[Cause::lds_wait], full.stalls[Cause::lds_wait], 1e-6);
  EXPECT_NEAR(skipping.loop->trip_count, 1000, 1e-9);
  EXPECT_NEAR(skipping.loop->mfma_utilization, 0.4, 1e-9);
}

TEST(Profile, ASkipsOwnCyclesOverruleTheIterationsThatStandForIt) {
  auto run = loop_run(8);
  run.waves[0].skips = {
      {.before_issue = 1 + 6 * 6, .header = kRead, .iterations = 1'000'000, .cycles = 100'000'000}};
  const Profile result = profile(run);
  EXPECT_NEAR(result.wave_cycles, 100'000'000 + run.waves[0].end, 1e-3);
  EXPECT_NEAR(result.loop->cycles_per_iteration, 100, 1e-3);
  EXPECT_NEAR(result.loop->mfma_utilization, 0.32, 1e-5);
  EXPECT_NEAR(result.loop->mfma_idle.total(), 68, 1e-3);
}

Run twin_run() {
  Run run = run_of(twin_kernel());
  run.waves = {loop_wave(12), {.simd = 1}};
  issue(run.waves[1], kSetup);
  for (int iteration = 0; iteration < 11; ++iteration) add_iteration(run.waves[1], 68, kTwinShift);
  issue(run.waves[1], kTwinShift + kEnd);
  return run;
}

TEST(Profile, TwinLoopsCountTogether) {
  const Profile result = profile(twin_run());
  EXPECT_THAT(result.loop->headers, ElementsAre(kRead, kTwinShift + kRead));
  EXPECT_NEAR(result.loop->cycles_per_iteration, (9 * 80 + 8 * 100) / 17.0, 1e-9);
  EXPECT_EQ(result.loop->steps.size(), 6);
  EXPECT_DOUBLE_EQ(result.epilogue_cycles, 4);
  ASSERT_EQ(result.loops.size(), 2);
  EXPECT_TRUE(result.loops[0].main && result.loops[1].main);
  EXPECT_DOUBLE_EQ(result.loops[1].trip_count, 11);
}

TEST(Profile, ACopyThatRunsOnceIsLoopTimeButNoSteadyIteration) {
  auto run = twin_run();
  WaveRun& wave = run.waves[1] = {.simd = 1};
  add_iteration(wave, 900, kTwinShift);
  EXPECT_EQ(profile(run).loop->headers.size(), 2);
  EXPECT_DOUBLE_EQ(profile(run).loop->cycles_per_iteration, 80);

  wave.issues.resize(1);  // it left before any MFMA
  EXPECT_EQ(profile(run).loop->headers.size(), 1);
}

TEST(Profile, ATailWithoutGlobalLoadsIsNoCopy) {
  std::string text = twin_kernel();
  const std::string_view read = "ds_read_b64 v[0:1], v4";
  text.replace(text.find(read), read.size(), "global_load_dwordx2 v[0:1], v[4:5], off");
  auto run = twin_run();
  run.program = run_of(text).program;
  EXPECT_THAT(profile(run).loop->headers, ElementsAre(kRead));
  EXPECT_DOUBLE_EQ(profile(run).loop->cycles_per_iteration, 80);
}

TEST(Profile, TheUserCanChooseALoop) {
  EXPECT_DOUBLE_EQ(profile(twin_run(), 2).loop->cycles_per_iteration, 100);
  EXPECT_INPUT_ERROR(profile(twin_run(), 3), "choose one of 1, 2");
}

TEST(Profile, PrefersTheMatrixLoopToALongerOneAroundIt) {
  std::string text(kLoopKernel);
  text = "outer:" + text.replace(text.find("s_endpgm"), 0, "s_cbranch_vccz outer\n");
  auto run = run_of(text);
  WaveRun& wave = run.waves.emplace_back();
  for (int tile = 0; tile < 3; ++tile) {
    issue(wave, kSetup, 5000, Cause::memory_wait);
    for (int iteration = 0; iteration < 5; ++iteration) add_iteration(wave, iteration == 0 ? 400 : 48);
    issue(wave, kEnd);
  }
  const MainLoop inner = *profile(run).loop;
  EXPECT_DOUBLE_EQ(inner.cycles_per_iteration, 80);
  EXPECT_DOUBLE_EQ(inner.trip_count, 15);
  EXPECT_DOUBLE_EQ(profile(run, 1).loop->mfmas, 10);
}

TEST(Profile, AStoreLoopDoesNotStandInForAMatrixLoopThatNeverRan) {
  auto run = run_of(R"(
    s_cbranch_scc0 store
    sum: v_mfma_f32_16x16x16_f16 a[0:3], v[0:1], v[2:3], a[0:3]
    s_cbranch_scc1 sum
    store: global_store_dword v[4:5], v0, off
    s_cbranch_vccz store
    s_endpgm)");
  WaveRun& wave = run.waves.emplace_back();
  for (const int instruction : {0, 3, 4, 3, 4, 5}) issue(wave, instruction);
  EXPECT_FALSE(profile(run).loop);
  EXPECT_DOUBLE_EQ(profile(run, 2).loop->trip_count, 2);
}

TEST(Profile, TotalsStallsBySourceLine) {
  auto run = loop_run(4);
  isa::Program program = *run.program;
  program.origins[kWait].source = program.origins[kSecondMfma].source = "k.py:7";
  program.origins[kAdd].source = "k.py:3";
  run.program = std::make_shared<isa::Program>(program);
  const auto sources = profile(run).sources;
  ASSERT_EQ(sources.size(), 2);
  EXPECT_EQ(sources[0].source, "k.py:7");
  EXPECT_DOUBLE_EQ(sources[0].cycles.stalled(), 400 + 3 * 48 + 4 * 8);
}

TEST(Profile, ARunWithoutALoopIsAllPrologue) {
  auto run = run_of("s_nop 3\ns_endpgm");
  issue(run.waves.emplace_back(), 0, 12, Cause::nop);
  issue(run.waves[0], 1);
  const Profile result = profile(run);
  EXPECT_FALSE(result.loop);
  EXPECT_DOUBLE_EQ(result.prologue_cycles, 20);
  EXPECT_THAT(result.stalls.ranked(), ElementsAre(Cause::nop, Cause::none));
}

TEST(Activity, AWaitCoversAllButTheNewestThatItAllows) {
  auto run = run_of(R"(
    global_load_dword v0, v[2:3], off
    global_load_dword v1, v[2:3], off
    ds_read_b32 v4, v5
    s_waitcnt vmcnt(1)
    s_waitcnt lgkmcnt(0)
    s_endpgm)");
  WaveRun& wave = run.waves.emplace_back();
  for (int i = 0; i < 6; ++i) issue(wave, i);
  wave.issues[2].latency = 7;
  EXPECT_THAT(covering_waits(*run.program, wave), ElementsAre(3, -1, 4, -1, -1, -1));
  EXPECT_THAT(flight_cycles(*run.program, wave), ElementsAre(12, 20, 7, 0, 0, 0));
}

}  // namespace
}  // namespace wavesim::traces
