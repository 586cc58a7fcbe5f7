// The default mode against --exact, on launches that are just too large to run whole.

#include "support/parallel.h"
#include "tests/workflows/gpu/fixture.h"

namespace wavesim::workflows {
namespace {

struct Modes {
  sim::LaunchResult usual, exact;
};

Modes expect_agreement(const Input& input) {
  const sim::GpuResult usual = gpu_result(input, false), exact = gpu_result(input, true);
  Modes modes{usual.launches.at(usual.main_launch()), exact.launches.at(usual.main_launch())};
  EXPECT_THAT(modes.usual.time_us, is_within(0.1, modes.exact.time_us));
  EXPECT_TRUE(modes.exact.extent.whole);
  EXPECT_EQ(modes.exact.extent.workgroups, modes.exact.workgroups);
  return modes;
}

Input generated(std::string_view config) { return load_input(read_config(parse_json(config))); }

Input work_queue() {
  return input_of(launch_of("bench/agreement/persistent.hip", "workgroup_queue", 64,
                            R"("next": {"bytes": 4, "type": "i32", "role": "zeroed"}, "x": 262144)",
                            R"("next", "x", 256, 100)"));
}

Input stencil() {
  return input_of(launch_of("bench/agreement/stencils.hip", "box_3d", {2, 16, 32},
                            R"("in": 1048576, "out": 1048576)", R"("in", "out", 64)"),
                  {"launch.workgroup=32x4x2"});
}

TEST(Agreement, OnlyWorkgroupZeroHasMuchWork) {
  constexpr int kSteps = 4000;
  const auto [usual, exact] =
      expect_agreement(input_of(launch_of("tests/data/kernels/agreement.hip", "one_busy", 1000,
                                          R"("x": 1024000)", fmt::format(R"("x", {})", kSteps))));
  EXPECT_FALSE(usual.extent.whole);
  // A step takes two vector instructions at least, of four cycles each.
  EXPECT_GT(usual.cycles, kSteps * 2 * 4);
  EXPECT_EQ(usual.bound, sim::Bound::parallelism);
}

TEST(Agreement, OnlySomeXcdsOfALargeGridHaveWork) {
  const Input input =
      input_of(launch_of("tests/data/kernels/agreement.hip", "odd_busy", 8200, R"("x": 1024)", R"("x")"),
               {"launch.workgroup=64"});
  EXPECT_FALSE(expect_agreement(input).usual.extent.whole);
}

TEST(Agreement, ALoopIsNotSkippedPastAChangeOfItsAddresses) {
  const Input input = input_of(launch_of("tests/data/kernels/agreement.hip", "scatters_a_while", 16,
                                         R"("in": 65536, "out": 1024)", R"("in", "out", 1000, 500, 700)"),
                               {"conditions.cache=hot"});
  EXPECT_FALSE(expect_agreement(input).usual.extent.whole);
}

TEST(Agreement, AModestJobThatASampleCouldMisjudgeRunsWhole) {
  const Input input = stencil();
  const sim::GpuResult usual = *simulate(input, {}).gpu();
  EXPECT_TRUE(usual.launches[0].extent.whole);
  EXPECT_EQ(usual.time_us, gpu_result(input, true).time_us);
}

TEST(Agreement, AModestGemmRunsWholeIfItsTimeHangsOnWhoIsAhead) {
  const auto runs_whole = [](std::string_view device, std::string_view problem, std::string_view tile,
                             std::string_view cache) {
    const Input input = generated(fmt::format(
        R"({{"device": "{}", "problem": {{"trans": "TN", {}}}, "kernel": {{"tile": [{}]}},
             "schedule": {{"policy": "sia3"}}, "conditions": {{"cache": "{}"}}}})",
        device, problem, tile, cache));
    return simulate(input, {}).main_launch()->extent.whole;
  };
  // Memory bounds it, and workgroups share lines from the HBM.
  EXPECT_TRUE(
      runs_whole("mi325x", R"("m": 768, "n": 6400, "k": 512, "type": "fp8")", "64, 32, 64", "rotating"));
  // 186 workgroups meet 160 places, so some unit may take two more. With 160 none does.
  EXPECT_TRUE(runs_whole("mi308x", R"("m": 1984, "n": 768, "k": 784, "type": "f64")", "64, 128, 16", "hot"));
  EXPECT_FALSE(runs_whole("mi308x", R"("m": 2048, "n": 640, "k": 912, "type": "f64")", "64, 128, 16", "hot"));
}

TEST(Agreement, SkippingTilesOfStreamKLeavesNoWorkgroupBehind) {
  const auto [usual, exact] =
      expect_agreement(generated(R"({"device": "mi308x", "schedule": {"policy": "pingpong"},
      "problem": {"m": 1608, "n": 656, "k": 5848, "type": "bf16", "trans": "NT", "beta": 1},
      "kernel": {"tile": [32, 64, 64], "lds_buffers": 1, "stream_k": true}})"));
  EXPECT_LT(usual.extent.instructions, exact.instructions / 10);
}

TEST(Agreement, FourWavesOfASimdCompeteForTheL1) {
  const auto with = [](int workgroups) {
    return input_of(launch_of("tests/data/kernels/agreement.hip", "own_rows", workgroups,
                              R"("in": 5242880, "out": 1310720)", R"("in", "out", 8)"),
                    {"device=mi308x", "conditions.cache=hot"});
  };
  constexpr int kUnits = 80;
  const auto [usual, exact] = expect_agreement(with(4 * kUnits));
  EXPECT_FALSE(usual.extent.whole);
  EXPECT_LT(usual.levels[kL1].hit_rate.value(), 0.2);
  EXPECT_LT(exact.levels[kL1].hit_rate.value(), 0.2);
  // With one wave on a SIMD, only the first of the eight passes misses.
  EXPECT_NEAR(gpu_result(with(kUnits), false).launches[0].levels[kL1].hit_rate.value(), 7.0 / 8, 0.02);
}

TEST(Agreement, AStencilSharesItsHalosInTheL2) {
  const auto [usual, exact] = expect_agreement(stencil());
  EXPECT_FALSE(usual.extent.whole);
  EXPECT_GT(exact.levels[kL2].hit_rate.value(), 0.4);
  EXPECT_NEAR(usual.levels[kL2].hit_rate.value(), exact.levels[kL2].hit_rate.value(), 0.05);
  EXPECT_THAT(traffic_of(usual, "in", kHbm).read_bytes, is_within(0.05, 1 << 20));
}

TEST(Agreement, AWorkQueueHandsOutEachTaskOnce) {
  const auto [usual, exact] = expect_agreement(work_queue());
  EXPECT_THAT(traffic_of(usual, "x", kL1).written_bytes, is_within(0.02, 256 * 1024));
  EXPECT_EQ(traffic_of(exact, "x", kL1).written_bytes, 256 * 1024);
}

TEST(Agreement, ABatchedGemmWithRaggedTiles) {
  const auto [usual, exact] =
      expect_agreement(generated(R"({"device": "mi355x", "schedule": {"policy": "list"},
      "problem": {"m": 501, "n": 256, "k": 197, "type": "bf16", "trans": "TN", "batch": 8, "bias": true}})"));
  EXPECT_FALSE(usual.extent.whole);
}

TEST(Agreement, SplitKReadsAllOfItsColdInputFromTheHbm) {
  const auto [usual, exact] =
      expect_agreement(generated(R"({"device": "mi300x", "schedule": {"policy": "list"},
      "problem": {"m": 128, "n": 128, "k": 32768, "type": "f16", "trans": "TN"},
      "kernel": {"tile": [128, 128, 64], "split_k": 64}, "conditions": {"cache": "rotating"}})"));
  constexpr double kInputBytes = 2 * 128 * 32768 * 2;
  EXPECT_FALSE(usual.extent.whole);
  EXPECT_EQ(exact.levels[kHbm].read_bytes, kInputBytes);
  EXPECT_THAT(usual.levels[kHbm].read_bytes, is_within(0.01, kInputBytes));
}

TEST(Exact, GivesTheSameResultOnAnyNumberOfThreads) {
  const int threads = thread_count();
  for (const Input& input : {work_queue(), stencil()}) {
    const auto figures = [&](int count) {
      limit_threads(count);
      const sim::LaunchResult launch = gpu_result(input, true).launches.at(0);
      return std::tuple(launch.cycles, launch.clock_mhz, launch.levels[kMall].read_bytes,
                        launch.levels[kHbm].read_bytes);
    };
    const auto alone = figures(1);
    EXPECT_EQ(figures(3), alone);
    EXPECT_EQ(figures(8), alone);
  }
  limit_threads(threads);
}

}  // namespace
}  // namespace wavesim::workflows
