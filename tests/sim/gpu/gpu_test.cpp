#include "sim/gpu/gpu.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "isa/text/text.h"
#include "models/chip.h"
#include "support/parallel.h"
#include "tests/support/expect_error.h"

namespace wavesim::sim {
namespace {

const models::Device& device() {
  static const models::Device kDevice = models::load_device("mi300x-published");
  return kDevice;
}

constexpr models::Conditions kPinned{.clock_mhz = 2000};
constexpr models::Conditions kFresh{.rotating = true, .clock_mhz = 2000};
constexpr int kUnits = 304;
/// An iteration of `mfma_job` holds the matrix core for 16 MFMAs of 16 cycles.
constexpr int kIterationCycles = 16 * 16;

/// Four waves that start with their workgroup's id in s2, the buffer's address in s[4:5] and a lane's offset
/// of 16 bytes each in v1. `setup` must leave the number of iterations in s3.
isa::Job job_of(const std::string& setup, const std::string& body, std::int64_t workgroups,
                std::uint64_t bytes = 4096, const std::string& end = "") {
  const std::uint64_t address = isa::buffer_address(0);
  isa::Program program = isa::parse_program(fmt::format(R"(
      s_mov_b32 s4, 0
      s_mov_b32 s5, {}
      v_lshlrev_b32 v1, 4, v0
      {}
    loop:
      {}
      s_sub_u32 s3, s3, 1
      s_cmp_lg_u32 s3, 0
      s_cbranch_scc1 loop
      {}
      s_endpgm)",
                                                        address >> 32, setup, body, end),
                                            device().target());
  program.descriptor = {.vgprs = 32, .agprs = 16, .sgprs = 16, .workgroup_id_sgpr = {2, -1, -1}};
  const isa::Launch launch{.program = std::make_shared<isa::Program>(std::move(program)),
                           .grid = {workgroups, 1, 1},
                           .workgroup = {256, 1, 1},
                           .lds_bytes = 32768,
                           .arguments = std::vector<std::uint8_t>(8)};
  return {{launch}, {{"x", address, bytes}}};
}

std::string mfmas(int count) {
  std::string text;
  while (count-- > 0)
    text += fmt::format("v_mfma_f32_16x16x16_f16 a[{}:{}], v[2:3], v[4:5], 0\n", count % 4 * 4,
                        count % 4 * 4 + 3);
  return text;
}

isa::Job mfma_job(std::int64_t workgroups, int iterations) {
  return job_of(fmt::format("s_mov_b32 s3, {}", iterations), mfmas(16), workgroups);
}

/// Each run of `sharers` workgroups goes through its own 4 KiB for each iteration.
isa::Job stream_job(const std::string& access, std::int64_t workgroups, int iterations,
                    int sharers_log2 = 0) {
  const std::string setup = fmt::format(R"(
      s_mov_b32 s3, {}
      s_lshr_b32 s6, s2, {}
      s_mul_i32 s4, s6, {})",
                                        iterations, sharers_log2, iterations * 4096);
  return job_of(setup, access + "\ns_add_u32 s4, s4, 4096\ns_waitcnt vmcnt(7)", workgroups,
                (workgroups >> sharers_log2) * iterations * 4096);
}

const std::string kLoad = "global_load_dwordx4 v[8:11], v1, s[4:5]";
const std::string kStore = "global_store_dwordx4 v1, v[8:11], s[4:5]";

LaunchResult launch_of(const isa::Job& job, const models::Conditions& conditions,
                       const GpuOptions& options = {}) {
  return simulate_job(job, device(), conditions, options).launches.front();
}

/// Both modes must give each answer, even where the default one would rather run a job whole.
class BothModes : public testing::TestWithParam<bool> {
 protected:
  static LaunchResult run(const isa::Job& job, const models::Conditions& conditions = kPinned) {
    return launch_of(job, conditions, {.exact = GetParam(), .whole_work = 0});
  }
};
INSTANTIATE_TEST_SUITE_P(Gpu, BothModes, testing::Bool(),
                         [](const auto& info) { return info.param ? "exact" : "sampled"; });

TEST_P(BothModes, MatrixCoresRunAtTheirRate) {
  const LaunchResult result = run(mfma_job(4 * kUnits, 60));
  // A matrix core rests only while one workgroup has it alone, which at most the last one does.
  EXPECT_GT(result.cycles, 4 * 60 * kIterationCycles);
  // Of so many starts, one has the worst jitter, which is about six times its spread.
  const double relaunch = device().chip().launch.relaunch_cycles + 6 * device().chip().jitter_cycles;
  EXPECT_LT(result.cycles, 3 * 60 * kIterationCycles + run(mfma_job(1, 60)).cycles + 2 * relaunch);
  EXPECT_EQ(result.bound, Bound::matrix_cores);
  EXPECT_EQ(result.rounds, 2);
  EXPECT_LT(result.tail_share, 0.02);
}

TEST_P(BothModes, OneWorkgroupMoreLeavesATail) {
  const LaunchResult full = run(mfma_job(kUnits, 100)), over = run(mfma_job(kUnits + 1, 100));
  // One compute unit has twice the matrix work, and all others wait for it.
  EXPECT_GT(over.cycles, 2 * 100 * kIterationCycles);
  EXPECT_LT(over.cycles, 2 * full.cycles);
  EXPECT_NEAR(over.tail_share, 1 - full.cycles / over.cycles, 0.05);
  EXPECT_EQ(over.bound, Bound::parallelism);
}

TEST_P(BothModes, StreamsReachTheHbmsBandwidth) {
  const LaunchResult reads = run(stream_job(kLoad, 2 * kUnits, 128), kFresh);
  EXPECT_THAT(reads.levels.back().gb_per_s / device().chip().hbm.read_gb_per_s,
              testing::AllOf(testing::Gt(0.9), testing::Le(1)));
  EXPECT_EQ(reads.bound, Bound::hbm);
  const LaunchResult writes = run(stream_job(kStore, 2 * kUnits, 128), kFresh);
  // The Infinity Cache still holds the last few writes when the launch ends.
  EXPECT_NEAR(writes.levels.back().gb_per_s / device().chip().hbm.write_gb_per_s, 1, 0.05);
}

TEST_P(BothModes, ACopyTakesLongerThanItsReadsAndWritesApart) {
  const auto cycles = [](const std::string& body) {
    return run(stream_job(body, 4 * kUnits, 64), kFresh).cycles;
  };
  const double writes = cycles(kStore), turning = cycles(kLoad + "\n" + kStore) - cycles(kLoad) - writes;
  EXPECT_NEAR(turning / writes, device().chip().hbm.turnaround / 2, 0.08);
}

TEST_P(BothModes, NonTemporalLoadsStreamFaster) {
  const auto cycles = [](const std::string& load) {
    return run(stream_job(load, 4 * kUnits, 64), kFresh).cycles;
  };
  EXPECT_NEAR(cycles(kLoad) / cycles(kLoad + " nt"), device().chip().hbm.streaming_gain, 0.05);
}

TEST_P(BothModes, AtomicsOnOneLineTakeTurns) {
  constexpr int kWorkgroups = 2 * kUnits, kIterations = 20;
  const std::string setup =
      fmt::format("s_mov_b32 s3, {}\n s_mov_b64 exec, 1\n v_mov_b32 v1, 0", kIterations);
  const LaunchResult result = run(job_of(setup, "global_atomic_add v1, v2, s[4:5]", kWorkgroups));
  EXPECT_NEAR(1000 * result.time_us / (4 * kWorkgroups * kIterations), device().chip().atomics.line_ns, 0.3);
  EXPECT_EQ(result.bound, Bound::atomics);
}

TEST_P(BothModes, CountersShareTheTurnsHoweverFarApart) {
  constexpr int kWorkgroups = 32 * kUnits, kIterations = 4;
  for (const auto& [counters, shift] : {std::pair(2, 8), {8, 8}, {8, 16}}) {
    const std::string setup = fmt::format(
        "s_and_b32 s3, s2, {}\n s_lshl_b32 s3, s3, {}\n v_mov_b32 v1, s3\n s_mov_b32 s3, {}\n s_mov_b64 "
        "exec, 1",
        counters - 1, shift, kIterations);
    const LaunchResult result = run(job_of(setup, "global_atomic_add v1, v2, s[4:5]", kWorkgroups));
    EXPECT_NEAR(1000 * result.time_us * counters / (4 * kWorkgroups * kIterations),
                device().chip().atomics.line_ns, 0.6)
        << counters;
    EXPECT_EQ(result.extent.whole, GetParam());
  }
}

TEST(Gpu, ASampleFindsLinesThatAreHotOnlyForAWhile) {
  constexpr int kWorkgroups = 1 << 15;
  for (const int sharers_log2 : {7, 9, 11, 13}) {
    const std::string setup = fmt::format(
        "s_lshr_b32 s3, s2, {}\n s_lshl_b32 s3, s3, 8\n v_mov_b32 v1, s3\n s_mov_b32 s3, 2\n s_mov_b64 exec, "
        "1",
        sharers_log2);
    const isa::Job job = job_of(setup, "global_atomic_add v1, v2, s[4:5]", kWorkgroups, 1 << 16);
    const LaunchResult sampled = launch_of(job, kFresh, kTrustingSamples);
    EXPECT_FALSE(sampled.extent.whole);
    // Chance decides how far the XCDs run apart, and so how many lines are busy at once.
    EXPECT_NEAR(sampled.cycles / launch_of(job, kFresh, {.exact = true}).cycles, 1, 0.2) << sharers_log2;
  }
}

TEST_P(BothModes, AtomicsOnManyLinesLevelOffAtTheirBandwidth) {
  constexpr int kWorkgroups = 4 * kUnits, kIterations = 32;
  const LaunchResult result = run(
      stream_job("v_lshlrev_b32 v1, 2, v0\n global_atomic_add_f32 v1, v2, s[4:5]", kWorkgroups, kIterations));
  const double gb_per_s = 1024.0 * kWorkgroups * kIterations / result.time_us / 1000;
  EXPECT_NEAR(gb_per_s / device().chip().atomics.gb_per_s, 1, 0.08);
}

TEST_P(BothModes, FencesOfOneXcdTakeTurns) {
  constexpr int kWorkgroups = 8000;
  const isa::Job job = job_of("s_mov_b32 s3, 1", "buffer_wbl2 sc1\n s_waitcnt vmcnt(0)", kWorkgroups);
  EXPECT_NEAR(run(job).cycles / (4 * kWorkgroups / 8.0 * device().chip().l2.flush_cycles), 1, 0.05);
}

TEST_P(BothModes, AStreamWithOneLoadInFlightIsBoundByLatency) {
  const std::string load = kLoad + "\n s_waitcnt vmcnt(0)";
  const LaunchResult result = run(stream_job(load, kUnits, 128), kFresh);
  // By Little's law, with a latency between the idle one and that at full load.
  const models::Chip& chip = device().chip();
  const double idle_us = chip.hbm_latency(result.clock_mhz) / result.clock_mhz;
  const double most_gb_per_s = kUnits * 4096 / idle_us / 1000;
  EXPECT_LT(result.levels.back().gb_per_s, most_gb_per_s);
  EXPECT_GT(result.levels.back().gb_per_s, most_gb_per_s / (1 + chip.queueing));
  EXPECT_EQ(result.bound, Bound::latency);
}

TEST_P(BothModes, ASecondPassHitsInTheL2OnlyIfTheFirstFitsThere) {
  constexpr int kIterations = 96, kBytes = kIterations * 4096;
  const std::string setup = fmt::format("s_mov_b32 s3, {}\n s_mul_i32 s4, s2, {}\n", kIterations, kBytes);
  const std::string body = kLoad + "\n s_add_u32 s4, s4, 4096\n s_waitcnt vmcnt(7)\n";
  const std::string again =
      setup + "again:\n" + body + "s_sub_u32 s3, s3, 1\n s_cmp_lg_u32 s3, 0\n s_cbranch_scc1 again";
  const auto hit_rate = [&](std::int64_t workgroups) {
    return *run(job_of(setup, body, workgroups, workgroups * kBytes, again), kFresh).levels[1].hit_rate;
  };
  EXPECT_NEAR(hit_rate(16), 0.5, 0.03);
  EXPECT_NEAR(hit_rate(kUnits), 0, 0.03);
}

TEST_P(BothModes, WorkgroupsOfOneXcdShareItsL2) {
  // Of 32 consecutive workgroups, four are on each of the eight XCDs.
  const LaunchResult result = run(stream_job(kLoad, 256, 64, 5), kFresh);
  EXPECT_NEAR(*result.levels[1].hit_rate, 0.75, 0.02);
  EXPECT_NEAR(*result.levels[2].hit_rate, 0.875, 0.02);
}

TEST_P(BothModes, HotBuffersStayInTheInfinityCacheUnlessUncached) {
  isa::Job job = stream_job(kLoad, kUnits, 32);
  const LaunchResult hot = run(job), fresh = run(job, kFresh);
  EXPECT_EQ(hot.levels.back().read_bytes, 0);
  EXPECT_NEAR(fresh.levels.back().read_bytes, job.buffers[0].bytes, 1e4);
  EXPECT_LT(hot.cycles, fresh.cycles);
  job.buffers[0].uncached = true;
  EXPECT_NEAR(run(job).levels.back().read_bytes, job.buffers[0].bytes, 1e4);
}

TEST_P(BothModes, ALaunchFindsInTheInfinityCacheWhatALongOneBeforeItWrote) {
  constexpr int kWorkgroups = 40 * kUnits, kIterations = 4;
  isa::Job job = stream_job(kStore, kWorkgroups, kIterations);
  // It reads only the last quarter, which the start of the first launch says nothing about.
  const std::string last_quarter =
      fmt::format("s_mov_b32 s3, {}\n s_add_u32 s6, s2, {}\n s_mul_i32 s4, s6, {}", kIterations,
                  kWorkgroups / 4 * 3, kIterations * 4096);
  job.launches.push_back(
      job_of(last_quarter, kLoad + "\n s_add_u32 s4, s4, 4096", kWorkgroups / 4).launches[0]);
  const LaunchResult second =
      simulate_job(job, device(), kFresh, {.exact = GetParam(), .whole_work = 0}).launches.back();
  EXPECT_GT(*second.levels[2].hit_rate, 0.95);
  EXPECT_EQ(second.extent.whole, GetParam());
}

TEST_P(BothModes, UnevenWorkgroupsCostTheirOwnIterations) {
  const isa::Job job = job_of("s_lshr_b32 s3, s2, 4\ns_add_u32 s3, s3, 1", mfmas(16), 2048);
  // The iterations rise from 1 to 128. The compute units end spread over the length of the longest workgroup,
  // so the last is half of that after the mean.
  const double iterations = 2048 * 64.5 / kUnits + 128 / 2.0;
  EXPECT_NEAR(run(job).cycles / (iterations * kIterationCycles), 1, 0.1);
}

TEST(Gpu, WorkgroupsOnDifferentPathsThroughLoopsCostTheirOwnTime) {
  // Half of the workgroups pause often, in the loop of all or in one of their own.
  const std::string pause = "s_sleep 8\ns_sleep 8\ns_sleep 8\ns_sleep 8\n";
  const std::string if_odd = "s_and_b32 s6, s2, 1\ns_cbranch_scc0 done\n";
  const std::string own_loop = fmt::format(
      "s_mov_b32 s3, 20\nown:\n{}s_sub_u32 s3, s3, 1\ns_cmp_lg_u32 s3, 0\ns_cbranch_scc1 own\n", pause);
  for (const isa::Job& job : {job_of("s_mov_b32 s3, 20", mfmas(16) + if_odd + pause + "done:", 16),
                              job_of("s_mov_b32 s3, 20", mfmas(16), 16, 4096, if_odd + own_loop + "done:")}) {
    const auto occupied = [&](bool exact) {
      return 1 - launch_of(job, kPinned, {.exact = exact}).tail_share;
    };
    EXPECT_NEAR(occupied(false) / occupied(true), 1, 0.05);
  }
}

TEST(Gpu, AnEdgeWorkgroupDoesNotStandForTheOthers) {
  // All read the same 4 KiB in each iteration, and all but workgroup 32 their own too. The upper half run an
  // iteration more.
  const std::string setup = R"(
      s_lshr_b32 s3, s2, 5
      s_add_u32 s3, s3, 15
      s_mov_b64 s[8:9], s[4:5]
      s_add_u32 s6, s2, 1
      s_lshl_b32 s4, s6, 16
      s_cmp_eq_u32 s2, 32
      s_cselect_b64 s[10:11], 0, -1)";
  const std::string body = fmt::format(R"(
      global_load_dwordx4 v[12:15], v1, s[8:9]
      s_mov_b64 exec, s[10:11]
      {}
      s_mov_b64 exec, -1
      s_add_u32 s4, s4, 4096)",
                                       kLoad);
  const isa::Job job = job_of(setup, body, 64, 65 << 16);
  const auto l2_bytes = [&](bool exact) {
    return launch_of(job, kFresh, {.exact = exact}).levels[1].read_bytes;
  };
  EXPECT_NEAR(l2_bytes(false) / l2_bytes(true), 1, 0.1);
}

/// Workgroup 1 computes and then raises a flag. Workgroup 0 waits for it, and then computes as long.
isa::Job flag_job(std::int64_t workgroups) {
  return job_of(R"(
      s_movk_i32 s3, 100
      v_mov_b32 v6, 0
      v_mov_b32 v7, 1
      s_cmp_eq_u32 s2, 1
      s_cbranch_scc1 loop
    spin:
      global_load_dword v8, v6, s[4:5] sc1
      s_waitcnt vmcnt(0)
      v_readfirstlane_b32 s6, v8
      s_cmp_eq_u32 s6, 0
      s_cbranch_scc1 spin)",
                mfmas(16), workgroups, 4096, "global_store_dword v6, v7, s[4:5] sc1");
}

TEST_P(BothModes, AFlagThatNeverRisesIsADeadlock) { EXPECT_INPUT_ERROR(run(flag_job(1)), "deadlocks"); }

TEST_P(BothModes, AWorkgroupWaitsForAnothersFlag) {
  // The two compute one after the other. The flag's store and the polls around it add a few latencies,
  // and another XCD sees the flag only at their next meeting.
  constexpr int kMeetingPeriod = 512;
  EXPECT_NEAR(run(flag_job(2)).cycles, 2 * run(mfma_job(2, 100)).cycles,
              5 * device().chip().hbm_latency(*kPinned.clock_mhz) + kMeetingPeriod);
}

TEST(Gpu, TheDefaultModesWorkDoesNotGrowWithTheJob) {
  const GpuResult small = simulate_job(mfma_job(30'400, 1000), device(), kPinned);
  const GpuResult large = simulate_job(mfma_job(3'040'000, 10'000), device(), kPinned);
  EXPECT_LT(large.simulated_instructions, small.simulated_instructions * 3 / 2);
  EXPECT_NEAR(large.cycles / small.cycles, 1000, 10);
}

TEST(Gpu, TheDispatcherBoundsTinyWorkgroups) {
  const models::Device slow = device().with("dispatch.workgroup_cycles", 100, "");
  const GpuResult result = simulate_job(job_of("s_mov_b32 s3, 1", "s_nop 0", 800'000), slow, kPinned);
  EXPECT_NEAR(result.cycles, 800'000.0 / 8 * 100, 1e5);
}

TEST(Gpu, ExactRunsAlikeOnAnyNumberOfThreads) {
  const isa::Job job = stream_job(kLoad, 1000, 8, 3);
  const int threads = thread_count();
  limit_threads(1);
  const GpuResult alone = simulate_job(job, device(), kFresh, {.exact = true});
  limit_threads(threads);
  EXPECT_EQ(simulate_job(job, device(), kFresh, {.exact = true}).cycles, alone.cycles);
  EXPECT_EQ(alone.simulated_instructions, 1000 * 4 * (7 + 8 * 6));
}

TEST(Gpu, DenseMfmasLowerTheClockAndZerosRaiseIt) {
  const isa::Job job = mfma_job(2 * kUnits, 100'000);
  const LaunchResult dense = launch_of(job, {});
  EXPECT_EQ(dense.bound, Bound::power);
  EXPECT_NEAR(dense.watts, device().chip().power.limit_watts, 1);
  EXPECT_GT(launch_of(job, {.zero_data = true}).clock_mhz, dense.clock_mhz * 1.1);
  EXPECT_EQ(launch_of(mfma_job(8, 100'000), {}).clock_mhz, device().chip().peak_mhz);
  EXPECT_NEAR(launch_of(job, kPinned).sustainable_mhz, dense.clock_mhz, 1);
}

TEST(Gpu, TimersAddTheirOwnCost) {
  using enum models::Conditions::Timer;
  isa::Job job = mfma_job(8, 10);
  job.launches.push_back(job.launches[0]);
  job.launches.push_back(job.launches[0]);
  job.launches[2].grid = {0, 1, 1};
  const models::LaunchCosts& costs = device().chip().launch;
  const double kernels = 2 * launch_of(job, kPinned).time_us;
  const auto time = [&](auto timer) {
    return simulate_job(job, device(), {.timer = timer, .clock_mhz = 2000}).time_us;
  };
  EXPECT_DOUBLE_EQ(time(loop), kernels + 2 * costs.gap_us);
  EXPECT_DOUBLE_EQ(time(events), kernels + 2 * costs.gap_us + costs.events_us + costs.events_gap_us);
  EXPECT_DOUBLE_EQ(time(kernel), kernels + costs.gap_us + costs.profiler_us);
}

TEST_P(BothModes, RecordsOneUnitAndEveryWorkgroupsSpan) {
  const LaunchResult result =
      launch_of(mfma_job(3 * kUnits, 60), kPinned, {.exact = GetParam(), .record = true});
  EXPECT_EQ(result.run.waves.size(), 3 * 4);
  ASSERT_EQ(result.spans.size(), 3 * kUnits);
  for (const traces::WorkgroupSpan& span : result.spans) EXPECT_EQ(span.cu % 8, span.workgroup % 8);
  EXPECT_THAT(launch_of(mfma_job(8, 1), kPinned, {.exact = GetParam(), .record = true, .spans = false}).spans,
              testing::IsEmpty());
}

TEST(Gpu, RefusesWhatCannotRun) {
  isa::Job job = mfma_job(1, 1);
  EXPECT_INPUT_ERROR(simulate_job(job, models::load_device("mi100"), {}), "is code for gfx942");
  job.launches[0].lds_bytes = 70'000;
  EXPECT_INPUT_ERROR(simulate_job(job, device(), {}), "for lack of LDS");
  EXPECT_INPUT_ERROR(simulate_job(mfma_job(10'000'000, 10'000), device(), {}, {.exact = true}),
                     "--exact stops at");
}

}  // namespace
}  // namespace wavesim::sim
