// What a report says of a kernel is possible, and agrees with the rest of the report.

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "models/chip.h"
#include "support/error.h"
#include "support/files.h"
#include "workflows/advice.h"

namespace wavesim::workflows {
namespace {

using testing::HasSubstr;

Simulation simulate_text(const char* name, const std::string& text, const SimulateOptions& options = {}) {
  const TempDir folder;
  return simulate(InputRequest{folder.write(name, text)}, options);
}

void expect_within_peaks(const sim::LaunchResult& launch, const models::Chip& chip) {
  constexpr double kRounding = 1 + 1e-9;
  EXPECT_LE(launch.mfma_utilization, kRounding);
  EXPECT_LE(launch.clock_mhz, chip.peak_mhz);
  for (const sim::LevelTraffic& level : launch.levels) {
    if (level.name != "HBM" && level.name != "Infinity Cache") continue;
    const models::OuterLevel& peak = level.name == "HBM" ? chip.hbm : chip.fabric;
    EXPECT_LE(level.read_bytes / launch.time_us / 1000, peak.read_gb_per_s * kRounding) << level.name;
    EXPECT_LE(level.written_bytes / launch.time_us / 1000, peak.write_gb_per_s * kRounding) << level.name;
  }
}

void expect_consistent(const Simulation& simulation) {
  for (const sim::LaunchResult& launch : simulation.gpu()->launches)
    expect_within_peaks(launch, simulation.input.device.chip());
  const sim::LaunchResult& launch = simulation.gpu()->launches[simulation.gpu()->main_launch()];
  const traces::Profile& profile = simulation.profile;
  EXPECT_LE(profile.wave_cycles, launch.cycles);
  EXPECT_NEAR(profile.prologue_cycles + profile.loop_cycles + profile.epilogue_cycles, profile.wave_cycles,
              1);
  const double use_while_occupied = launch.mfma_utilization / (1 - launch.tail_share);
  if (launch.bound == sim::Bound::power) {
    EXPECT_GT(use_while_occupied, 0.7);
  }
  // A kernel that lives in its loop cannot keep the matrix cores busier than the loop does.
  if (profile.loop && profile.loop_cycles > 0.9 * profile.wave_cycles) {
    EXPECT_LT(use_while_occupied, profile.loop->mfma_utilization + 0.03);
  }
}

class RandomConfigs {
 public:
  std::string next() {
    const char* device = pick({"mi100", "mi210", "mi250x", "mi300x", "mi308x", "mi325x", "mi355x"});
    const char* cache = pick({"hot", "rotating"});
    const std::string job = random_() % 4 == 0 ? attention() : gemm();
    return fmt::format(R"({{"device": "{}", "conditions": {{"cache": "{}"}}, {}}})", device, cache, job);
  }

 private:
  const char* pick(std::initializer_list<const char*> choices) {
    return choices.begin()[random_() % choices.size()];
  }
  std::uint64_t size() { return random_() % 2 == 0 ? 32 << random_() % 9 : 1 + random_() % 9000; }

  std::string gemm() {
    const std::array sizes = {size(), size(), size()};
    const std::array words = {
        pick({"bf16", "f16", "f32", "i8"}), pick({"NN", "TN", "NT"}),
        pick({"", R"("stream_k": true)", R"("split_k": 4)", R"("tile": [128, 128, 32])"})};
    return fmt::format(
        R"("problem": {{"m": {}, "n": {}, "k": {}, "type": "{}", "trans": "{}"}}, "kernel": {{{}}})",
        sizes[0], sizes[1], sizes[2], words[0], words[1], words[2]);
  }

  std::string attention() {
    const std::array sizes = {size(), size()};
    return fmt::format(
        R"("problem": {{"op": "attention", "heads": 32, "head_dim": 128, "seq_q": {}, "seq_kv": {}, "causal": {}}})",
        sizes[0], sizes[1], pick({"true", "false"}));
  }

  std::mt19937 random_{1};
};

TEST(Report, OfARandomKernelIsWithinThePeaksAndAgreesWithItself) {
  RandomConfigs configs;
  for (int index = 0; index < 60; ++index) {
    const std::string config = configs.next();
    SCOPED_TRACE(config);
    expect_consistent(simulate_text("config.json", config));
  }
}

TEST(Report, AgreesWithItselfInExactMode) {
  for (const char* kernel : {R"("stream_k": true)", R"("split_k": 4)", R"("tile": [64, 64, 32])"}) {
    const std::string config = fmt::format(
        R"({{"device": "mi300x", "problem": {{"m": 1100, "n": 1024, "k": 1024}}, "kernel": {{{}}}}})",
        kernel);
    SCOPED_TRACE(config);
    expect_consistent(simulate_text("config.json", config, {.exact = true}));
  }
}

TEST(Report, GivesTheCyclesThatTheKernelTakesAtItsClock) {
  const Simulation free = simulate(InputRequest{"examples/gemm_stream_k.json"});
  expect_consistent(free);
  const Simulation fixed =
      simulate(InputRequest{"examples/gemm_stream_k.json", {.clock_mhz = free.clock_mhz}});
  EXPECT_NEAR(free.cycles / fixed.cycles, 1, 0.02);
}

TEST(Report, CountsTheSkippedIterationsOfWorkgroupsThatShareASimd) {
  const Simulation simulation = simulate_text("config.json", R"({"device": "mi250x",
      "problem": {"m": 8192, "n": 8192, "k": 8192, "trans": "TN"}, "kernel": {"tile": [128, 160, 32]}})");
  ASSERT_GT(simulation.occupancy()->workgroups, 1);
  expect_consistent(simulation);
}

TEST(Report, ShowsTheWorkgroupsThatDoTheWork) {
  // More than half of the queries see no key.
  const Simulation simulation =
      simulate_text("config.json", R"({"device": "mi300x", "problem": {"op": "attention",
      "batch": 4, "heads": 8, "seq_q": 7853, "seq_kv": 3767, "head_dim": 128, "causal": true}})");
  EXPECT_GT(simulation.profile.loop_cycles, simulation.profile.wave_cycles / 2);
}

/// Loops of `iterations` iterations inside each other, around one addition.
std::string nest(int depth, int iterations) {
  std::string text = "v_add_f32 v1, v1, v1\n";
  for (int level = 0; level < depth; ++level) {
    text = fmt::format(
        "s_mov_b32 s{0}, {1}\nlevel{0}:\n{2}s_sub_u32 s{0}, s{0}, 1\ns_cmp_lg_u32 s{0}, 0\ns_cbranch_scc1 "
        "level{0}\n",
        level, iterations, text);
  }
  return text + "s_endpgm\n";
}

TEST(Report, CountsEveryIterationOfADeepNest) {
  for (const auto& [depth, iterations] :
       {std::pair(12, 4), std::pair(15, 3), std::pair(3, 2000), std::pair(6, 50)}) {
    const Simulation simulation = simulate_text("nest.s", nest(depth, iterations));
    const double all = std::pow(iterations, depth);
    EXPECT_NEAR(simulation.profile.loop->trip_count / all, 1, 1e-9) << depth;
    EXPECT_GT(simulation.cycles, 4 * traces::kSlot * all) << depth;
    EXPECT_LT(simulation.cycles, 2 * simulation.profile.loop->cycles_per_iteration * all) << depth;
  }
}

TEST(Report, CountsSpillsAndAdvisesOnThemFirst) {
  const auto advised = [](int values) {
    const TempDir folder;
    return simulate_with_advice({folder.write("sums.hip", fmt::format(R"(
      __global__ __launch_bounds__(1024) void sums(float* data, int rounds) {{
        float kept[{0}] = {{}};
        for (int round = 0; round < rounds; ++round) {{
          _Pragma("unroll") for (int i = 0; i < {0}; ++i) kept[i] = kept[i] * kept[(i + 1) % {0}] + data[threadIdx.x + round];
        }}
        _Pragma("unroll") for (int i = 0; i < {0}; ++i) data[i * 1024 + threadIdx.x] = kept[i];
      }})",
                                                                      values))});
  };
  const AdvisedSimulation roomy = advised(16);
  EXPECT_EQ(roomy.simulation.resources()->spills->vgprs, 0);
  EXPECT_EQ(roomy.simulation.resources()->scratch_bytes, 0);
  const AdvisedSimulation cramped = advised(200);
  // 1,024 work-items leave each 128 registers.
  EXPECT_GE(cramped.simulation.resources()->spills->vgprs, 200 - 128);
  EXPECT_THAT(cramped.advice.value().change, HasSubstr("spills"));
}

}  // namespace
}  // namespace wavesim::workflows
