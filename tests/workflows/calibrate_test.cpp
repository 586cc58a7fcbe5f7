#include "workflows/calibrate.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <map>
#include <random>

#include "support/files.h"
#include "tests/support/expect_error.h"
#include "workflows/commands/accuracy.h"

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
                                                       {64, 16384 + 256 * row, 4096},
                                                       {4096 + 64 * row, 4096, 4096},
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

TEST(Calibrate, RefusesWhatItCannotFit) {
  const TempDir folder;
  const std::string table = table_from({}, 2, folder);
  EXPECT_INPUT_ERROR(calibrate({.measured = {{table}}, .parameters = {"resources.xcds"}}),
                     "cannot be fitted");
  EXPECT_INPUT_ERROR(calibrate({.measured = {{table}}, .parameters = {"dispatch.gap"}}), "dispatch.gap_us");
  EXPECT_INPUT_ERROR(calibrate({.measured = {{folder.path() / "blind.csv"}}}), "no row has both");
  std::string other = read_text(table);
  other.replace(other.find(kDevice), std::string_view(kDevice).size(), "mi325x");
  EXPECT_INPUT_ERROR(calibrate({.measured = {{folder.write("two.csv", other)}}}), "one at a time");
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
