#include <cmath>

#include "support/files.h"
#include "tests/support/expect_error.h"
#include "workflows/compare.h"

namespace wavesim::workflows {
namespace {

using testing::HasSubstr;

const std::string kName =
    "Cijk_Alik_Bljk_BBS_BH_MT64x64x32_MI16x16x16x1_SN_LDSB0_GSU1_MIWT2_2_PGR2_PLR1_SIA3_WG32_8_1";
const std::string kTraceHeader =
    "Dispatch_Id,Kernel_Name,Grid_Size,Workgroup_Size,Start_Timestamp,End_Timestamp\n";

std::string call(int m, int k) {
  return fmt::format("hipblaslt-bench -m {} -n 64 -k {} --transA T --transB N --a_type bf16_r\n", m, k);
}

class Tables : public testing::Test {
 protected:
  TableRequest request(const std::string& text) { return {.path = folder.write("t.csv", text)}; }

  TableRequest profile(const std::string& rows, const std::string& log) {
    TableRequest result = request(kTraceHeader + rows);
    result.overrides.device = "mi300x";
    result.problems = folder.write("calls.log", log);
    return result;
  }

  TempDir folder;
};

TEST_F(Tables, EveryRowKeepsItsPlace) {
  Cases cases =
      load_cases(request(fmt::format("device,m,n,k,kernel\nmi300x,512,512,4096,{0}\nmi999,1,1,1,{0}\nmi300x,"
                                     "512,512,64,{0}\nmi300x,1,1,1,mine\n",
                                     kName)));
  const auto times = predict(cases.rows, false);
  ASSERT_EQ(times.size(), 4);
  EXPECT_GT(times[0]->gpu.time_us, times[2]->gpu.time_us);
  EXPECT_FALSE(times[1]);
  EXPECT_THAT(cases.rows[1].row.fault, HasSubstr("mi999"));
  EXPECT_FALSE(times[3]);
}

TEST_F(Tables, SaysWhatALogLacks) {
  TableRequest bench = request("transA,transB,M,N,K,us\nN,T,64,64,64,5\n");
  EXPECT_INPUT_ERROR(load_cases(bench), "gives the problems but not the kernels");
  bench.kernel = "default";
  EXPECT_INPUT_ERROR(load_cases(bench), "does not name its GPU");
  bench.overrides.device = "mi210";
  EXPECT_THAT(load_cases(bench).rows[0].row.fault, HasSubstr("--set problem.type"));
  bench.overrides.settings = {"problem.type=f32"};
  EXPECT_EQ(describe(*load_cases(bench).rows[0].config->problem), "f32 NT 64x64x64");
  bench.overrides.settings = {"Problem.Type = f32"};
  EXPECT_EQ(describe(*load_cases(bench).rows[0].config.value().problem), "f32 NT 64x64x64");
  bench.overrides.settings.clear();
  bench.kernel = folder.write("c.json", R"({"problem": {"m": 1, "n": 1, "k": 1, "type": "f64"}})");
  EXPECT_EQ(describe(*load_cases(bench).rows[0].config->problem), "f64 NT 64x64x64");
  EXPECT_INPUT_ERROR(load_cases(request(kTraceHeader + "1," + kName + ",256,256,0,5000\n")), "--problems");
}

TEST_F(Tables, RowsWithTheSameLaunchShareItsCode) {
  TableRequest table = request("m,n,k,type,trans\n1,1,1,f32,NN\n2,2,2,f32,NN\n");
  table.kernel = "examples/launch_saxpy.json";
  Cases cases = load_cases(table);
  std::vector<std::shared_ptr<const isa::Program>> programs(2);
  for_each_build(cases.rows, [&](std::size_t i, const Build& built) {
    programs.at(i) = built.job.launches.at(0).program;
  });
  ASSERT_TRUE(programs[0]) << cases.rows[0].row.fault;
  EXPECT_EQ(programs[0], programs[1]);
}

TEST_F(Tables, AnIdleClockIsNotTheKernels) {
  const Cases cases = load_cases(request(
      fmt::format("device,m,n,k,clock_mhz,kernel\nmi300x,1,1,1,136,{0}\nmi300x,1,1,1,900,{0}\n", kName)));
  EXPECT_FALSE(cases.rows[0].config->conditions.clock_mhz);
  EXPECT_EQ(cases.rows[1].config->conditions.clock_mhz, 900);
}

TEST_F(Tables, AProfileMatchesItsOwnLogInOrderAndSortsByTotalTime) {
  const Cases cases = load_cases(profile(
      fmt::format("1,{0},256,256,0,5000\n2,relu,64,64,0,9000\n3,{0},256,256,0,20000\n4,{0},256,256,0,7000\n",
                  kName),
      call(64, 100) + call(64, 900) + call(64, 100)));
  ASSERT_EQ(cases.rows.size(), 3);
  EXPECT_EQ(describe(*cases.rows[0].config->problem), "bf16 TN 64x64x900");
  EXPECT_EQ(cases.rows[1].row.calls, 2);
  EXPECT_EQ(cases.rows[1].row.time_us, 6);
  EXPECT_THAT(cases.rows[2].row.skipped, HasSubstr("not a Tensile GEMM"));
}

TEST_F(Tables, AnotherRunsLogMatchesByGridUnlessAmbiguous) {
  const Cases cases = load_cases(profile(fmt::format("1,{0},512,256,0,9000\n2,{0},256,256,0,5000\n", kName),
                                         call(64, 100) + call(64, 900) + call(128, 50)));
  EXPECT_EQ(describe(*cases.rows.at(0).config->problem), "bf16 TN 128x64x50");
  EXPECT_THAT(cases.rows.at(1).row.fault, HasSubstr("could have run"));
}

TEST_F(Tables, ComparisonMeasuresTheErrorPutIntoATable) {
  Cases cases = load_cases(
      request(fmt::format("device,m,n,k,kernel\nmi300x,512,512,64,{0}\nmi300x,512,512,4096,{0}\n", kName)));
  const auto times = predict(cases.rows, false);
  const Comparison comparison =
      compare(request(fmt::format("device,m,n,k,time_us,kernel\nmi300x,512,512,64,{1},{0}\nmi300x,512,512,"
                                  "4096,{2},{0}\nmi300x,1,1,1,,{0}\nmi300x,x,1,1,1,{0}\n",
                                  kName, times[0]->gpu.time_us / 1.1, times[1]->gpu.time_us / 0.7)));
  EXPECT_NEAR(comparison.rows.at(0).error, 0.1, 1e-9);
  EXPECT_NEAR(comparison.mean_error, 0.2, 1e-9);
  EXPECT_EQ(comparison.skipped, 1);
  EXPECT_EQ(comparison.failed, 1);
}

TEST(RankCorrelation, AveragesTies) {
  EXPECT_NEAR(*rank_correlation(std::vector{1.0, 2.0, 3.0}, std::vector{9.0, 5.0, 1.0}), -1, 1e-12);
  EXPECT_NEAR(*rank_correlation(std::vector{1.0, 2.0, 3.0}, std::vector{1.0, 1.0, 7.0}), std::sqrt(0.75),
              1e-12);
  EXPECT_FALSE(rank_correlation(std::vector{1.0, 2.0}, std::vector{3.0, 3.0}));
}

}  // namespace
}  // namespace wavesim::workflows
