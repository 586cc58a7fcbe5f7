#include "workflows/compare.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "support/files.h"
#include "support/json.h"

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

}  // namespace
}  // namespace wavesim::workflows
