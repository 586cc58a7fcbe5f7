// What each command prints as text, JSON and CSV, and that the three agree.

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "support/csv.h"
#include "tests/cli/shell.h"

namespace wavesim::cli {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;

const char* const kSmallGemm = R"({"device": "mi300x", "problem": {"m": 64, "n": 64, "k": 256, "type": "f16"},
  "kernel": {"tile": [32, 32, 32]}, "schedule": {"policy": "sia1"}})";

/// The cell of a record under a heading. Record 0 holds the headings.
std::string cell(const std::vector<CsvRecord>& records, std::size_t record, const std::string& heading) {
  const std::vector<std::string>& headings = records.at(0).cells;
  return records.at(record).cells.at(std::ranges::find(headings, heading) - headings.begin());
}

class Printing : public testing::Test, public Shell {
 protected:
  Printing() { folder.write("small.json", kSmallGemm); }

  std::vector<CsvRecord> csv(const std::string& line) const {
    return parse_csv(run(line + " --csv").out, ',');
  }
};

TEST_F(Printing, ASweep) {
  const std::string line = "wavesim simulate small.json --sweep kernel.tile=32x32x32,512x512x512";
  const ProcessResult text = run(line);
  EXPECT_EQ(text.status, 1);
  EXPECT_THAT(text.out, ContainsRegex("kernel.tile +time_us .*\n32x32x32 .*%\n512x512x512\n"));
  EXPECT_THAT(text.err, HasSubstr("with 512x512x512: "));
  const Json points = parse_json(run(line + " --json").out).at("points");
  EXPECT_EQ(points.at(0).at("time_us"), json("wavesim simulate small.json").at("time_us"));
  EXPECT_TRUE(points.at(1).at("cycles").is_null());
  const auto records = csv(line);
  EXPECT_NEAR(std::stod(cell(records, 1, "time_us")), points[0]["time_us"].get<double>(), 1e-4);
  EXPECT_EQ(cell(records, 2, "cycles"), "");
}

TEST_F(Printing, ASweepKeepsItsWarnings) {
  EXPECT_THAT(run("wavesim simulate small.json --csv --set schedule.global_reads_per_mfma=1").err,
              HasSubstr("warning: "));
}

TEST_F(Printing, NoFigureMisleadsAtItsExtreme) {
  EXPECT_THAT(run("wavesim simulate small.json --set problem.alpha=0").out,
              AllOf(testing::Not(HasSubstr("TFLOPS")), HasSubstr("4 workgroups in under 0.01 rounds")));
}

TEST_F(Printing, AClockIsThePeakOnlyIfEveryLaunchHasIt) {
  folder.write("decode.json", R"({"device": "mi300x", "problem": {"op": "attention", "heads": 32,
    "kv_heads": 8, "seq_q": 1, "seq_kv": 32768, "head_dim": 128}, "kernel": {"backends": ["math"]}})");
  const std::string line = "wavesim simulate decode.json --set power.limit_watts=600";
  ASSERT_LT(json(line).at("clock_mhz"), 2100);
  EXPECT_THAT(run(line).out, HasSubstr("(power limit)"));
}

TEST_F(Printing, EachLaunchHasALineAndEachBufferOfTheLongest) {
  folder.write("k.hip", R"(
    extern "C" __global__ void fill(float* x) { x[threadIdx.x] = 1; }
    extern "C" __global__ void copy(const float* x, float* y) {
      y[blockIdx.x * 250 + threadIdx.x] = x[blockIdx.x * 256 + threadIdx.x];
    })");
  folder.write("list.json",
               R"({"device": "mi300x", "conditions": {"cache": "rotating", "clock_mhz": 1500}, "launch": [
    {"file": "k.hip", "kernel": "fill", "grid": 1, "workgroup": 64, "buffers": {"z": 256}, "args": ["z"]},
    {"file": "k.hip", "kernel": "copy", "grid": 1000, "workgroup": 250, "buffers": {"x": 1024000, "y": 1000000},
     "args": ["x", "y"]}]})");
  const Json launches = json("wavesim simulate list.json --exact").at("launches");
  const std::string report = run("wavesim simulate list.json --exact").out;
  for (int index = 0; index < 2; ++index) {
    const Json& launch = launches.at(index);
    EXPECT_THAT(report, ContainsRegex(fmt::format(
                            "\n +{} +{} +{:.2f} +1500 +{}\n", index, index == 0 ? "fill" : "copy",
                            launch.at("time_us").get<double>(), launch.at("bound").get<std::string>())));
  }
  EXPECT_THAT(report,
              AllOf(HasSubstr("is on launch 1, the longest"), ContainsRegex("\nsimulated +the whole launch"),
                    ContainsRegex("\n  x +1.02 MB +0% +0% +0% +1.02 MB\n  y +1.00 MB "),
                    testing::Not(HasSubstr("\n  z "))));
}

TEST_F(Printing, TheReportSaysHowMuchOfALaunchRan) {
  const std::string line = "wavesim simulate small.json --set problem.m=2048 --set problem.n=2048";
  const Json ran = json(line).at("launches").at(0).at("simulated");
  ASSERT_EQ(ran.at("whole"), false);
  EXPECT_THAT(
      run(line).out,
      AllOf(ContainsRegex(fmt::format("\nsimulated +a sample of {} workgroups? on {} CU",
                                      ran.at("workgroups").get<int>(), ran.at("compute_units").get<int>())),
            testing::Not(HasSubstr("Launches"))));
}

TEST_F(Printing, ATable) {
  folder.write("t.csv", "device,m,n,k,type,trans\nmi300x,64,64,64,f16,NT\nmi300x,64,oops,64,f16,NN\n");
  EXPECT_THAT(run("wavesim simulate t.csv").out, ContainsRegex("bound by\n +2 +f16 NT 64x64x64 +[0-9.]+ "));
  const Json rows = parse_json(run("wavesim simulate t.csv --json").out).at("rows");
  EXPECT_GT(rows.at(0).at("time_us"), 0);
  EXPECT_THAT(rows.at(1).at("error").get<std::string>(), HasSubstr("oops"));
}

TEST_F(Printing, TheInstructionsOfALoop) {
  folder.write("k.s",
               "v_lshlrev_b32 v1, 7, v0\nagain:\nds_read_b32 v2, v1\ns_waitcnt lgkmcnt(0)\n"
               "s_sub_u32 s0, s0, 1\ns_cbranch_scc0 again\ns_endpgm\n");
  EXPECT_THAT(run("wavesim simulate k.s --instructions").out,
              AllOf(HasSubstr("Stalled cycles per iteration"), ContainsRegex("line 3 .*lanes 0,1,.* collide"),
                    ContainsRegex("line 4 .*waits for line 3")));
}

TEST_F(Printing, OnlyAFewOfManyLoopsAreListed) {
  std::string code;
  for (int loop = 1; loop <= 9; ++loop) {
    const char* work = loop == 7 ? "v_mfma_f32_16x16x4_f32 a[0:3], v2, v3, a[0:3]" : "s_nop 0";
    code +=
        fmt::format("s_mov_b32 s0, 8\nl{0}:\n{1}\ns_sub_u32 s0, s0, 1\ns_cbranch_scc0 l{0}\n", loop, work);
  }
  folder.write("k.s", code + "s_endpgm\n");
  EXPECT_THAT(run("wavesim simulate k.s").out, HasSubstr("5 at line 23, 7 at line 33 (main);"));
}

TEST_F(Printing, AConfigsSchedule) {
  const std::string line =
      "wavesim schedule small.json --set schedule.policy=search --set schedule.evaluations=20";
  EXPECT_THAT(run(line).out, AllOf(ContainsRegex("schedule +search"), ContainsRegex("slot +after +idle"),
                                   HasSubstr("orders were tried"), HasSubstr("idle cycles, by cause")));
  const Json result = json(line);
  EXPECT_FALSE(result.at("slots").empty());
  EXPECT_FALSE(result.at("config").at("schedule").at("order").empty());
  EXPECT_LE(result.at("loop").at("time_us"), result.at("search").at("rivals").at(0).at("time_us"));
}

TEST_F(Printing, ReorderedAssembly) {
  EXPECT_THAT(run("wavesim schedule examples/slow_loop.s").out,
              AllOf(ContainsRegex("before +after"), ContainsRegex("result +[0-9.]+% fewer cycles")));
  const Json result = json("wavesim schedule examples/slow_loop.s");
  EXPECT_EQ(result.at("improved"), true);
  EXPECT_LT(result.at("after").at("cycles_per_iteration"), result.at("before").at("cycles_per_iteration"));
}

TEST_F(Printing, Findings) {
  folder.write("early.s", "ds_read_b32 v1, v0\nv_add_u32 v2, v1, v1\ns_endpgm\n");
  EXPECT_THAT(run("wavesim check early.s").out, AllOf(HasSubstr(": 1 finding\n"), ContainsRegex("\nwait "),
                                                      ContainsRegex("line 2: +v_add_u32")));
  const Json finding = parse_json(run("wavesim check early.s --json").out).at("findings").at(0);
  EXPECT_THAT(finding.at("lines").get<std::vector<int>>(), testing::UnorderedElementsAre(1, 2));
}

TEST_F(Printing, TheNumbersOfAKernelBesideAnother) {
  const std::string line = "wavesim check small.json --against small.json";
  EXPECT_THAT(run(line).out, AllOf(HasSubstr("no findings"), HasSubstr("4,096 of 4,096 outputs"),
                                   HasSubstr("are as before"), HasSubstr("(+0.0%)")));
  const Json result = json(line);
  EXPECT_EQ(result.at("numerics").at("wrong"), 0);
  EXPECT_EQ(result.at("against").at("same"), true);
}

TEST_F(Printing, ARanking) {
  const std::string tune = "wavesim tune --set schedule.evaluations=1 ";
  folder.write("tiny.json", R"({"device": "mi100", "problem": {"m": 16, "n": 16, "k": 16, "type": "f32"}})");
  folder.write("t.csv", "device,m,n,k,type,trans,time_us\nmi100,16,16,16,f32,NN,900\nmi100,x,1,1,f32,NN,\n");
  EXPECT_THAT(
      run(tune + "tiny.json --baseline t.csv --top 2 -o new/best.json").out,
      AllOf(HasSubstr("f32 NN 16x16x16 on mi100"), ContainsRegex("\n +1 +[0-9.]+ \\+- "),
            ContainsRegex("measured 900.0 us.*: faster"), HasSubstr("new/best.json new/best-2.json")));

  const ProcessResult table = run(tune + "t.csv --json -o tuned");
  EXPECT_EQ(table.status, 1);
  EXPECT_THAT(table.err, HasSubstr("t.csv:3: "));
  const Json rows = parse_json(table.out).at("rows");
  const Json& time_us = rows.at(0).at("ranking").at(0).at("time_us");
  EXPECT_EQ(rows[0].at("saved"), Json({"tuned/best-line2.json"}));
  EXPECT_EQ(json("wavesim simulate tuned/best-line2.json").at("time_us"), time_us);
  EXPECT_TRUE(rows.at(1).contains("error"));

  const auto records = csv(tune + "t.csv");
  EXPECT_NEAR(std::stod(cell(records, 1, "time_us")), time_us.get<double>(), 1e-4);
  EXPECT_THAT(cell(records, 2, "note"), HasSubstr("'x'"));
}

TEST_F(Printing, Measurements) {
  const std::string source = std::filesystem::absolute("tests/cli/idle_gpu.c");
  ASSERT_TRUE(run("cc -shared -fPIC -o libamdhip64.so '" + source + "'").ok());
  folder.write("launch.json", R"({"device": "mi300x", "problem": {"op": "probe", "kind": "launch"}})");
  folder.write("fill.json", R"({"device": "mi300x", "problem": {"op": "memset", "bytes": 64, "value": 7}})");
  const std::string line =
      "LD_LIBRARY_PATH=. wavesim measure launch.json fill.json --iterations 10 --warmup-ms 0";
  const ProcessResult text = run(line);
  EXPECT_EQ(text.status, 1) << text.err;
  EXPECT_THAT(text.out, AllOf(ContainsRegex(" 25.0 +0.0%"), ContainsRegex("memset .*the output is wrong"),
                              HasSubstr("1 of 2 rows added to timings.csv")));
  const Json rows = parse_json(run(line + " --json").out).at("rows");
  EXPECT_EQ(rows.at(0).at("time_us"), 25);
  EXPECT_TRUE(rows.at(1).at("time_us").is_null());
  EXPECT_EQ(run(line + " --gpu 1").status, 3);
  EXPECT_THAT(run(line + " --init zeros").err, HasSubstr("did you mean 'zero'?"));
}

TEST_F(Printing, ATableBesideItsSimulation) {
  folder.write("t.csv",
               "device,m,n,k,type,trans,time_us\nmi300x,64,64,64,f16,NN,1000\nmi300x,1,1,1,f16,NN,\n");
  const std::string line = "wavesim compare t.csv --kernel small.json";
  const ProcessResult text = run(line);
  EXPECT_THAT(text.out, AllOf(ContainsRegex("64x64x64 +1,000 +[0-9.]+ +-99"), ContainsRegex("1x1x1 +skipped"),
                              HasSubstr("1 compared, 1 skipped, 0 failed")));
  EXPECT_THAT(text.err, HasSubstr("skipped 1 row: has no measured time"));
  EXPECT_NEAR(std::stod(cell(csv(line), 1, "error_percent")), json(line).at("bias_percent").get<double>(),
              0.01);
}

TEST_F(Printing, EveryCommandNamesTheDeviceThatItTookForATarget) {
  folder.write("t.csv", "gcnArchName,CUs,m,n,k,type,trans,time_us\ngfx942,80,64,64,64,f16,NN,9\n");
  for (const std::string command :
       {"compare --kernel default", "simulate", "tune --set schedule.evaluations=1",
        "calibrate --kernel default --parameters dispatch.gap_us -o fit.json"}) {
    const std::string line = "wavesim " + command + " t.csv";
    EXPECT_THAT(run(line).out, HasSubstr("mi308x, taken for gfx942 with 80 compute units")) << command;
    const Json result = json(line);
    EXPECT_EQ(result.at("device"), "mi308x") << command;
    EXPECT_EQ(result.at("devices").at(0).at("rows"), 1) << command;
  }
  EXPECT_EQ(cell(csv("wavesim simulate t.csv --device mi325x"), 1, "device"), "mi325x");
}

TEST_F(Printing, ATraceBesideItsSimulation) {
  folder.write("k.s", "again:\nv_add_f32 v1, v1, v1\ns_sub_u32 s0, s0, 1\ns_cbranch_scc0 again\ns_endpgm\n");
  ASSERT_TRUE(run("wavesim simulate k.s --att trace").ok());
  const std::string line = "wavesim compare trace --max-error 1";
  EXPECT_THAT(run(line + " --html plot.html").out, AllOf(ContainsRegex("trace +4 waves"), HasSubstr("+0.0%"),
                                                         HasSubstr("Largest differences in loop 1")));
  EXPECT_TRUE(std::filesystem::exists(folder.path() / "plot.html"));
  const Json loop = json(line).at("loops").at(0);
  EXPECT_EQ(loop.at("error_percent"), 0);
  EXPECT_EQ(loop.at("instructions").size(), 3);
  const auto records = csv(line);
  EXPECT_EQ(cell(records, 1, "loop"), "1");
  EXPECT_EQ(cell(records, 1, "simulated_cycles"), cell(records, 1, "measured_cycles"));
}

TEST_F(Printing, AFileOfATracePointsToItsFolder) {
  ASSERT_TRUE(run("wavesim simulate examples/loop.s --att trace").ok());
  EXPECT_THAT(run("wavesim simulate trace/code.json").err, HasSubstr("name its folder"));
}

TEST_F(Printing, AFitThatHarmsTheHeldOutRowsGetsAWarning) {
  // Every fourth problem, in order of time, is held out. Only those simulate slower than they measured.
  std::string table = "device,m,n,k,type,trans,time_us\n";
  for (int row = 0; row < 24; ++row)
    table +=
        fmt::format("mi300x,{},{},64,f16,NN,{}\n", row % 4 == 2 ? 1 << 20 : 32, 32 + row, 6 + row / 100.0);
  folder.write("t.csv", table);
  EXPECT_THAT(run("wavesim calibrate t.csv --kernel default --parameters dispatch.gap_us -o fit.json").err,
              HasSubstr("the fit is worse"));
}

TEST_F(Printing, AFit) {
  std::string table = "device,m,n,k,type,trans\n";
  for (int k = 32; k <= 768; k += 32) table += fmt::format("mi300x,32,32,{},f16,NN\n", k);
  folder.write("t.csv", table);
  ASSERT_TRUE(
      run("wavesim simulate t.csv --kernel small.json --csv --set dispatch.gap_us=4 > slow.csv").ok());
  const std::string line =
      "wavesim calibrate slow.csv --kernel small.json --parameters dispatch.gap_us -o fit.json";
  EXPECT_THAT(run(line).out, AllOf(ContainsRegex("dispatch.gap_us +[0-9.]+ +[34]\\.[0-9]+ +us"),
                                   ContainsRegex("held out +mean error"), HasSubstr("written to fit.json")));
  const Json result = json(line);
  EXPECT_NEAR(result.at("parameters").at(0).at("after").get<double>(), 4, 0.2);
  const Json& errors = result.at("rows").at("held_out");
  EXPECT_LT(errors.at("error_after_percent"), errors.at("error_before_percent"));
}

TEST_F(Printing, APage) {
  const Json result = json("wavesim view small.json examples/loop.s -o page.html");
  EXPECT_EQ(result.at("page"), "page.html");
  EXPECT_EQ(result.at("runs").at(1).at("input"), "examples/loop.s");
  EXPECT_EQ(result.at("runs").at(0).at("loop").at("cycles_per_iteration"),
            json("wavesim simulate small.json").at("loop").at("cycles_per_iteration"));
}

TEST_F(Printing, Devices) {
  EXPECT_THAT(run("wavesim devices").out, ContainsRegex("\nmi300x +gfx942 +304 +2100 "));
  EXPECT_THAT(json("wavesim devices").at("devices").dump(),
              HasSubstr(R"({"name":"mi300x","target":"gfx942","compute_units":304})"));
}

}  // namespace
}  // namespace wavesim::cli
