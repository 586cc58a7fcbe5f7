#include <cstring>
#include <nlohmann/json.hpp>

#include "isa/loader/hip_source.h"
#include "support/files.h"
#include "tests/support/expect_error.h"
#include "workflows/check.h"
#include "workflows/input/table/table.h"
#include "workflows/simulate.h"
#include "workflows/view.h"

namespace wavesim::workflows {
namespace {

constexpr std::string_view kListedKernels = R"(
#define ITEM __builtin_amdgcn_workitem_id_x()
extern "C" __attribute__((global)) void fill(float* x) { x[ITEM] = 1; }
extern "C" __attribute__((global)) void copy(const float* x, float* y) { y[ITEM] = x[ITEM]; }
extern "C" __attribute__((global)) void spin(const float* x, float* y) { while (true) asm volatile("s_sleep 1"); }
)";

class LaunchList : public testing::Test {
 protected:
  static void SetUpTestSuite() {
    folder.write("k.hsaco", isa::compile_hip(folder.write("k.hip", kListedKernels), isa::Target::gfx942));
  }

  static Json document() {
    return parse_json(R"({"device": "mi300x", "launch": [
      {"file": "k.hsaco", "kernel": "fill", "grid": 1, "workgroup": 64,
       "buffers": {"x": {"bytes": 512, "data": 0.5}}, "args": ["x"]},
      {"file": "k.hsaco", "kernel": "copy", "grid": 1, "workgroup": 64, "buffers": {"y": 512}, "args": ["x", "y"]},
      {"file": "./k.hsaco", "kernel": "copy", "grid": 1, "workgroup": 128, "args": ["y", "x"]}]})");
  }

  static Config config(const std::vector<std::string>& settings = {}, const Json& json = document()) {
    return read_config(json, {.settings = settings}, folder.path() / "list.json");
  }

  static Input load(const std::vector<std::string>& settings = {}) { return load_input(config(settings)); }

  static inline const TempDir folder;
};

TEST_F(LaunchList, LaunchesShareBuffersByNameAndKernelsByFile) {
  const Input input = load();
  const isa::Job& job = input.job;
  ASSERT_EQ(job.launches.size(), 3);
  ASSERT_EQ(job.buffers.size(), 2);
  EXPECT_TRUE(job.buffers[0].holds_data());
  EXPECT_FALSE(job.buffers[1].holds_data());
  EXPECT_EQ(job.launches[0].program->name, "fill");
  EXPECT_EQ(job.launches[1].program, job.launches[2].program);
  EXPECT_EQ(job.launches[1].waves(), 1);
  EXPECT_EQ(job.launches[2].waves(), 2);
  std::array<std::uint64_t, 2> pointers{};
  std::memcpy(pointers.data(), job.launches[2].arguments.data(), sizeof(pointers));
  EXPECT_THAT(pointers, testing::ElementsAre(job.buffers[1].address, job.buffers[0].address));
  EXPECT_EQ(title_of(input), "fill and 2 more launches");
}

TEST_F(LaunchList, ABufferMayBeRestatedButNotChanged) {
  const auto restated = [](const std::string& entry) { return load({"launch.2.buffers.x=" + entry}); };
  for (const char* entry : {"512", R"({"bytes": 512, "data": 0.5, "type": "float", "role": "input"})"}) {
    const Input input = restated(entry);
    EXPECT_EQ(input.job.buffers.size(), 2);
    EXPECT_TRUE(input.job.buffers[0].holds_data());
  }
  EXPECT_INPUT_ERROR(restated("256"),
                     "launch[2].buffers.x: its `bytes` differs from that of launch[0].buffers.x");
  EXPECT_INPUT_ERROR(restated(R"({"bytes": 512, "type": "i32"})"), "its `type` differs");
  EXPECT_INPUT_ERROR(restated(R"({"bytes": 512, "role": "output"})"), "its `role` differs");
  EXPECT_INPUT_ERROR(restated(R"({"bytes": 512, "uncached": true})"), "its `uncached` differs");
  EXPECT_INPUT_ERROR(restated(R"({"bytes": 512, "data": 0.25})"), "its `data` differs");
}

TEST_F(LaunchList, ErrorsNameTheLaunch) {
  EXPECT_INPUT_ERROR(load({"launch.2.grid=0"}), "launch[2].grid: expected");
  EXPECT_INPUT_ERROR(load({"launch.2.grid=null"}), "launch[2]: 'grid' is missing");
  EXPECT_INPUT_ERROR(load({"launch.1.workgroup=64x64"}), "launch[1].workgroup: is more than 1024");
  EXPECT_INPUT_ERROR(load({"launch.1.args=[x,z]"}), "launch[1].args[1]: \"z\" is unknown");
  EXPECT_INPUT_ERROR(load({"launch.1.args=[x]"}), "launch[1]: no value for");
  EXPECT_INPUT_ERROR(load({"launch.1.flags=[-o]"}), "launch[1].flags: ");
  EXPECT_INPUT_ERROR(load({"launch.2.kernel=none", "launch.1.file=none.s"}), "launch[1]: ");
  EXPECT_INPUT_ERROR(load({"launch.0.buffers.x.type=i8"}), "launch[0].buffers.x.data: the value is 0.5");
  EXPECT_INPUT_ERROR(load({"launch.1=7"}), "launch[1]: expected an object");
}

TEST_F(LaunchList, TheNumbersOfLaunchesAndBuffersAreLimited) {
  Json json = document();
  const Json first = json["launch"][0];
  json["launch"] = Json::array();
  EXPECT_INPUT_ERROR(config({}, json), "launch: is an empty list");
  json["launch"] = std::vector<Json>(1000, first);
  EXPECT_EQ(load_input(config({}, json)).job.launches.size(), 1000);
  for (int i = 0; i < 60; ++i) json["launch"][i]["buffers"][std::to_string(i)] = 4;
  EXPECT_INPUT_ERROR(config({}, json), "launch[59].buffers: has more than 60 buffers");
  json["launch"].push_back(first);
  EXPECT_INPUT_ERROR(config({}, json), "launch: has 1001 launches; give at most 1000");
}

TEST_F(LaunchList, ASettingNamesALaunchByItsIndex) {
  const Config changed = config({"launch.1.grid=4", "launch[2].grid=2x3"});
  EXPECT_EQ(changed.launches[0].grid, (isa::Dim3{1, 1, 1}));
  EXPECT_EQ(changed.launches[1].grid, (isa::Dim3{4, 1, 1}));
  EXPECT_EQ(changed.launches[2].grid, (isa::Dim3{2, 3, 1}));
  for (const char* setting : {"launch.grid=4", "launch.3.grid=4", "launch.-1.grid=4"})
    EXPECT_INPUT_ERROR(config({setting}), "`launch` is a list of 3; name one by its index");
}

TEST_F(LaunchList, SurvivesWritingAndReading) {
  const Json written = parse_json(config_text(config()));
  EXPECT_EQ(written["launch"].size(), 3);
  EXPECT_EQ(to_json(config({}, written)), written);
}

TEST_F(LaunchList, ARemarkIsMadeOnceForEachKernel) {
  EXPECT_THAT(load({"launch.1.workgroup=null", "launch.2.workgroup=null"}).assumptions,
              testing::ElementsAre(testing::StartsWith("copy: A workgroup has")));
}

TEST_F(LaunchList, IsSimulatedCheckedAndViewed) {
  const Simulation simulation = simulate(load(), {.spans = true});
  EXPECT_EQ(simulation.gpu()->launches.size(), 3);
  EXPECT_EQ(view(simulation, "list.json").size(), 1);
  EXPECT_THAT(check(load()).verdict.findings, testing::IsEmpty());
  const Check overrun = check(load({"launch.2.workgroup=256"}));
  ASSERT_FALSE(overrun.verdict.findings.empty());
  EXPECT_EQ(overrun.verdict.findings.front().launch, 2);
}

TEST_F(LaunchList, AnEndlessLoopIsAFindingOfItsLaunch) {
  const sim::Verdict verdict = check(load({"launch.1.kernel=spin"})).verdict;
  ASSERT_EQ(verdict.findings.size(), 1);
  EXPECT_EQ(verdict.findings[0].kind(), sim::Finding::Kind::deadlock);
  EXPECT_EQ(verdict.findings[0].launch, 1);
  EXPECT_THAT(verdict.findings[0].message, testing::HasSubstr("endless"));
  EXPECT_THAT(verdict.unchecked, testing::Contains(testing::HasSubstr("launch 1 does not end")));
}

TEST_F(LaunchList, ServesAsTheKernelOfATable) {
  using namespace std::literals;
  folder.write("y.npy", "\x93NUMPY\1\0\x3a\0{'descr': '<f4', 'fortran_order': False, 'shape': (128,)}\n"s +
                            std::string(512, '\0'));
  const auto list =
      folder.write("list.json", config_text(config({R"(launch.1.buffers.y={"data": "y.npy"})"})));
  const TempDir elsewhere;
  Cases cases =
      load_cases({.path = elsewhere.write("rows.csv", "m,n,k,type,trans,time_us\n64,64,64,f32,NN,5\n"),
                  .kernel = list.string()});
  const auto predictions = predict(cases.rows, false, {});
  ASSERT_EQ(cases.rows.at(0).row.fault, "");
  EXPECT_EQ(predictions.at(0).value().gpu.launches.size(), 3);
}

}  // namespace
}  // namespace wavesim::workflows
