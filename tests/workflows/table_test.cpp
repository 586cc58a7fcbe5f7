#include <cmath>
#include <nlohmann/json.hpp>

#include "kernels/keys.h"
#include "models/chip.h"
#include "support/files.h"
#include "tests/support/expect_error.h"
#include "workflows/compare.h"

namespace wavesim::workflows {
namespace {

using testing::HasSubstr;

const std::string kRowKernel =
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

  /// The case of a bench log's row, with these columns beyond the usual ones.
  Case bench(const std::string& banner, const std::string& names, const std::string& cells,
             const Overrides& overrides = {}) {
    TableRequest log = request(fmt::format(
        "{}\ntransA,transB,m,n,k,a_type,us,{}\nT,N,256,256,4096,bf16_r,9,{}\n", banner, names, cells));
    log.overrides = overrides;
    log.default_kernel = true;
    return load_cases(log).rows.at(0);
  }

  TempDir folder;
};

TEST_F(Tables, EveryRowKeepsItsPlace) {
  Cases cases =
      load_cases(request(fmt::format("device,m,n,k,kernel\nmi300x,512,512,4096,{0}\nmi999,1,1,1,{0}\nmi300x,"
                                     "512,512,64,{0}\nmi300x,1,1,1,mine\n",
                                     kRowKernel)));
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
  EXPECT_INPUT_ERROR(load_cases(request(kTraceHeader + "1," + kRowKernel + ",256,256,0,5000\n")),
                     "--problems");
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
  const Cases cases = load_cases(request(fmt::format(
      "device,m,n,k,clock_mhz,kernel\nmi300x,1,1,1,136,{0}\nmi300x,1,1,1,900,{0}\n", kRowKernel)));
  EXPECT_FALSE(cases.rows[0].config->conditions.clock_mhz);
  EXPECT_EQ(cases.rows[1].config->conditions.clock_mhz, 900);
}

TEST_F(Tables, AProfileMatchesItsOwnLogInOrderAndSortsByTotalTime) {
  const Cases cases = load_cases(profile(
      fmt::format("1,{0},256,256,0,5000\n2,relu,64,64,0,9000\n3,{0},256,256,0,20000\n4,{0},256,256,0,7000\n",
                  kRowKernel),
      call(64, 100) + call(64, 900) + call(64, 100)));
  ASSERT_EQ(cases.rows.size(), 3);
  EXPECT_EQ(describe(*cases.rows[0].config->problem), "bf16 TN 64x64x900");
  EXPECT_EQ(cases.rows[1].row.calls, 2);
  EXPECT_EQ(cases.rows[1].row.time_us, 6);
  EXPECT_THAT(cases.rows[2].row.skipped, HasSubstr("not a Tensile GEMM"));
}

TEST_F(Tables, AnotherRunsLogMatchesByGridUnlessAmbiguous) {
  const Cases cases =
      load_cases(profile(fmt::format("1,{0},512,256,0,9000\n2,{0},256,256,0,5000\n", kRowKernel),
                         call(64, 100) + call(64, 900) + call(128, 50)));
  EXPECT_EQ(describe(*cases.rows.at(0).config->problem), "bf16 TN 128x64x50");
  EXPECT_THAT(cases.rows.at(1).row.fault, HasSubstr("could have run"));
}

TEST_F(Tables, TheLogsClockAndComputeUnitsChooseTheDevice) {
  const std::string banner = "Device ID 0 : AMD Radeon Graphics gfx950\nwith 270.6 GB memory, max. SCLK ";
  const Case by_clock = bench(banner + "2200 MHz", "beta", "0");
  EXPECT_EQ(by_clock.config->device.name(), "mi350x");
  EXPECT_EQ(by_clock.device_reason, "taken for gfx950 with 2200 MHz");
  EXPECT_EQ(bench(banner + "2200 MHz", "beta", "0", {.device = "gfx950"}).config->device.name(), "mi350x");
  EXPECT_EQ(bench(banner + "2200 MHz", "beta", "0", {.device = "gfx942"}).config->device.name(), "mi300x");
  EXPECT_EQ(bench(banner + "2200 MHz", "beta", "0", {.device = "mi355x"}).config->device.name(), "mi355x");
  EXPECT_EQ(bench(banner + "2000 MHz", "beta", "0").config->device.chip().peak_mhz, 2000);
  EXPECT_EQ(bench("", "gcnArchName,CUs", "gfx942:xnack-,80").config->device.name(), "mi308x");
  EXPECT_THAT(bench("", "gcnArchName", "gfx950").device_reason, HasSubstr("could also be mi350x"));
}

TEST_F(Tables, APartitionIsNotTimedAsTheWholeChip) {
  EXPECT_THAT(bench("AMD Instinct MI300X", "num_cu", "38").row.fault, HasSubstr("had 38 compute units"));
  EXPECT_TRUE(bench("AMD Instinct MI300X", "num_cu", "38", {.device = "mi300x"}).config);
}

TEST_F(Tables, SplitKAndWgmChangeTheKernel) {
  const auto options = [&](const std::string& cells) {
    const Json pinned = kernels::to_json(
        recipe_of(bench("gfx942", "splitK,wgm,kernel", cells).config.value()).choice.pinned());
    return std::pair<int, int>(pinned.at("split_k"), pinned.at("mapping"));
  };
  EXPECT_EQ(options("4,2," + kRowKernel), std::pair(4, 2));
  EXPECT_EQ(options("0,-2," + kRowKernel + "_WGM6_WGMXCC8"), std::pair(1, -2));
  EXPECT_EQ(options("0,0," + kRowKernel + "_WGM6"), std::pair(1, 6));
  EXPECT_EQ(options("4,2,"), std::pair(4, 2));
  EXPECT_THAT(bench("gfx942", "splitK,kernel", "4," + kRowKernel + "_SK3").row.fault, HasSubstr("stream-K"));
}

TEST_F(Tables, BuffersThatRotateWithinACacheAreHot) {
  const auto rotates = [&](const std::string& above, const std::string& mib) {
    return bench("gfx942\n" + above, "rotating_buffer", mib).config->conditions.rotating;
  };
  EXPECT_TRUE(rotates("", "512"));
  EXPECT_FALSE(rotates("", "0"));
  EXPECT_FALSE(rotates("", "8"));
  EXPECT_FALSE(rotates("Rotating buffer 512 MiB. Needed block count: 2 (Capped to max iters: 2)", "512"));
}

TEST_F(Tables, ANameWithOperandsThatNoKernelHasIsSkipped) {
  const auto skipped = [&](const std::string& types) {
    return bench("gfx950", "kernel", "Cijk_Alik_Bljk_" + types + "_BH_MT64x64x128_MI16x16x1").row.skipped;
  };
  for (const char* types : {"F8B8BS", "B8F8HS", "F8NB8NSS", "F8H_HHS", "HF8N_HSS"})
    EXPECT_THAT(skipped(types), HasSubstr("differ in type")) << types;
  EXPECT_THAT(skipped("F8BS_MXAE8B32_MXBE8B32"), HasSubstr("block-scaled"));
  for (const char* types : {"F8BS", "F8B8S", "B_BS", "S_MX"}) EXPECT_EQ(skipped(types), "") << types;
}

TEST_F(Tables, AProfilesGridGivesTheSplitAndItsTimeIsOfOneKernel) {
  const std::string name = "Cijk_Alik_Bljk_BBS_BH_MT64x64x32_MI16x16x1_MIWT2_2_WG32_8_1";
  Cases cases = load_cases(profile(fmt::format("1,{},1024,256,0,5000\n", name), call(64, 4096)));
  const auto times = predict(cases.rows, false);
  EXPECT_EQ(kernels::to_json(recipe_of(cases.rows.at(0).config.value()).choice.pinned()).at("split_k"), 4);
  EXPECT_EQ(times.at(0).value().gpu.launches.size(), 1);
}

TEST_F(Tables, AProfileSkipsTheDispatchOfACallThatCannotBeGenerated) {
  const Cases cases =
      load_cases(profile(fmt::format("1,{0},256,256,0,9000\n2,{0},256,256,0,5000\n", kRowKernel),
                         "hipblaslt-bench --gradient -m 64 -n 64 -k 64\n" + call(64, 64)));
  EXPECT_THAT(cases.rows.at(0).row.skipped, HasSubstr("gradient"));
  EXPECT_TRUE(cases.rows.at(1).config);
}

TEST_F(Tables, ComparisonMeasuresTheErrorPutIntoATable) {
  Cases cases = load_cases(request(
      fmt::format("device,m,n,k,kernel\nmi300x,512,512,64,{0}\nmi300x,512,512,4096,{0}\n", kRowKernel)));
  const auto times = predict(cases.rows, false);
  const Comparison comparison =
      compare(request(fmt::format("device,m,n,k,time_us,kernel\nmi300x,512,512,64,{1},{0}\nmi300x,512,512,"
                                  "4096,{2},{0}\nmi300x,1,1,1,,{0}\nmi300x,x,1,1,1,{0}\n",
                                  kRowKernel, times[0]->gpu.time_us / 1.1, times[1]->gpu.time_us / 0.7)));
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
