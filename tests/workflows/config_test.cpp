#include "workflows/config/config.h"

#include <nlohmann/json.hpp>

#include "kernels/keys.h"
#include "sim/gpu/gpu.h"
#include "support/files.h"
#include "tests/support/expect_error.h"
#include "workflows/input/build.h"

namespace wavesim::workflows {
namespace {

using testing::HasSubstr;

const char* const kName =
    "Cijk_Alik_Bljk_HHS_BH_MT64x64x32_MI16x16x16x1_SN_LDSB0_MIWT2_2_PGR2_PLR1_SIA3_WG32_8_1";

Config config_with(const std::vector<std::string>& settings) {
  return read_config(parse_json(R"({"device": "mi300x", "problem": {"m": 100, "n": 200, "k": 300}})"),
                     {.settings = settings});
}

kernels::GemmProblem gemm_of(const Config& config) { return std::get<kernels::GemmProblem>(*config.problem); }

TEST(Config, TakesUsualSpellings) {
  const Config config = read_config(parse_json(
      R"({"Device": "MI300X", "problem": {"op": "GEMM", "M": 1, "n": 2e3, "k": 3, "type": "f16_r", "trans": "nt"}})"));
  EXPECT_EQ(config.device.name(), "mi300x");
  EXPECT_EQ(describe(*config.problem), "f16 NT 1x2000x3");
  EXPECT_EQ(gemm_of(config).out_type, isa::DataType::f16);
}

TEST(Config, ErrorsNameTheKeyAndTheRemedy) {
  EXPECT_INPUT_ERROR(config_with({"problem.btch=2"}), "problem: unknown key 'btch'; did you mean 'batch'?");
  EXPECT_INPUT_ERROR(config_with({"problem.m=-1"}), "problem.m: expected a whole number from 0");
  EXPECT_INPUT_ERROR(config_with({"problem.k=4294967296"}), "to 2147483647");
  EXPECT_INPUT_ERROR(config_with({"problem.type=bf61"}), "is no type");
  EXPECT_INPUT_ERROR(config_with({"problem=null"}), "'problem' is missing");
  EXPECT_INPUT_ERROR(config_with({"device=null"}), "give --device");
  EXPECT_INPUT_ERROR(config_with({"problem"}), "key.path=value");
  EXPECT_INPUT_ERROR(config_with({"problem.m="}), "key.path=value");
  EXPECT_INPUT_ERROR(config_with({"m=1"}), "as in problem.m");
  EXPECT_INPUT_ERROR(config_with({"kernal.tile=64x64x32"}), "did you mean 'kernel'?");
  EXPECT_INPUT_ERROR(config_with({"problem.m.x=1"}), "has no keys");
  EXPECT_INPUT_ERROR(config_with({"conditions.clock_mhz=0"}), "MHz");
  EXPECT_INPUT_ERROR(read_config(parse_json(R"({"version": 2})")), "later release");
  EXPECT_INPUT_ERROR(read_config(parse_json(R"({"kernal": {}})")), "did you mean 'kernel'?");
  const TempDir folder;
  EXPECT_INPUT_ERROR(load_config(folder.write("c.json", "{\n\"device\" 1}")),
                     "c.json: parse error at line 2");
}

TEST(Config, AKernelNameSuppliesTypesAndTransposes) {
  EXPECT_EQ(describe(*config_with({std::string("kernel=") + kName}).problem), "f16 TN 100x200x300");
}

TEST(Config, ANameWithOperandsOfTwoTypesIsRefused) {
  const std::string name = "kernel=Cijk_Alik_Bljk_F8B8BS_BH_MT64x64x128_MI16x16x1";
  EXPECT_INPUT_ERROR(config_with({name}), "kernel: Wavesim generates no GEMM whose A and B differ in type");
  EXPECT_INPUT_ERROR(config_with({name, "kernel.mapping=4"}), "differ in type");
  EXPECT_INPUT_ERROR(config_with({name, "kernel=null"}), "differ in type");
}

TEST(Config, TheKernelIsReadByTheProblemsFamily) {
  EXPECT_INPUT_ERROR(config_with({"kernel.backends=[math]"}), "kernel: unknown key 'backends'");
  EXPECT_INPUT_ERROR(config_with({R"(problem={"op": "memset", "bytes": 1})", "kernel.waves=2"}),
                     "kernel: a memset has no options");
}

TEST(Config, OptionsOfANamedKernelCanBeSet) {
  const Config config = config_with({std::string("kernel=") + kName, "kernel.mapping=4"});
  EXPECT_EQ(to_json(config.kernel).at("tile"), Json({64, 64, 32}));
  EXPECT_EQ(to_json(config.kernel).at("mapping"), 4);
  EXPECT_EQ(config.schedule->policy, scheduler::Policy::sia3);
  EXPECT_EQ(gemm_of(config).type, isa::DataType::f16);
}

TEST(Config, ANamedKernelIsHeldAgainstALaterSettingOfTheProblem) {
  EXPECT_INPUT_ERROR(config_with({std::string("kernel=") + kName, "kernel.mapping=4", "problem.type=bf16"}),
                     "the name is for f16");
}

TEST(Config, RemovingANamedKernelKeepsItsProblem) {
  const Config config = config_with({std::string("kernel=") + kName, "kernel=null"});
  EXPECT_FALSE(config.kernel);
  EXPECT_EQ(describe(*config.problem), "f16 TN 100x200x300");
}

TEST(Config, AScheduleWithoutAPolicyKeepsThatOfTheName) {
  const Config config = config_with({std::string("kernel=") + kName, "schedule.local_writes_per_mfma=0.5"});
  EXPECT_EQ(config.schedule->policy, scheduler::Policy::sia3);
  EXPECT_EQ(config.schedule->local_writes_per_mfma, 0.5);
}

TEST(Config, SettingsFindKeysInAnyLetterCase) {
  const Json document = {{"Device", "mi300x"},
                         {"Problem", {{"M", 1}, {"N", 2}, {"K", 3}}},
                         {"Kernel", kName},
                         {"Schedule", {{"Order", {"barrier"}}}}};
  const Config config = read_config(document, {.settings = {"KERNEL.mapping=4", "schedule.policy=sia1"}});
  EXPECT_EQ(to_json(config.kernel).at("mapping"), 4);
  EXPECT_EQ(config.schedule->policy, scheduler::Policy::sia1);
}

TEST(Config, ValuesAreReadAsPeopleAndShellsWriteThem) {
  const Config config = config_with({"kernel.tile=64X64X32", "kernel.waves=2,2", "kernel.stream_k=True",
                                     "kernel.direct_to_lds=[a, b]", "problem.alpha=.5"});
  EXPECT_EQ(
      to_json(config.kernel).dump(),
      R"({"tile":[64,64,32],"waves":[2,2],"stream_k":true,"direct_to_lds":["a","b"],"direct_to_vgpr":[]})");
  EXPECT_EQ(gemm_of(config).alpha, 0.5);
}

TEST(Config, AReaderLoadsEachDeviceOnce) {
  const ConfigReader reader({.settings = {"resources.compute_units=152"}});
  const Json document = to_json(config_with({}));
  const Config first = reader.read(document), second = reader.read(document);
  EXPECT_EQ(&first.device.document(), &second.device.document());
  EXPECT_EQ(second.device.resources().compute_units, 152);
}

TEST(Config, TheRunThatChoseThePolicyIsTheBuildsTime) {
  const Config config = config_with({});
  const Build built = build(config);
  ASSERT_TRUE(built.winning_run);
  EXPECT_EQ(time_build(built, config).time_us, sim::simulate_job(built.job, config.device, {}).time_us);
}

TEST(Config, WithoutAPolicyTheFastestIsTaken) {
  const auto time_with = [](const std::string& schedule) {
    const Config config = config_with(
        {"device=mi355x", R"(problem={"m": 4096, "n": 4096, "k": 4096, "type": "f16", "trans": "TN"})",
         "kernel.tile=256x128x64", "kernel.waves=4x2", "schedule=" + schedule});
    return sim::simulate_job(build(config).job, config.device, {}).time_us;
  };
  for (const char* policy : {"list", "sia3", "pingpong"}) {
    EXPECT_LE(0.99 * time_with("null"), time_with(fmt::format(R"({{"policy": "{}"}})", policy))) << policy;
  }
}

TEST(Config, APolicyReplacesASavedOrder) {
  EXPECT_TRUE(config_with({R"(schedule.order=["barrier"])", "schedule.policy=sia1"}).schedule->order.empty());
}

TEST(Config, SettingsReachTheKernelAndTheDevice) {
  const Config config = config_with({"kernel.tile=128x64x32", "device.resources.compute_units=152"});
  EXPECT_EQ(to_json(config.kernel).at("tile"), Json({128, 64, 32}));
  EXPECT_EQ(config.device.resources().compute_units, 152);
}

TEST(Config, SurvivesSaving) {
  for (
      const char* problem : {
          R"({"m": 5, "n": 6, "k": 7, "type": "i8", "trans": "TT", "beta": 2, "lda": 16, "bias": true, "uncached": ["d"]})",
          R"({"op": "attention", "heads": 8, "kv_heads": 2, "seq_q": 9, "seq_kv": 11, "head_dim": 64, "causal": true})",
          R"({"op": "memset", "bytes": 99, "value": 3, "offset": 1})",
          R"({"op": "probe", "kind": "latency", "trips": 5, "bytes": 4096})",
      }) {
    const Config config = config_with({std::string("problem=") + problem, "conditions.timer=events",
                                       "conditions.cache=rotating", "resources.compute_units=152"});
    const Config again = read_config(parse_json(config_text(config)));
    EXPECT_EQ(again.problem, config.problem);
    EXPECT_EQ(again.conditions.timer, models::Conditions::Timer::events);
    EXPECT_TRUE(again.conditions.rotating);
    EXPECT_EQ(again.device.resources().compute_units, 152);
  }
}

TEST(Config, ADeviceFileIsFoundBesideTheConfig) {
  const TempDir folder;
  folder.write(
      "half.json",
      models::load_device("mi300x").with("resources.compute_units", 152, "a test").document().dump());
  const auto file = folder.write("c.json", R"({"device": "half.json", "problem": {"m": 1, "n": 1, "k": 1}})");
  EXPECT_EQ(load_config(file).device.resources().compute_units, 152);
}

TEST(Config, PinningKeepsEveryInstruction) {
  const Config config = config_with({std::string("kernel=") + kName});
  const Build first = build(config);
  const std::string text = config_text(pinned(config, first));
  EXPECT_THAT(text, HasSubstr("\"order\""));
  const Build second = build(read_config(parse_json(text)));
  const auto& before = first.job.launches.at(0).program->instructions;
  const auto& after = second.job.launches.at(0).program->instructions;
  ASSERT_EQ(before.size(), after.size());
  for (std::size_t i = 0; i < before.size(); ++i) {
    ASSERT_TRUE(before[i].opcode == after[i].opcode && before[i].operand == after[i].operand) << i;
  }
}

}  // namespace
}  // namespace wavesim::workflows
