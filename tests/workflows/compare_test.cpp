#include "workflows/compare.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "support/files.h"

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

}  // namespace
}  // namespace wavesim::workflows
