// Launches of many rounds, in which one workgroup's stores overlap its neighbour's loop.

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "sim/gpu/gpu.h"
#include "workflows/input/build.h"

namespace wavesim::workflows {
namespace {

double mfma_use(int m, int n, const Overrides& overrides = {}) {
  Json document = parse_json(R"({"device": "mi210", "conditions": {"clock_mhz": 985}})");
  document["kernel"] =
      "Cijk_Ailk_Bjlk_DB_MT128x128x16_MI16x16x4x1_SN_LDSB0_DTVA1_GRVWA2_GRVWB2_GSU1_LBSPPB0_LPB0_LRVW1_MIWT2_"
      "8_"
      "PGR2_PLR5_SIA3_SS1_SU32_SUS256_SVW2_TLDS0_VWA2_WG64_4_1_WGM6";
  document["problem"] = {{"m", m}, {"n", n}, {"k", 512}, {"type", "f64"}, {"trans", "NT"}};
  const Config config = read_config(document, overrides);
  return time_build(build(config), config).launches.front().mfma_utilization;
}

TEST(LongLaunch, NearlyEqualProblemsRunAtNearlyEqualRates) {
  // A sample stops growing once its pace is known within 3%.
  for (const Overrides& overrides : {Overrides{}, Overrides{.settings = {"memory.jitter_cycles=0"}}}) {
    const double first = mfma_use(16128, 15872, overrides);
    for (const auto& [m, n] : {std::pair(15872, 15360), {13824, 13312}, {16896, 16384}, {19200, 19200}})
      EXPECT_NEAR(mfma_use(m, n, overrides), first, 0.03) << m << "x" << n;
  }
}

TEST(LongLaunch, UnitsThatHaveDriftedApartDoNotStoreAtOnce) {
  // rocBLAS's logic file for the MI210 gives 10,627 us for this problem, which is 94% of the peak.
  // --exact is 1.5 points below that, and a sample may be 2 from --exact.
  EXPECT_NEAR(mfma_use(16128, 15872), 0.94, 0.035);
  // In four rounds they are still in step.
  EXPECT_LT(mfma_use(1664, 8192), 0.9);
}

}  // namespace
}  // namespace wavesim::workflows
