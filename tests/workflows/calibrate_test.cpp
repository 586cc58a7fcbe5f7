#include "workflows/calibrate.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <map>
#include <nlohmann/json.hpp>
#include <random>

#include "models/chip.h"
#include "support/files.h"
#include "tests/support/expect_error.h"
#include "workflows/commands/accuracy.h"
#include "workflows/simulate.h"

namespace wavesim::workflows {
namespace {

using testing::HasSubstr;

constexpr const char* kDevice = "mi300x-published";

/// A timing table of varied GEMMs, with the times that `altered` settings give, and 2% noise.
std::string table_from(const std::vector<std::string>& altered, int count, const TempDir& folder) {
  constexpr const char* kSmall = "MT64x64x64_MI16x16x16x1_SN_MIWT2_2_WG32_8_1";
  constexpr const char* kLarge = "MT128x128x64_MI16x16x16x1_SN_MIWT4_4_WG32_8_1";
  std::mt19937 random(1);
  std::vector<std::string> rows;
  for (int row = 0; row < count; ++row) {
    // Bound by the launch, the HBM, power and latency.
    const std::array<std::array<int, 3>, 4> shapes = {{{64, 64, 64 + 8 * row},
                                                       {64, 16384 + 256 * row, 4160},
                                                       {4096 + 64 * row, 4096, 4160},
                                                       {64, 64, 8192 + 256 * row}}};
    const auto [m, n, k] = shapes[row % 4];
    rows.push_back(fmt::format("{},{},{},{},1,rotating,{},Cijk_Alik_Bljk_BBS_BH_{}", kDevice, m, n, k,
                               row % 3 == 0 ? "events" : "loop", m > 64 ? kLarge : kSmall));
  }
  std::string blind = "device,m,n,k,batch,cache,timer,kernel\n",
              timed = "device,m,n,k,batch,cache,timer,kernel,time_us\n";
  for (const std::string& row : rows) blind += row + "\n";
  Cases cases = load_cases({folder.write("blind.csv", blind), {.settings = altered}});
  const auto predictions = predict(cases.rows, false);
  std::normal_distribution<double> noise(1, 0.015);
  for (int row = 0; row < count; ++row)
    timed += fmt::format("{},{}\n", rows[row], predictions[row].value().gpu.time_us * noise(random));
  return folder.write("timings.csv", timed).string();
}

TEST(Calibrate, RecoversAlteredParametersFromNoisyTimings) {
  const std::map<std::string, double> truth = {{"dispatch.events_us", 7},
                                               {"memory.hbm.read_gb_per_s", 2800},
                                               {"memory.fabric.latency_ns", 220},
                                               {"power.mfma.bf16_pj", 700}};
  std::vector<std::string> altered;
  CalibrateRequest request{.parameters = {"power.mfma.f64_pj"}};
  for (const auto& [path, value] : truth) {
    altered.push_back(fmt::format("{}={}", path, value));
    request.parameters.push_back(path);
  }
  const TempDir folder;
  request.measured = {{table_from(altered, 120, folder)}};
  const CalibrationResult result = calibrate(request);

  int determined = 0;
  for (const FittedParameter& fitted : result.parameters) {
    const std::string path(fitted.before.parameter.path);
    if (!truth.contains(path)) {  // no row has f64
      EXPECT_FALSE(fitted.determined);
      EXPECT_EQ(fitted.value, fitted.before.value);
    } else {
      determined += fitted.determined ? 1 : 0;
      EXPECT_NEAR(fitted.value / truth.at(path), 1, fitted.determined ? 0.05 : 0.1) << path;
      EXPECT_THAT(result.device.setting(path).source, HasSubstr("fitted to timings.csv"));
    }
  }
  EXPECT_GE(determined, 2);
  EXPECT_EQ(result.rows.held_out->count, 30);
  EXPECT_GT(result.rows.held_out->before, 0.08);
  EXPECT_LT(result.rows.held_out->after, 0.025);

  const models::Device saved =
      models::load_device(folder.write("device.json", models::device_text(result.device)).string());
  EXPECT_EQ(saved.calibration().rows, 30);
  kernels::GemmProblem problem{.m = 512, .n = 512, .k = 4096};
  EXPECT_EQ(outside_calibration(saved, problem), std::nullopt);
  problem.m = 20000;
  EXPECT_THAT(accuracy_note(saved, problem), HasSubstr("m was measured from 64 to 11648"));
  problem.type = isa::DataType::f16;
  EXPECT_THAT(accuracy_note(saved, problem), HasSubstr("no f16 GEMM was measured"));
}

TEST(Calibrate, HoldsOutEachFamilyOfLaunchesInTurn) {
  // Only the family "timed" has events around it, so no other can tell what they cost.
  const TempDir folder;
  std::string table;
  for (int row = 0; row < 12; ++row) {
    const bool timed = row % 2 == 0;
    Json config = parse_json(read_text("examples/launch_saxpy.json"));
    config["device"] = kDevice;
    config["launch"]["file"] = std::filesystem::absolute("examples/saxpy.hip").string();
    config["launch"]["grid"] = 1 + row;
    config["conditions"] = {{"timer", timed ? "events" : "loop"}};
    const Input input = load_input(read_config(config, {.settings = {"dispatch.events_us=12"}}));
    table += Json{{"family", timed ? "timed" : "looped"},
                  {"config", config},
                  {"time_us", simulate(input, {}).gpu()->time_us}}
                 .dump() +
             "\n";
  }
  const CalibrationResult result = calibrate(
      {.measured = {{folder.write("launches.jsonl", table)}}, .parameters = {"dispatch.events_us"}});
  EXPECT_NEAR(result.device.chip().launch.events_us, 12, 0.2);
  ASSERT_EQ(result.families.size(), 2);
  const auto& [looped, timed] = std::tie(result.families[0], result.families[1]);
  EXPECT_LT(looped.held_out, 0.01);
  EXPECT_LT(timed.fitted, 0.02);
  EXPECT_GT(timed.held_out, 0.4);

  const models::Device saved(parse_json(models::device_text(result.device)));
  EXPECT_NEAR(saved.calibration().families.at(1).error_percent, 100 * timed.held_out, 0.05);
  EXPECT_EQ(saved.calibration().rows, 12);
}

TEST(Calibrate, RefusesWhatItCannotFit) {
  const TempDir folder;
  const std::string table = table_from({}, 2, folder);
  EXPECT_INPUT_ERROR(calibrate({.measured = {{table}}, .parameters = {"resources.xcds"}}),
                     "cannot be fitted");
  EXPECT_INPUT_ERROR(calibrate({.measured = {{table}}, .parameters = {"dispatch.gap"}}), "dispatch.gap_us");
  EXPECT_INPUT_ERROR(calibrate({.measured = {{folder.path() / "blind.csv"}}}), "no row has both");
  std::string other = read_text(table);
  other.replace(other.find(kDevice), std::string_view(kDevice).size(), "mi325x");
  EXPECT_INPUT_ERROR(calibrate({.measured = {{folder.write("two.csv", other)}}}), "choose one with --device");
}

TEST(Accuracy, QuotesTheErrorOfKernelsLikeThisOneOrNone) {
  const models::Device device = models::load_device(kDevice).with(
      models::Calibration{.device = "mi300x",
                          .rows = 43,
                          .error_percent = 5.5,
                          .groups = {{"bandwidth/long", 40, 3.5}, {"atomics/long", 3, 1.0}}});
  const auto note = [&](sim::Bound bound, double time_us) {
    sim::GpuResult gpu;
    gpu.time_us = time_us;
    gpu.launches.emplace_back().bound = bound;
    return accuracy_note(device, std::nullopt, &gpu);
  };
  EXPECT_THAT(note(sim::Bound::hbm, 2000), HasSubstr("3.5% on 40 measured mi300x kernels like this one"));
  EXPECT_THAT(note(sim::Bound::hbm, 20), HasSubstr("unknown"));
  EXPECT_THAT(note(sim::Bound::atomics, 2000), HasSubstr("unknown"));
}

TEST(Accuracy, SaysIfOnlyGemmsWereMeasured) {
  models::Calibration calibration{
      .device = "mi300x", .rows = 40, .error_percent = 5.5, .groups = {{"bandwidth/long", 40, 3.5}}};
  calibration.kinds = {"bf16 GEMM"};
  const auto note = [&] {
    return accuracy_note(models::load_device(kDevice).with(calibration), std::nullopt);
  };
  EXPECT_THAT(note(), HasSubstr("not among their kinds"));
  calibration.families = {{"copy", 20, 3.5}};
  EXPECT_THAT(note(), testing::Not(HasSubstr("not among their kinds")));
}

TEST(Accuracy, SaysWhereADevicesErrorComesFrom) {
  EXPECT_THAT(accuracy_note(models::load_device(kDevice), std::nullopt), HasSubstr("not calibrated"));
  const models::Device derived = models::load_device("mi325x").with(
      models::Calibration{.device = "mi300x", .rows = 12, .error_percent = 5.5});
  EXPECT_THAT(accuracy_note(derived, std::nullopt),
              HasSubstr("mi325x is derived from mi300x: mean error 5.5% on 12"));
}

}  // namespace
}  // namespace wavesim::workflows
