#include "workflows/compare.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "support/files.h"
#include "support/json.h"
#include "tests/support/expect_error.h"

namespace wavesim::workflows {
namespace {

/// One problem timed with a kernel on each of the devices.
Comparison compare_on(const std::vector<std::string>& devices) {
  std::string table = "device,m,n,k,time_us,kernel\n";
  for (int i = 0; i < std::ssize(devices); ++i) {
    table += fmt::format(
        "{},256,256,1024,{},Cijk_Alik_Bljk_BBS_BH_MT64x64x32_MI16x16x16x1_SN_GSU{}_MIWT2_2_WG32_8_1\n",
        devices[i], 10 + i, 1 + i);
  }
  const TempDir folder;
  return compare({.path = folder.write("t.csv", table)});
}

TEST(Compare, RanksTheKernelsOfAProblemOnlyOnOneDevice) {
  std::vector<std::string> devices(kKernelsToRank, "mi300x");
  EXPECT_TRUE(compare_on(devices).rank_correlation_within_problems);
  devices.back() = "mi308x";
  const Comparison mixed = compare_on(devices);
  EXPECT_EQ(mixed.rows.size(), kKernelsToRank);
  EXPECT_FALSE(mixed.rank_correlation_within_problems);
}

TEST(Compare, TakesATableOfLaunchesAsUsersSaveIt) {
  const TempDir folder;
  std::filesystem::copy("examples/saxpy.hip", folder.path());
  const std::string config = parse_json(read_text("examples/launch_saxpy.json")).dump();
  const std::string first = fmt::format(R"({{"family": "a", "time_us": 100, "config": {}}})", config);
  const std::string second = fmt::format(R"({{"Family": "b", "TIME_US": 50, "Config": {}}})", config);
  const Comparison comparison =
      compare({.path = folder.write(
                   "t.jsonl", fmt::format("My runs\r\n{}\r\n\r\n{}\r\n{{\"time_us\": 5}}", first, second))});
  ASSERT_EQ(comparison.rows.size(), 2);
  EXPECT_EQ(comparison.rows[0].simulated_us, comparison.rows[1].simulated_us);
  ASSERT_EQ(comparison.families.size(), 2);
  EXPECT_DOUBLE_EQ(comparison.families[1].mean_error, std::abs(comparison.rows[1].simulated_us / 50 - 1));
  EXPECT_EQ(comparison.failed, 1);
  EXPECT_EQ(comparison.cases.rows.back().row.line, 5);
}

TEST(Compare, ADeviceChoosesAmongLaunchesAndTheirLabelsSurviveAsCsv) {
  const TempDir folder;
  const auto row = [](const char* device) {
    return fmt::format(R"({{"family": "fill", "time_us": 5, "measured_mhz": 1, "config": {{"device": "{}", )"
                       R"("problem": {{"op": "memset", "bytes": 4096}}}}}})"
                       "\n",
                       device);
  };
  const auto table = folder.write("t.jsonl", "```json\n" + row("mi210") + row("mi300x") + "```\n");
  EXPECT_INPUT_ERROR(load_cases({.path = folder.write("list.json", "[\n" + row("mi210") + "]")}),
                     "is one JSON list");
  EXPECT_INPUT_ERROR(compare({.path = table, .overrides = {.device = "mi100"}}), "no row ran on mi100");
  const Comparison chosen = compare({.path = table, .overrides = {.device = "mi210"}});
  ASSERT_EQ(chosen.rows.size(), 1);
  const timings::Timing& kept = chosen.cases.rows.front().row;
  EXPECT_FALSE(kept.measured_mhz);
  const Comparison again = compare({.path = folder.write("t.csv", timings::table_text({kept}))});
  EXPECT_EQ(again.families.at(0).family, "fill");
}

}  // namespace
}  // namespace wavesim::workflows
