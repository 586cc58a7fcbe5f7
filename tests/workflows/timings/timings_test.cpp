#include "support/files.h"
#include "tests/support/expect_error.h"
#include "workflows/input/timings/timing.h"

namespace wavesim::timings {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TimingFile read(const std::string& text) {
  const TempDir folder;
  return read_timings(folder.write("log.txt", text));
}

/// Each row's time, fault or reason to be skipped.
std::vector<std::string> outcomes(const std::string& text) {
  std::vector<std::string> list;
  for (const Timing& row : read(text).rows) {
    const std::string trouble = row.fault + row.skipped;
    list.push_back(trouble.empty() ? fmt::format("{}", row.time_us.value_or(0)) : trouble);
  }
  return list;
}

TEST(TimingTable, SpreadsheetFormsGiveTheCleanResult) {
  for (const std::string text : {
           "device,m,n,k,timer,time_us\nmi300x,8192,64,1000,events,1234.5\n",
           "\xEF\xBB\xBFRuns of May\r\n\r\nDevice;M;N;K;Timer;Time "
           "(us)\r\n;;;;;\r\nMI300X;8.192;64;1.000;Events;1.234,5",
           "device\tm\tn\tk\ttimer\ttime_us\nmi300x\t8,192\t64.0\t1E+3\tevents\t1,234.5\n",
           "device;m;n;k;timer;Time [\u00b5s]\nmi300x;8\u202f192;64;1'000;events;1\u00a0234,5\n",
           "```\n| device | m | n | k | timer | time_us |\n|---|---|---|---|---|---|\n"
           "| | - | - | - | | us |\n| mi300x | 8192 | 64 | 1000 | events | 1234.5 |\n```\n",
       }) {
    const TimingFile file = read(text);
    ASSERT_EQ(file.rows.size(), 1) << text;
    const Timing& row = file.rows[0];
    ASSERT_EQ(row.fault, "") << text;
    EXPECT_EQ(row.device, "mi300x");
    EXPECT_EQ(row.problem->gemm, (kernels::GemmProblem{.m = 8192, .n = 64, .k = 1000})) << text;
    EXPECT_EQ(row.conditions.timer, models::Conditions::Timer::events);
    EXPECT_EQ(row.time_us, 1234.5);
  }
}

TEST(TimingTable, BadRowsKeepTheirPlaceAndSayWhy) {
  const auto rows = read("m,n,k,time_us\n1,2,x,3\n1,2,3,\"1,234\"\n\n1,2,3,4,5\n1,,3,4\n1,2,3,4\n").rows;
  ASSERT_EQ(rows.size(), 5);
  EXPECT_THAT(rows[0].fault, HasSubstr("k is 'x'"));
  EXPECT_THAT(rows[1].fault, HasSubstr("could be 1234 or 1.234"));
  EXPECT_THAT(rows[2].fault, HasSubstr("5 cells"));
  EXPECT_THAT(rows[3].fault, HasSubstr("n is empty"));
  EXPECT_EQ(rows[4].fault, "");
  EXPECT_EQ(rows[4].line, 7);
}

TEST(TimingTable, DropsNoCharacterOfANumber) {
  for (const std::string cell : {"\u22125", "1\uff123", "12 5", "12\u00bd", "1,23,4"}) {
    EXPECT_THAT(outcomes("m;n;k;beta\n1;2;3;" + cell), ElementsAre(HasSubstr("write a number"))) << cell;
  }
}

TEST(TimingTable, DoesNotGuessAtThousands) {
  EXPECT_THAT(outcomes("m\tn\tk\n8.000\t2\t3\n"), ElementsAre(HasSubstr("could be 8 or 8000")));
  EXPECT_THAT(outcomes("m;n;k;time_us\n1;2;3;1.234\n"), ElementsAre(HasSubstr("could be 1.234 or 1234")));
  EXPECT_THAT(outcomes("m;n;k;time_us\n1;2;3;1.234\n1;2;3;2,5\n"), ElementsAre("1234", "2.5"));
  EXPECT_THAT(outcomes("m;n;k;time_us\n1;2;3;1.234\n1;2;3;2.5\n"), ElementsAre("1.234", "2.5"));
}

TEST(TimingTable, KeepsSizesPast32Bits) {
  const auto rows = read("m,n,k,batch,stride_a\n4294967297,1,1,2,8589934593\n1e19,1,1\n").rows;
  EXPECT_EQ(rows.at(0).problem->gemm.m, (std::int64_t{1} << 32) + 1);
  EXPECT_EQ(rows[0].problem->gemm.stride_a, (std::int64_t{1} << 33) + 1);
  EXPECT_THAT(rows.at(1).fault, HasSubstr("write a whole number"));
}

TEST(TimingTable, KnowsTheBatchByItsUsualNames) {
  for (const std::string name : {"batch", "batch_count", "Batch size", "bs", "B"})
    EXPECT_EQ(read("m,n,k," + name + "\n1,2,3,16\n").rows.at(0).problem->gemm.batch, 16) << name;
}

TEST(TimingTable, TotalsAreSkippedAndAnUnknownTypeFails) {
  EXPECT_THAT(outcomes("device,m,n,k,type\nmi300x,1,2,3,bf61\nTotal,1,2,3,\n#N/A,x,2,3\n# run 2\n"),
              ElementsAre(HasSubstr("no type 'bf61'; correct"), "sums up other rows", HasSubstr("m is 'x'")));
}

TEST(TimingTable, JoinedTablesEachKeepTheirColumns) {
  const auto rows = read("m,n,k,time_us\n1,2,3,4.5\nSecond run\nK;N;M;time_us\n3;2;1;4,500\n").rows;
  ASSERT_EQ(rows.size(), 2);
  EXPECT_EQ(rows[1].problem, rows[0].problem);
  EXPECT_EQ(rows[1].time_us, 4.5);
  EXPECT_EQ(rows[1].line, 5);
  EXPECT_INPUT_ERROR(read("m,n,k\n1,2,3\nName,AverageNs\nf,5\n"), "line 3: a rocprof profile follows");
}

TEST(TimingTable, ACommentThatNamesColumnsIsNoHeader) {
  EXPECT_THAT(outcomes("m,n,k,time_us\n1,2,3,4\n# in order of size, m, n, k\n1,2,3,5\n"
                       "# time_us,m,n,k\n6,1,2,3\n"),
              ElementsAre("4", "5", "6"));
}

TEST(TimingTable, WhatIsWrittenReadsBackTheSame) {
  const kernels::GemmProblem gemm = {
      .m = 1, .n = 2, .k = 3, .batch = 4, .trans_b = true, .bias = true, .alpha = 0.5, .stride_a = 0};
  const Timing row = {
      .problem = StatedProblem{gemm, true, true}, .kernel = "f(a, \"b\")", .source = "two\nlines"};
  const Timing back = read(table_text({row})).rows.at(0);
  EXPECT_EQ(back.problem, row.problem);
  EXPECT_EQ(back.kernel, row.kernel);
  EXPECT_EQ(back.source, row.source);
  EXPECT_THAT(table_text({{.kernel = "=1+1"}}), HasSubstr(",'=1+1"));
}

TEST(TimingTable, AppendingLeavesColumnsUnderOtherNamesInForce) {
  const TempDir folder;
  const auto path = folder.write("t.csv", "k,n,m\n1,1,1\nm;n;k;batch_count\n1;2;3;4\n");
  append_to_table(path, {{.problem = StatedProblem{{.m = 5, .n = 6, .k = 7, .batch = 8}}, .time_us = 6.125}});
  const auto rows = read_timings(path).rows;
  EXPECT_EQ(rows.at(1).problem->gemm.batch, 4);
  EXPECT_EQ(rows.at(2).problem->gemm, (kernels::GemmProblem{.m = 5, .n = 6, .k = 7, .batch = 8}));
  EXPECT_EQ(rows[2].time_us, 6.125);
}

TEST(TimingTable, RefusesWhatIsNoTable) {
  EXPECT_INPUT_ERROR(read("a,b\n1,2\n"), "has no header");
  EXPECT_INPUT_ERROR(read("m,n,k\n"), "without rows");
  EXPECT_INPUT_ERROR(read("m,n,k,M\n1,2,3,4\n"), "'m' appears twice");
  EXPECT_INPUT_ERROR(read(std::string("SQLite format 3\0", 16)), "rocpd convert -i");
}

TEST(TimingTable, AppendingKeepsTheUsersRowsColumnsAndSeparator) {
  const TempDir folder;
  const auto path = folder.write("t.csv", "My runs\nm;n;k;time_us;note\n1;2;3;4,5;keep me");
  append_to_table(path, {{.device = "mi100", .config = R"({"a": "b;c"})", .time_us = 6.125}});
  EXPECT_THAT(read_text(path), HasSubstr("keep me\n"));
  const auto rows = read_timings(path).rows;
  ASSERT_EQ(rows.size(), 2);
  EXPECT_EQ(rows[0].time_us, 4.5);
  EXPECT_EQ(rows[1].time_us, 6.125);
  EXPECT_EQ(rows[1].config, R"({"a": "b;c"})");
  EXPECT_INPUT_ERROR(append_to_table(folder.write("notes.txt", "prose"), {}), "nothing was added");
}

TEST(BenchLog, ReadsDeviceTypesClockAndSolutionNameButNotTheWinnerTwice) {
  const std::string run =
      "[0]:transA,transB,batch_count,m,n,k,beta,a_type,d_type,rotating_buffer,avg-freq_0,avg-freq_1,us\n"
      "  T,N,1,10,20,30,1,f16_r,f32_r,512,1400,1300,7.5\n"
      "  --Solution name: Cijk_long\n  --kernel name: Cijk_short\n";
  const auto rows = read("Device ID 0 : AMD Instinct MI325X gfx942\n" + run + "Winner:\n" + run).rows;
  ASSERT_EQ(rows.size(), 1);
  EXPECT_EQ(rows[0].device, "mi325x");
  EXPECT_EQ(rows[0].kernel, "Cijk_long");
  EXPECT_EQ(describe(rows[0].problem->gemm), "f16 TN 10x20x30");
  EXPECT_EQ(rows[0].problem->gemm.out_type, isa::DataType::f32);
  EXPECT_TRUE(rows[0].conditions.rotating);
  EXPECT_EQ(rows[0].conditions.clock_mhz, 1300);
}

TEST(BenchLog, JoinedLogsKeepTheirDevices) {
  const std::string run = "transA,transB,m,n,k,us\nT,N,1,2,3,7.5\n";
  const auto rows =
      read("Device ID 0 : AMD Instinct MI210\n" + run + run + "Device ID 0 : gfx950\n" + run).rows;
  ASSERT_EQ(rows.size(), 3);
  EXPECT_EQ(rows[1].device, "mi210");
  EXPECT_EQ(rows[2].device, "gfx950");
}

TEST(BenchLog, IgnoresWhatAScriptPrintsBetweenRuns) {
  const std::string header = "transA,transB,m,n,k,us\n";
  EXPECT_THAT(outcomes(header + "T,N,1,2,3,7\nsize 4, 5, 6\n2\n" + header + "T,N,4,5,6,8\n"),
              ElementsAre("7", "8"));
  EXPECT_THAT(outcomes(header + "T,N,1\n"), ElementsAre(HasSubstr("n is empty")));
}

TEST(BenchLog, SurvivesASpreadsheet) {
  const auto rows = read(
                        "[0]:transA;transB;m;n;k;us\nT;N;1;2;3;1.234\n--Solution name: Cijk_a;;;;;\n"
                        "[1]:transA;transB;m;n;k;us\nT;N;1;2;3;2,5\n")
                        .rows;
  ASSERT_EQ(rows.size(), 2);
  EXPECT_EQ(rows[0].kernel, "Cijk_a");
  EXPECT_EQ(rows[0].time_us, 1234);
  EXPECT_EQ(rows[1].time_us, 2.5);
  EXPECT_THAT(outcomes("transA,transB,m,n,k,us\nT,N,1,2,3,7,5\n"), ElementsAre(HasSubstr("7 cells")));
}

TEST(BenchLog, KeepsAWinnerThatRepeatsNothingAndSkipsOtherFunctions) {
  EXPECT_THAT(outcomes("Winner:\ntransA,transB,m,n,k,us\nT,N,1,2,3,7\n"
                       "transA,M,N,alpha,rocblas-Gflops,us\nN,1,2,3,4,5\n"),
              ElementsAre("7", "not a plain GEMM"));
}

TEST(BenchLog, CountsComplexGemmsAsSkipped) {
  const auto rows =
      read("function,a_type,transA,transB,M,N,K,alpha,us\ngemm,f32_c,N,T,8,8,8,(1: 0),5\n").rows;
  EXPECT_THAT(rows.at(0).skipped, HasSubstr("f32_c"));
}

/// The one row of a bench log with these columns beyond the usual ones.
Timing bench_row(const std::string& names, const std::string& cells, const std::string& above = "") {
  return read(fmt::format("{}transA,transB,m,n,k,us,{}\nT,N,10,20,32,7,{}\n", above, names, cells))
      .rows.at(0);
}

TEST(BenchLog, TheBatchOfAdaptiveTimingIsNotTheProblems) {
  const Timing row = bench_row("batch_count,batch,samples,hot_iters,cv", "2,17,500,8500,0.01");
  EXPECT_EQ(row.problem->gemm.batch, 2);
  EXPECT_EQ(row.spread, 0.01);
  EXPECT_EQ(bench_row("batch,samples,hot_iters", "17,500,8500").problem->gemm.batch, 1);
}

TEST(BenchLog, ReadsTuningParametersAndWritesThemToATable) {
  const Timing row =
      bench_row("splitK,wgm", "4,16\n  --Solution name: Cijk_a_WG8 (Custom tuning: GSU: 4, WGM: 16)");
  EXPECT_EQ(row.kernel, "Cijk_a_WG8");
  EXPECT_EQ(row.problem->split_k, 4);
  EXPECT_EQ(row.problem->mapping, 16);
  EXPECT_EQ(read(table_text({row})).rows.at(0).problem, row.problem);
  EXPECT_THAT(bench_row("splitK", "2.5").fault, HasSubstr("splitK is 2.5"));
  EXPECT_EQ(read("hipblaslt-bench -m 1 -n 2 -k 3 --splitk 2 --wgm -4\n").rows.at(0).problem->mapping, -4);
}

TEST(BenchLog, ReadsScalesByTheirFormat) {
  const Timing blocks = bench_row("scaleA,scaleB", "3,1001");
  EXPECT_TRUE(blocks.problem->gemm.block_scaled);
  EXPECT_EQ(read(table_text({blocks})).rows.at(0).problem, blocks.problem);
  EXPECT_THAT(bench_row("scaleA,scaleB", "1,2").problem->omitted, ElementsAre("the scales of A and B"));
  EXPECT_THAT(bench_row("scaleA,scaleB", "3,0").skipped, HasSubstr("block scales"));
  EXPECT_THAT(bench_row("scaleA,scaleB", "6,6").skipped, HasSubstr("block scales"));
}

TEST(BenchLog, SkipsOtherWorkAndListsWhatItLeavesOut) {
  EXPECT_THAT(bench_row("a_type,compute_type", "f32_r,f32_bf16_r").skipped,
              HasSubstr("converts f32_r to bf16_r"));
  EXPECT_EQ(bench_row("a_type,compute_type", "bf16_r,f32_bf16_r").skipped, "");
  EXPECT_EQ(bench_row("a_type,compute_type", "f32_r,xf32_r").problem->gemm.type, isa::DataType::xf32);
  EXPECT_EQ(bench_row("a_type,compute_type", "f16_r,xf32_r").problem->gemm.type, isa::DataType::f16);
  EXPECT_THAT(bench_row("use_e", "1").skipped, HasSubstr("second output"));
  EXPECT_THAT(bench_row("gradient", "1").skipped, HasSubstr("gradient"));
  EXPECT_THAT(bench_row("activation_type,amaxD,scaleD,swizzle_a", "gelu,1,0,1").problem->omitted,
              ElementsAre("the activation gelu", "amaxD", "swizzle_a"));
}

TEST(BenchLog, TheResultHasTheLayoutOfD) {
  const Timing row = bench_row("batch_count,ldc,ldd,stride_c,stride_d", "2,10,16,0,320");
  EXPECT_EQ(row.problem->gemm.ldc, 16);
  EXPECT_EQ(row.problem->gemm.stride_c, 320);
  EXPECT_THAT(row.problem->omitted, ElementsAre());
  EXPECT_THAT(bench_row("beta,ldc,ldd", "1,10,16").problem->omitted, ElementsAre(HasSubstr("layout of C")));
}

TEST(BenchLog, TakesConditionsFromItsOwnCommandOnly) {
  const std::string options = " -n 20 -k 32 --initialization zero --flush_batch_count 9\n";
  const Timing row = bench_row("beta", "0", "$ rocblas-bench -m 10" + options);
  EXPECT_TRUE(row.conditions.zero_data);
  EXPECT_EQ(row.rotation.value().copies, 9);
  EXPECT_FALSE(bench_row("beta", "0", "$ rocblas-bench -m 11" + options).conditions.zero_data);
}

TEST(BenchLog, ReadsTheBannerOfTheGpuInUse) {
  const Timing row =
      bench_row("num_cu", "80",
                "there are 2 devices. (Target device ID is 1)\n"
                "Device ID 0 : AMD Instinct MI210 gfx90a\nwith 68.7 GB memory, max. SCLK 1700 MHz\n"
                "Device ID 1 : AMD Radeon Graphics gfx942\nwith 206.1 GB memory, max. SCLK 1420 MHz\n");
  EXPECT_EQ(row.device, "gfx942");
  EXPECT_EQ(row.gpu, (models::GpuFacts{80, 1420, 206.1}));
  EXPECT_EQ(bench_row("beta", "0", "Device ID 0 : AMD Instinct MI250X/MI250\n").device, "gfx90a");
}

TEST(BenchLog, ATargetInAKernelsNameIsNoBanner) {
  const std::string run = "transA,transB,m,n,k,us\nT,N,1,2,3,7\n  --Solution name: Custom_Cijk_a_gfx950\n";
  EXPECT_EQ(read("Device ID 0 : AMD Instinct MI350X gfx950\n" + run + run).rows.at(1).device, "mi350x");
}

TEST(TensileLog, ReadsBiasAndComputeUnits) {
  const auto rows = read(
                        "run,operation,problem-sizes,bias-type,solution,time-us,num-cus\n"
                        "0,C,\"(1,2,3,4)\",Float,Cijk_Bias,5,80\n0,C,\"(1,2,3,4)\",None,Cijk_Bias,5,80\n")
                        .rows;
  EXPECT_TRUE(rows.at(0).problem->gemm.bias);
  EXPECT_FALSE(rows.at(1).problem->gemm.bias);
  EXPECT_EQ(rows[0].gpu.compute_units, 80);
}

TEST(TensileLog, ReadsTheRotationOfEachProblem) {
  const std::string header = "run,operation,problem-sizes,solution,time-us\n",
                    run = "0,C,\"(1,2,3,4)\",a,5\n";
  const std::string notice = "Rotating buffer set to: 536870912. Rotating num: ";
  const auto rows = read(notice + "9\n" + header + run + run + notice + "3\n" + run + header + run).rows;
  EXPECT_EQ(rows.at(1).rotation.value().copies, 10);
  EXPECT_EQ(rows.at(2).rotation.value().copies, 4);
  EXPECT_FALSE(rows.at(3).conditions.rotating);
}

TEST(TensileLog, ReadsRunsAndCountsSkips) {
  const auto rows =
      read(
          "run,problem-progress,solution-progress,operation,problem-sizes,solution,validation,time-us\n"
          "0,0/0,0/2,Contraction,\"(10,20,3,40)\",Cijk_a,PASSED,12.5\n"
          "0,0/0,1/2,Solution Skipped (slow): Cijk_b\n"
          "0,0/0,2/2,Contraction,\"(10,20,3,40)\",Cijk_c,FAILED,-nan\n")
          .rows;
  ASSERT_EQ(rows.size(), 3);
  EXPECT_EQ(rows[0].problem->gemm, (kernels::GemmProblem{.m = 10, .n = 20, .k = 40, .batch = 3}));
  EXPECT_EQ(rows[1].kernel, "Cijk_b");
  EXPECT_NE(rows[1].skipped, "");
  EXPECT_THAT(rows[2].skipped, HasSubstr("FAILED"));
}

TEST(TensileLog, ReadsNumbersAsTablesDo) {
  EXPECT_THAT(outcomes("run;operation;problem-sizes;solution;time-us\n0;C;(1,2,3,4);a;105.168\n"
                       "0;C;(1,2,3,4);b;75,9\nsizes;1;2;3\n0;C;(1,2,3,4);c;about 5\n"),
              ElementsAre("105168", "75.9", HasSubstr("time-us is 'about 5'")));
}

TEST(TensileLog, RefusesRatesPerComputeUnit) {
  EXPECT_INPUT_ERROR(
      read("GFlopsPerCU, SizeI, SizeJ, SizeK, SizeL, TotalFlops, Cijk_a\n0, 1, 1, 1, 1, 2, 5\n"),
      "give no times");
}

TEST(TensileLog, TurnsRatesIntoTimes) {
  const auto rows = read(
                        "GFlops, SizeI, SizeJ, SizeK, SizeL, TotalFlops, Cijk_a, Cijk_b\n"
                        "0, 100, 100, 1, 100, 2000000, 500, -1\n")
                        .rows;
  EXPECT_EQ(rows.at(0).time_us, 4);
  EXPECT_NE(rows.at(1).skipped, "");
}

TEST(Profile, GroupsDispatchesAndCountsEachOnce) {
  const auto rows =
      read(
          "Dispatch_Id,Kernel_Name,Grid_Size,Workgroup_Size,Counter_Name,Start_Timestamp,End_Timestamp\n"
          "1,\"f(a, b) [clone .kd]\",1024,256,X,1000,3000\n"
          "1,\"f(a, b) [clone .kd]\",1024,256,Y,1000,3000\n"
          "2,\"f(a, b) [clone .kd]\",1024,256,X,5000,9000\n"
          "3,g,64,64,X,8.1E+14,8.1E+14\n")
          .rows;
  ASSERT_EQ(rows.size(), 2);
  EXPECT_EQ(rows[0].kernel, "f(a, b)");
  EXPECT_EQ(rows[0].calls, 2);
  EXPECT_EQ(rows[0].time_us, 3);
  EXPECT_EQ(rows[0].workgroups, 4);
  EXPECT_THAT(rows[1].fault, HasSubstr("a spreadsheet rounds them"));
}

TEST(Profile, JoinedRunsFollowEachOther) {
  const std::string run = "Dispatch_Id,Kernel_Name,Counter_Name,DurationNs\n1,f,X,1000\n2,f,X,3000\n";
  const auto rows = read(run + run).rows;
  ASSERT_EQ(rows.at(0).dispatches.size(), 4);
  EXPECT_EQ(rows[0].time_us, 2);
  EXPECT_GT(rows[0].dispatches[2].id, rows[0].dispatches[1].id);
}

TEST(Profile, ALineThatIsCutShortFails) {
  EXPECT_THAT(outcomes("Dispatch_Id,Kernel_Name,DurationNs\n1,\"f(a)\",1000\n2,\"g(a"),
              ElementsAre("1", HasSubstr("no timestamps")));
}

TEST(TunableOp, JoinedAndResavedFilesKeepTheirDevicesAndTimes) {
  const auto rows = read(
                        "Validator,GCN_ARCH_NAME,gfx90a\nGemmTunableOp_Half_TN,tn_1_2_3,Default,0.25\n"
                        "Validator;GCN_ARCH_NAME;gfx942\nGemmTunableOp_Half_NT;NT_1_2_3;Default;0,5\n")
                        .rows;
  ASSERT_EQ(rows.size(), 2);
  EXPECT_EQ(rows[0].device, "gfx90a");
  EXPECT_EQ(rows[1].device, "gfx942");
  EXPECT_EQ(describe(rows[1].problem->gemm), "f16 NT 1x2x3");
  EXPECT_EQ(rows[1].time_us, 500);
}

TEST(TunableOp, ReadsSignatures) {
  const auto rows = read(
                        "Validator,GCN_ARCH_NAME,gfx942:xnack-\n"
                        "GemmStridedBatchedTunableOp_BFloat16_TN,tn_1_2_3_B_4_ld_5_6_7,Default,0.25\n"
                        "ScaledGemmTunableOp_Float8_e4m3fnuz_Float8_e4m3fnuz_Half_TN,tn_1_2_3,Default,1\n")
                        .rows;
  EXPECT_EQ(rows.at(0).device, "gfx942");
  EXPECT_EQ(describe(rows[0].problem->gemm), "bf16 TN 1x2x3, batch 4");
  EXPECT_EQ(rows[0].problem->gemm.ldb, 6);
  EXPECT_EQ(rows[0].time_us, 250);
  EXPECT_EQ(rows.at(1).problem->gemm.type, isa::DataType::fp8);
  EXPECT_EQ(rows[1].problem->gemm.out_type, isa::DataType::f16);
}

TEST(TunableOp, TheVersionTellsHowRowsWereTimed) {
  using enum models::Conditions::Timer;
  const auto under = [](std::string_view pytorch, std::string_view rocm) {
    const models::Conditions conditions =
        read(fmt::format("Validator,PT_VERSION,{}\nValidator,ROCM_VERSION,{}\n"
                         "GemmTunableOp_Half_TN,tn_1_2_3,Default,1\n",
                         pytorch, rocm))
            .rows.at(0)
            .conditions;
    return std::pair(conditions.timer, conditions.rotating);
  };
  EXPECT_EQ(under("2.3.1", "6.0.0"), std::pair(loop, false));
  EXPECT_EQ(under("2.6.0", "6.2.4"), std::pair(loop, true));
  EXPECT_EQ(under("2.6.0", "6.4.1"), std::pair(events, true));
  EXPECT_EQ(under("2.11.0", ""), std::pair(events, true));
  EXPECT_EQ(read("GemmTunableOp_Half_TN,tn_1_2_3,Default,1\n").rows.at(0).conditions.timer, events);
}

TEST(TunableOp, KeepsBiasAndBetaAndSkipsUnknownTypes) {
  const std::string scaled =
      "ScaledGemmTunableOp_Float8_e4m3fn_Float8_e4m3fn_BFloat16_TN,tn_1_2_3_ld_3_3_1_rw_1";
  const auto rows =
      read(scaled + "_bias_BFloat16,Default,1\n" + scaled + "_bias_None,Default,1\n" +
           "GemmAndBiasTunableOp_Half_TN,tn_1_2_3,Default,1\n"
           "GemmTunableOp_Half_TN,tn_1_2_3, BLAS_PARAMS: - { function: matmul, M: 1, beta: 0.5 }\n"
           "ScaledGemmTunableOp_Float4_e2m1fn_x2_Float4_e2m1fn_x2_BFloat16_TN,tn_1_2_3,Default,1\n")
          .rows;
  EXPECT_TRUE(rows.at(0).problem->gemm.bias);
  EXPECT_FALSE(rows.at(1).problem->gemm.bias);
  EXPECT_TRUE(rows.at(2).problem->gemm.bias);
  EXPECT_EQ(rows.at(3).fault, "");
  EXPECT_EQ(rows[3].problem->gemm.beta, 0.5);
  EXPECT_THAT(rows.at(4).skipped, HasSubstr("Float4"));
}

TEST(Profile, TakesItsGpuFromTheAgentsBesideItIfTheyAreAlike) {
  const TempDir folder;
  const auto trace = folder.write("7_kernel_trace.csv", "Kernel_Name,DurationNs\nf,1000\n");
  const std::string agents =
      "Agent_Type,Cu_Count,Max_Engine_Clk_Fcompute,Name,Product_Name\n"
      "CPU,24,0,EPYC,EPYC\nGPU,256,2200,gfx950,AMD Radeon Graphics\n";
  folder.write("7_agent_info.csv", agents);
  EXPECT_EQ(read_timings(trace).rows.at(0).device, "gfx950");
  EXPECT_EQ(read_timings(trace).rows[0].gpu, (models::GpuFacts{256, 2200}));
  folder.write("7_agent_info.csv", agents + "GPU,104,1700,gfx90a,AMD Instinct MI210\n");
  EXPECT_EQ(read_timings(trace).rows.at(0).device, "");
}

TEST(ProblemLog, AloneItListsEachProblemOnce) {
  const std::string call = "hipblaslt-bench -m 1 -n 2 -k 3\n";
  const TimingFile file = read(call + call);
  EXPECT_EQ(file.rows.size(), 1);
  EXPECT_EQ(file.rows[0].calls, 2);
  EXPECT_EQ(read(call + "transA,transB,M,N,K,us\nN,T,1,2,3,5\n").format, TimingFormat::bench_log);
}

TEST(ProblemLog, AMatmulIsAGemm) {
  EXPECT_TRUE(read("hipblaslt-bench --function matmul -m 1 -n 2 -k 3\n").rows.at(0).problem);
}

TEST(ProblemLog, ReadsBothLibrariesCommands) {
  const TempDir folder;
  const auto [problems, calls] = read_problem_log(
      folder.write("log",
                   "starting\nhipblaslt-bench -m 1 -n 2 -k 3 --transA T --transB N --a_type f16_r --beta -1 "
                   "--bias_vector\n"
                   "./rocblas-bench -f gemm -r f64_r --transposeA N --transposeB T -m 4 -n 5 -k 6\n"
                   "./rocblas-bench -f axpy -n 5\n"
                   "./rocblas-bench -f gemmt -r f32_r -n 5 -k 6\n"
                   "./rocblas-bench -f gemm -r f64_r --transposeA N --transposeB T -m 4 -n 5 -k 6\n"));
  ASSERT_EQ(problems.size(), 2);
  EXPECT_THAT(calls, ElementsAre(0, 1, 1));
  EXPECT_EQ(describe(problems[0].gemm), "f16 TN 1x2x3");
  EXPECT_EQ(problems[0].gemm.beta, -1);
  EXPECT_TRUE(problems[0].gemm.bias);
  EXPECT_EQ(describe(problems[1].gemm), "f64 NT 4x5x6");
  EXPECT_INPUT_ERROR(read_problem_log(folder.write("empty", "nothing")), "HIPBLASLT_LOG_MASK");
}

}  // namespace
}  // namespace wavesim::timings
