// How `check` gates a user's CI.

#include "tests/cli/shell.h"

namespace wavesim::cli {
namespace {

using testing::HasSubstr;

class CheckGate : public testing::Test, public Shell {
 protected:
  const std::string kEarlyUse = "ds_read_b32 v1, v0\nv_add_u32 v2, v1, v1";
  const std::string kNoted = "v_cmp_lt_u32 vcc, v0, v5\nv_cndmask_b32 v6, v0, v5, vcc";

  ProcessResult check(const std::string& code, const std::string& options = "") {
    folder.write("k.s", code + "\ns_endpgm\n");
    return run("wavesim check k.s --workgroup-size 64 " + options);
  }
};

TEST_F(CheckGate, FindingsComeByCauseAndTheWorstFirst) {
  const std::string code = kNoted + "\nv_exp_f32 v7, v0\nv_mov_b32 v8, v7\n" + kEarlyUse + "\n" + kEarlyUse;
  const std::string text = check(code).out;
  EXPECT_THAT(text, HasSubstr("3 findings of 2 causes, 1 note"));
  EXPECT_LT(text.find("register_in_flight, in 2 places"), text.find("valu_wait_states"));
  EXPECT_LT(text.find("valu_wait_states"), text.find("compare_then_select"));
  EXPECT_THAT(text, testing::Not(HasSubstr("line 8")));
  EXPECT_THAT(check(code, "--all").out, HasSubstr("line 8"));
  const Json causes = parse_json(check(code, "--json").out).at("causes");
  EXPECT_EQ(causes.at(0), (Json{{"cause", "register_in_flight"}, {"kind", "wait"}, {"count", 2}}));
  EXPECT_THAT(causes.at(2).at("evidence").get<std::string>(), HasSubstr("aiter"));
}

TEST_F(CheckGate, ANoteFailsOnlyAStrictCheck) {
  EXPECT_EQ(check(kNoted).status, 0);
  EXPECT_EQ(check(kNoted, "--strict").status, 1);
  EXPECT_EQ(check(kNoted + " ; wavesim: accept hazard", "--strict").status, 0);
}

TEST_F(CheckGate, ACommentAcceptsOnlyWhatItNames) {
  EXPECT_THAT(check(kEarlyUse + " // Wavesim: accept race, register_in_flight as v2 is unused").out,
              HasSubstr("no findings, 1 accepted"));
  EXPECT_EQ(check(kEarlyUse + " ; wavesim: accept race").status, 1);
  const ProcessResult misspelt = check(kEarlyUse + " ; wavesim: accept register_inflight");
  EXPECT_EQ(misspelt.status, 2);
  EXPECT_THAT(misspelt.err,
              testing::AllOf(HasSubstr("k.s:2"), HasSubstr("did you mean 'register_in_flight'")));
}

TEST_F(CheckGate, AnAcceptedRaceHidesNoOtherWithTheSameWrite) {
  folder.write("k.s",
               "v_lshlrev_b32 v1, 2, v0\nv_xor_b32 v2, 0x100, v1\nds_write_b32 v1, v0\nds_read_b32 v3, v2 ; "
               "wavesim: accept race, as agreed\nds_read_b32 v4, v2\ns_endpgm\n");
  EXPECT_THAT(run("wavesim check k.s --workgroup-size 128").out, HasSubstr("1 finding, 1 accepted"));
}

TEST_F(CheckGate, ACommentWorksInHipSource) {
  const auto status = [&](const std::string& comment) {
    folder.write("k.hip",
                 "extern \"C\" __global__ void k(int* y) {\n__shared__ int s[256];\ns[threadIdx.x] = *y;\n"
                 "y[threadIdx.x] = s[255 - threadIdx.x];" +
                     comment + "\n}\n");
    return run("wavesim check k.hip --workgroup-size 256").status;
  };
  EXPECT_EQ(status(""), 1);
  EXPECT_EQ(status(" /* wavesim: accept lds_without_barrier */"), 0);
}

TEST_F(CheckGate, ABaselineSurvivesEditsAndLetsNewFindingsThrough) {
  EXPECT_EQ(check(kEarlyUse, "--write-baseline known.json").status, 0);
  folder.write("other.s", kNoted + "\ns_endpgm\n");
  ASSERT_TRUE(run("wavesim check other.s --write-baseline known.json").ok());
  EXPECT_TRUE(run("wavesim check other.s --strict --baseline known.json").ok());
  EXPECT_EQ(check("s_nop 0\n" + kEarlyUse, "--baseline known.json").status, 0);
  EXPECT_THAT(check(kEarlyUse + "\n" + kEarlyUse, "--baseline known.json").out,
              HasSubstr("1 finding, 1 accepted"));
}

TEST_F(CheckGate, AFileThatIsNoBaselineIsRefusedAndKept) {
  folder.write("config.json", "{\"device\": \"mi300x\"}");
  for (const std::string option : {"--baseline", "--write-baseline"}) {
    const ProcessResult result = check(kEarlyUse, option + " config.json");
    EXPECT_EQ(result.status, 2);
    EXPECT_THAT(result.err, HasSubstr("config.json: this is no baseline"));
  }
  EXPECT_EQ(read_text(folder.path() / "config.json"), "{\"device\": \"mi300x\"}");
}

}  // namespace
}  // namespace wavesim::cli
