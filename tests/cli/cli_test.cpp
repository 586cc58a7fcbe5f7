#include <nlohmann/json.hpp>

#include "support/csv.h"
#include "support/json.h"
#include "tests/cli/shell.h"

namespace wavesim::cli {
namespace {

using testing::HasSubstr;
using testing::Not;

const std::string kExample = " examples/gemm_mi300x.json";

class Cli : public testing::Test, public Shell {};

TEST_F(Cli, TheReportFitsOneScreen) {
  const std::string report = run("wavesim simulate" + kExample).out;
  for (const char* part : {"TFLOPS at", "MFMA use", "prologue", "limited by", "by cause", "try "}) {
    EXPECT_THAT(report, HasSubstr(part));
  }
  EXPECT_LE(std::ranges::count(report, '\n'), 32);
}

TEST_F(Cli, JsonHasThePromisedKeysWhateverTheThreads) {
  const Json result = json("wavesim simulate --threads 1" + kExample);
  for (const char* key :
       {"/version", "/device", "/cycles", "/clock_mhz", "/time_us", "/loop/cycles_per_iteration",
        "/loop/mfma_utilization", "/stalls", "/assumptions"}) {
    EXPECT_FALSE(result.at(Json::json_pointer(key)).is_null()) << key;
  }
  EXPECT_EQ(result, json("wavesim simulate --threads 4" + kExample));
  EXPECT_TRUE(json("wavesim simulate examples/loop.s").at("time_us").is_null());
}

TEST_F(Cli, EveryExampleSimulates) {
  for (const auto& entry : std::filesystem::directory_iterator("examples")) {
    if (entry.path().extension() != ".json") continue;
    EXPECT_GT(json("wavesim simulate " + entry.path().string()).at("time_us"), 0) << entry.path();
  }
}

TEST_F(Cli, ASavedScheduleAndAPrintedDeviceGiveTheSameCycles) {
  const Json cycles = json("wavesim simulate" + kExample).at("cycles");
  ASSERT_TRUE(
      run("wavesim schedule -o saved.json" + kExample + " && wavesim devices mi300x > device.json").ok());
  EXPECT_EQ(json("wavesim simulate saved.json --device device.json").at("cycles"), cycles);
}

TEST_F(Cli, ATableGivesARowForEachRow) {
  folder.write("t.csv",
               "device,m,n,k,type,trans,source\nmi300x,64,64,64,f16,NN,=x\nmi300x,64,oops,64,f16,NN,\n");
  const ProcessResult result = run("wavesim simulate t.csv --csv");
  const auto records = parse_csv(result.out, ',');
  const auto time = std::ranges::find(records.at(0).cells, "time_us") - records[0].cells.begin();
  ASSERT_EQ(records.size(), 3);
  EXPECT_NE(records[1].cells.at(time), "");
  EXPECT_EQ(records[2].cells.at(time), "");
  EXPECT_THAT(result.err, HasSubstr("t.csv:3: n is 'oops'"));
  EXPECT_EQ(result.status, 1);
}

TEST_F(Cli, MaxErrorGatesAComparison) {
  folder.write("t.csv", "device,m,n,k,type,trans,time_us\nmi300x,64,64,64,f16,NN,1000\n");
  EXPECT_EQ(run("wavesim compare t.csv --kernel default --max-error 100 --csv").status, 0);
  EXPECT_EQ(run("wavesim compare t.csv --kernel default --max-error 50 --html plot.html").status, 1);
  EXPECT_TRUE(std::filesystem::exists(folder.path() / "plot.html"));
  EXPECT_LT(json("wavesim compare t.csv --kernel default").at("rows")[0].at("error_percent"), -90);
}

TEST_F(Cli, MacrosAndFoldersReachHipSourceAndFollowALaunchsFlags) {
  std::filesystem::create_directory(folder.path() / "include");
  folder.write("include/kernel.h", "extern \"C\" __global__ void NAME() {}");
  folder.write("k.hip", "#include <kernel.h>");
  folder.write("c.json",
               R"({"device": "mi300x", "launch": {"file": "k.hip", "grid": 1, "flags": ["-DNAME=a"]}})");
  EXPECT_EQ(run("wavesim simulate -DNAME=b -I include k.hip --list").out, "b\n");
  EXPECT_EQ(run("wavesim simulate c.json -Iinclude -D NAME=b --list").out, "b\n");
  EXPECT_THAT(run("wavesim simulate examples/loop.s -DN").err, HasSubstr("no effect"));
}

TEST_F(Cli, BadInputExitsWithTwoAndPrintsNoResult) {
  folder.write("empty.json", "");
  for (const auto& [line, cause] : std::vector<std::pair<std::string, std::string>>{
           {"simulat x", "did you mean 'simulate'?"},
           {"simulate missing.json", "does not exist"},
           {"simulate empty.json", "empty.json"},
           {"simulate empty.json --perfetto ./empty.json", "is an input"},
           {"simulate --device mi300z" + kExample, "mi300z"},
           {"simulate --set kernel.lds_buffers=2" + kExample, "LDS"},
           {"simulate --perfetto no/such/folder/x" + kExample, "create that folder"},
           {"simulate examples/loop.s --workgroup-size 64x64", "1024"},
           {"simulate examples/loop.s --iterations 0", "--iterations"},
           {"simulate examples", "examples"},
           {"simulate" + kExample + " > /dev/full", "free space"},
           {"devices mi300x > /dev/full", "free space"},
           {"--help > /dev/full", "free space"},
           {"simulate --exatc" + kExample, "did you mean '--exact'?"},
           {"--json simulate" + kExample, "before the command"},
           {"simulate extra.json" + kExample, "one input too many"},
           {"simulate", "wavesim simulate --help"},
           {"simulate --json --csv" + kExample, "--csv"},
           {"simulate --clock-mhz nan" + kExample, "from 50 to 10000"},
           {"simulate --threads 1.5" + kExample, "whole number"},
           {"schedule -o ''" + kExample, "is empty"},
           {"simulate --device empty.json --html empty.json" + kExample, "is an input"},
           {"simulate --html run --perfetto ./run" + kExample, "two outputs"},
           {"calibrate empty.json -o no/such/folder/x.json", "create that folder"},
           {"measure --clock-mhz 1000" + kExample, "has no option --clock-mhz"},
           {"devices --set clock.peak_mhz=1000", "name it"},
           {"devices mi300x --set problem.m=1", "is a key of a config"},
       }) {
    const ProcessResult result = run("wavesim " + line);
    EXPECT_EQ(result.status, 2) << line;
    EXPECT_THAT(result.err, testing::AllOf(testing::StartsWith("wavesim: "), HasSubstr(cause))) << line;
    EXPECT_EQ(result.out, "") << line;
  }
}

TEST_F(Cli, AnOptionWithoutEffectGetsAWarning) {
  const ProcessResult result = run("wavesim schedule examples/memset.json --loop 2");
  EXPECT_TRUE(result.ok());
  EXPECT_THAT(result.err, HasSubstr("warning: --loop has no effect"));
  EXPECT_EQ(run("wavesim schedule examples/memset.json").err, "");
  for (const std::string command : {"simulate", "view -o page.html"}) {
    EXPECT_THAT(run("wavesim " + command + " examples/loop.s --exact").err,
                HasSubstr("--exact has no effect"));
    EXPECT_EQ(run("wavesim " + command + " examples/launch_saxpy.json --exact").err, "");
  }
}

TEST_F(Cli, ALeadingZeroIsNotOctal) {
  EXPECT_EQ(json("wavesim simulate examples/loop.s --iterations 010"),
            json("wavesim simulate examples/loop.s --iterations 10"));
}

TEST_F(Cli, CheckTakesAThreadTrace) {
  folder.write("early.s", "ds_read_b32 v1, v0\nv_add_u32 v2, v1, v1\ns_endpgm\n");
  const ProcessResult result =
      run("wavesim simulate early.s --att trace > /dev/null && wavesim check trace --json");
  EXPECT_EQ(result.status, 1);
  EXPECT_EQ(parse_json(result.out).at("findings").at(0).at("kind"), "wait");
}

TEST_F(Cli, AFitToSimulatedTimesClaimsNoAccuracy) {
  std::string table = "device,m,n,k,type,trans\n";
  for (int k = 64; k <= 1536; k += 64) table += "mi300x,64,64," + std::to_string(k) + ",f16,NN\n";
  folder.write("t.csv", table);
  ASSERT_TRUE(run("wavesim simulate t.csv --csv --set dispatch.gap_us=4 > slow.csv && "
                  "wavesim calibrate slow.csv --kernel default --parameters dispatch.gap_us -o fit.json")
                  .ok());
  const Json result = json("wavesim simulate --device fit.json" + kExample);
  EXPECT_NEAR(result.at("launch_us").get<double>(), 4, 0.2);
  EXPECT_THAT(result.at("accuracy").get<std::string>(), HasSubstr("unknown"));
}

TEST_F(Cli, OnlyCodeNeedsLlvm) {
  EXPECT_TRUE(run("WAVESIM_LLVM=. wavesim simulate" + kExample).ok());
  EXPECT_EQ(run("WAVESIM_LLVM=. wavesim emit --compile -o out" + kExample).status, 3);
}

TEST_F(Cli, AFailedWriteKeepsTheOldFile) {
  folder.write("run.json", "old");
  EXPECT_EQ(run("ulimit -f 1; wavesim simulate --perfetto run.json" + kExample).status, 2);
  EXPECT_EQ(read_file(folder.path() / "run.json"), "old");
  EXPECT_THAT(run("ls -A").out, Not(HasSubstr(".wavesim")));
}

TEST_F(Cli, AnInterruptLeavesNoTemporaryFiles) {
  std::filesystem::create_directory(folder.path() / "tmp");
  folder.write("slow.s", ".rept 30000\n.rept 30000\n.set x, 1\n.endr\n.endr\n");
  const ProcessResult result =
      run("TMPDIR=tmp wavesim simulate slow.s & while [ -z \"$(ls -A tmp)\" ] && kill -0 $!; do sleep 0.01; "
          "done; kill -TERM $!; wait $!; echo $?; ls -A tmp");
  EXPECT_EQ(result.out, "143\n");
}

TEST_F(Cli, EveryCommandHasAnExampleInItsHelp) {
  for (const std::string command : {"simulate", "check", "schedule", "tune", "emit", "measure", "compare",
                                    "calibrate", "view", "devices"}) {
    EXPECT_THAT(run("wavesim " + command + " --help").out, HasSubstr("Example:\n  wavesim " + command));
  }
  EXPECT_THAT(run("wavesim --version").out, testing::StartsWith("wavesim 0."));
}

}  // namespace
}  // namespace wavesim::cli
