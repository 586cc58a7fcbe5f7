#include <algorithm>
#include <set>

#include "isa/loader/llvm.h"
#include "support/files.h"
#include "support/process.h"
#include "support/text.h"
#include "tests/support/expect_error.h"
#include "workflows/check.h"
#include "workflows/commands/schedule/reorder.h"
#include "workflows/commands/schedule/slots.h"

namespace wavesim::workflows {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;

const char* const kExampleConfig = "examples/gemm_mi300x.json";

InputRequest request_for(const std::filesystem::path& path, std::vector<std::string> settings = {}) {
  return {.path = path, .overrides = {.settings = std::move(settings)}};
}

TEST(ScheduleView, ListsEverySlotAndSavesAConfigWithTheSameCycles) {
  const TempDir folder;
  for (const std::string policy : {"sia3", "list"}) {
    const ScheduleView view = show_schedule(request_for(kExampleConfig, {"schedule.policy=" + policy}));
    EXPECT_EQ(view.slots.back().number, 255);
    const auto barriers = [](const Slot& slot) { return std::ranges::count(slot.work, "barrier") != 0; };
    EXPECT_EQ(std::ranges::count_if(view.slots, barriers), 2);

    const ScheduleView again = show_schedule(request_for(folder.write("saved.json", view.saved_config)));
    EXPECT_EQ(again.policy, "order");
    EXPECT_EQ(again.simulation.cycles, view.simulation.cycles);
    EXPECT_EQ(again.saved_config, view.saved_config);
  }
}

TEST(Search, BeatsEveryPolicyAndChecksClean) {
  for (const InputRequest& request :
       {request_for(kExampleConfig, {"kernel.tile=[256,128,64]", "kernel.waves=[4,2]",
                                     "schedule.policy=search", "schedule.evaluations=400"}),
        request_for("examples/attention_one_wave.json",
                    {"schedule.policy=search", "schedule.evaluations=400"})}) {
    const Input input = load_input(request);
    const SearchGain& gain = input.generated()->built.kernels->gain.value();
    EXPECT_LE(gain.evaluations, 401);
    for (const LoopTiming& rival : gain.rivals)
      EXPECT_LE(gain.found.time_us, rival.time_us) << rival.schedule;
    EXPECT_GT(gain.found.mfma_utilization,
              std::ranges::find(gain.rivals, "sia3", &LoopTiming::schedule)->mfma_utilization);
    EXPECT_EQ(load_input(request).generated()->built.kernels->pinned,
              input.generated()->built.kernels->pinned);
    EXPECT_THAT(check(input).verdict.findings, IsEmpty());
  }
}

TEST(Pingpong, HidesDirectLoadsAndPacking) {
  for (const auto& settings : std::vector<std::vector<std::string>>{
           {"device=mi355x", "kernel.mfma=[16,16,32]", R"(kernel.direct_to_lds=["a","b"])"},
           {"problem.trans=NT"}}) {
    InputRequest request = request_for(kExampleConfig, settings);
    request.overrides.settings.insert(request.overrides.settings.end(),
                                      {"kernel.waves=[2,4]", "schedule.policy=pingpong"});
    const Simulation simulation = simulate(request);
    EXPECT_GT(simulation.profile.loop->mfma_utilization, 0.9) << settings.back();
    EXPECT_THAT(check(simulation.input).verdict.findings, IsEmpty());
  }
}

/// Each read is waited for at once, although their registers would let all of them go first.
const char* const kSlowLoop = R"(.set step, 1024
.macro multiply sum, input
  v_mfma_f32_16x16x16_f16 a[\sum:\sum+3], v[\input:\input+1], v[\input:\input+1], a[\sum:\sum+3]
  s_add_u32 s1, s1, 1
.endm
  v_lshlrev_b32 v1, 3, v0
loop: ds_read_b64 v[2:3], v1 ; first
  s_waitcnt lgkmcnt(0)
  v_mfma_f32_16x16x16_f16 a[0:3], v[2:3], v[2:3], a[0:3]
  ; about the second
  ds_read_b64 v[4:5], v1 offset:step // second
  s_waitcnt lgkmcnt(0)
  multiply 4, 4
  /* about the
     third */
  ds_read_b64 v[6:7], v1 offset:2*step
  s_waitcnt lgkmcnt(0)
  v_mfma_f32_16x16x16_f16 a[8:11], v[6:7], v[6:7], a[8:11]
  s_sub_u32 s0, s0, 1
  s_cbranch_scc0 loop
  s_endpgm ; the end
)";

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  for (auto at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size()))
    text.replace(at, from.size(), to);
  return text;
}

Reordering reorder_text(const std::string& text) {
  const TempDir folder;
  return reorder(request_for(folder.write("kernel.s", text)), {});
}

TEST(Reorder, MovesLinesWithTheirSymbolsAndComments) {
  const Reordering result = reorder_text(kSlowLoop);
  ASSERT_TRUE(result.improved);
  EXPECT_LT(result.gain.found.cycles_per_iteration, 0.7 * result.gain.rivals[0].cycles_per_iteration);
  const std::string_view original = kSlowLoop;
  EXPECT_TRUE(result.text.starts_with(original.substr(0, original.find("loop:") + 5)));
  EXPECT_TRUE(result.text.ends_with("  s_cbranch_scc0 loop\n  s_endpgm ; the end\n"));
  EXPECT_THAT(result.text,
              HasSubstr("  ; about the second\n  ds_read_b64 v[4:5], v1 offset:step // second\n"));
  EXPECT_THAT(result.text, HasSubstr("     third */\n  ds_read_b64 v[6:7], v1 offset:2*step\n"));
  EXPECT_THAT(result.text, HasSubstr("; multiply 4, 4\n"));

  const Reordering again = reorder_text(result.text);
  EXPECT_FALSE(again.improved);
  EXPECT_EQ(again.text, result.text);

  EXPECT_EQ(reorder_text(replaced(kSlowLoop, "\n", "\r\n")).text, replaced(result.text, "\n", "\r\n"));
}

TEST(Reorder, FindsIncludesBesideTheFile) {
  const std::string_view whole = kSlowLoop;
  const std::size_t body = whole.find("  v_lshlrev_b32");
  const TempDir folder;
  folder.write("macros.inc", whole.substr(0, body));
  const std::string text = ".include \"macros.inc\"\n" + std::string(whole.substr(body));
  const Reordering result = reorder(request_for(folder.write("kernel.s", text)), {});
  EXPECT_TRUE(result.improved);
  EXPECT_THAT(result.text, testing::StartsWith(".include \"macros.inc\"\n"));
  EXPECT_THAT(result.text, HasSubstr("; multiply 4, 4\n"));
}

TEST(Reorder, NothingCrossesTheRedefinitionOfASymbol) {
  const std::string text =
      reorder_text(replaced(kSlowLoop, "  /* about", ".set step, 2048\n  /* about")).text;
  EXPECT_LT(text.find("offset:step"), text.find(".set step, 2048"));
  EXPECT_GT(text.find("offset:2*step"), text.find(".set step, 2048"));
}

TEST(Reorder, ACommentThatOpensAfterAnInstructionStaysWhole) {
  const Reordering result = reorder_text(replaced(kSlowLoop, "; first", "/* first,\n  at length */"));
  EXPECT_TRUE(result.improved);
  EXPECT_THAT(result.text, HasSubstr("/* first,\n  at length */"));
}

TEST(Reorder, ABranchByANumberGetsItsNewDistance) {
  const Reordering result = reorder_text(R"(
  s_cbranch_execz 10
  ds_read_b32 v2, v0
  s_waitcnt lgkmcnt(0)
  s_waitcnt lgkmcnt(0)
  ds_read_b32 v3, v0 offset:256
  s_waitcnt lgkmcnt(0)
  v_add_f32 v4, v2, v3
  s_sub_u32 s0, s0, 1
  s_cbranch_scc0 65526 ; back
  s_endpgm
)");
  EXPECT_THAT(result.text, HasSubstr("s_cbranch_execz 8\n"));
  EXPECT_THAT(result.text, HasSubstr("s_cbranch_scc0 65528 ; back\n"));
}

TEST(Reorder, AccessesAtUnknownAddressesKeepTheirOrder) {
  const Reordering result = reorder_text(R"(
loop:
  ds_read_b64 v[2:3], v10
  ds_write_b64 v11, v[8:9]
  ds_read_b64 v[4:5], v12
  ds_read_b64 v[6:7], v13
  s_waitcnt lgkmcnt(0)
  v_mfma_f32_32x32x8_f16 a[0:15], v[6:7], v[6:7], a[0:15]
  global_load_dwordx2 v[20:21], v[14:15], off
  global_load_dwordx2 v[22:23], v[16:17], off
  s_waitcnt vmcnt(0)
  v_mfma_f32_32x32x8_f16 a[0:15], v[22:23], v[2:3], a[0:15]
  v_mfma_f32_32x32x8_f16 a[0:15], v[20:21], v[4:5], a[0:15]
  s_sub_u32 s0, s0, 1
  s_cbranch_scc0 loop
  s_endpgm
)");
  ASSERT_TRUE(result.improved);
  std::vector<std::size_t> places;
  for (const char* address : {", v10", " v11,", ", v12", ", v13"})
    places.push_back(result.text.find(address));
  EXPECT_TRUE(std::ranges::is_sorted(places));
  EXPECT_LT(result.text.find("v[14:15]"), result.text.find("v[16:17]"));
}

TEST(Reorder, GainsOnANaiveCompiledGemm) {
  const ProcessResult compiled =
      run_process(isa::find_llvm_tool("clang++").value(),
                  {"-x", "hip", "--offload-arch=gfx942", "-nogpulib", "-nogpuinc", "--cuda-device-only",
                   "-O3", "-g", "-S", "examples/naive_gemm.hip", "-o", "-"});
  ASSERT_TRUE(compiled.ok()) << compiled.err;
  const Reordering result = reorder_text(compiled.out);
  EXPECT_LT(result.gain.found.cycles_per_iteration, 0.9 * result.gain.rivals[0].cycles_per_iteration);

  const auto other_lines = [](const std::string& text) {
    std::multiset<std::string_view> lines;
    for (const std::string_view line : split(text, '\n')) {
      const std::string_view code = trim(line);
      if (!code.starts_with("s_waitcnt") && !code.starts_with("s_nop") && !code.starts_with(".loc"))
        lines.insert(line);
    }
    return lines;
  };
  EXPECT_TRUE(other_lines(result.text) == other_lines(compiled.out));
}

TEST(Reorder, PointsToTheOriginalsFaultsWhenItsValuesChange) {
  // The sum reads v2 before it has arrived, which derived waits would change.
  const Reordering result = reorder_text(R"(
  v_lshlrev_b32 v1, 2, v0
  ds_write_b32 v1, v0
  v_mov_b32 v2, 7
  v_mov_b32 v4, 0
loop:
  ds_read_b32 v2, v1
  v_add_u32 v4, v2, v4
  ds_read_b32 v5, v1 offset:256
  s_waitcnt lgkmcnt(0)
  ds_read_b32 v6, v1 offset:512
  s_waitcnt lgkmcnt(0)
  ds_read_b32 v7, v1 offset:768
  s_waitcnt lgkmcnt(0)
  s_sub_u32 s0, s0, 1
  s_cbranch_scc0 loop
  s_endpgm
)");
  EXPECT_FALSE(result.improved);
  EXPECT_THAT(result.refusal, HasSubstr("finds faults in the original"));
}

TEST(Reorder, KeepsTheWaitStateAfterAWideStore) {
  const Reordering result = reorder_text(R"(
loop:
  buffer_store_dwordx4 v[8:11], v1, s[4:7], s9 offen
  s_nop 0
  v_mul_f32 v9, v9, v4
  v_add_f32 v9, v9, v5
  s_add_u32 s9, s9, 4096
  s_sub_u32 s10, s10, 1
  s_cbranch_scc0 loop
  s_endpgm
)");
  EXPECT_THAT(result.text, HasSubstr("offen\n  s_"));
  EXPECT_THAT(result.kept_nops, IsEmpty());
}

TEST(Reorder, GainsAroundANopThatNoRuleExplains) {
  for (const std::string nop : {"s_nop 2", "v_nop"}) {
    const Reordering result =
        reorder_text(replaced(kSlowLoop, "  s_sub_u32", "  v_mov_b32 v9, 0\n  " + nop + "\n  s_sub_u32"));
    EXPECT_TRUE(result.improved) << nop;
    EXPECT_THAT(result.kept_nops, testing::ElementsAre(20));
    EXPECT_LT(result.text.find("v_mov_b32 v9"), result.text.find(nop));
    EXPECT_LT(result.text.find(nop), result.text.find("s_sub_u32"));
  }
}

TEST(Reorder, ANopInAMacroBeforeTheLoopIsLengthened) {
  const Reordering result = reorder_text(replaced(kSlowLoop, "  v_lshlrev_b32 v1, 3, v0\n", R"(.macro start
  v_lshlrev_b32 v1, 3, v0
  s_nop 0
  s_mov_b32 s3, 0
.endm
  start
)"));
  EXPECT_TRUE(result.improved);
  EXPECT_THAT(result.text,
              testing::ContainsRegex("; start\n[^\n]*\n  s_nop 0\n  s_nop [0-9]+\n  s_mov_b32 s3"));
}

TEST(Reorder, AlignmentIsNoUnexplainedNop) {
  const Reordering result = reorder_text(replaced(kSlowLoop, "loop:", ".p2align 5\nloop:"));
  EXPECT_TRUE(result.improved);
  EXPECT_THAT(result.kept_nops, IsEmpty());
}

TEST(Reorder, RefusesWhatItCannotMove) {
  EXPECT_INPUT_ERROR(reorder_text("v_mov_b32 v0, 0\ns_endpgm\n"), "has no loop");
  EXPECT_INPUT_ERROR(reorder_text(replaced(kSlowLoop, "  multiply 4, 4", "  s_movrels_b32 s2, s4")),
                     "kernel.s:13: the loop holds s_movrels_b32, which hides the registers");
}

}  // namespace
}  // namespace wavesim::workflows
