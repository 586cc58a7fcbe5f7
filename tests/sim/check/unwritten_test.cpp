#include <gmock/gmock.h>

#include "sim/check/execution.h"
#include "tests/sim/exec/fixture.h"

namespace wavesim::sim {
namespace {

/// The messages for a kernel that stores v2 after `text`, whose lines are separated by '|'. It starts with v0
/// and with the SGPRs up to s5.
std::string storing_v2(std::string text, bool launched = true, isa::Dim3 workgroup = {64, 1, 1}) {
  std::ranges::replace(text, '|', '\n');
  isa::Job job = job_of(text +
                            "\n v_mbcnt_lo_u32_b32 v1, -1, 0\n v_mbcnt_hi_u32_b32 v1, -1, v1\n"
                            "v_lshlrev_b32 v1, 2, v1\n global_store_dword v1, v2, s[4:5]\n s_endpgm",
                        {buffer("d", 256, isa::Buffer::Role::output)});
  isa::Program program = *job.launches[0].program;
  program.descriptor->vgprs = program.descriptor->agprs = 32;
  program.descriptor->entry_sgprs = 6;
  job.launches[0].program = std::make_shared<isa::Program>(program);
  job.launches[0].workgroup = workgroup;
  if (!launched) job = {{{job.launches[0].program}}};
  std::string messages;
  for (const Finding& finding : check_execution(job).findings) messages += finding.message;
  return messages;
}

using testing::HasSubstr;

TEST(Unwritten, AFindingNamesTheRegisterAndWhatItReaches) {
  EXPECT_EQ(storing_v2("v_add_u32 v3, v9, v0|v_mov_b32 v2, v3"),
            "v9, which nothing has written, reaches an output in workgroup 0, wave 0, lane 0; give it a "
            "value first");
  EXPECT_THAT(storing_v2("v_mov_b32 v2, 0|s_cmp_eq_u32 s20, 0|s_cbranch_scc1 end|end:", false),
              HasSubstr("a branch"));
  EXPECT_THAT(storing_v2("global_load_dword v2, v9, s[4:5]"), HasSubstr("an address"));
  EXPECT_THAT(storing_v2("v_mov_b32 v2, s6"), HasSubstr("if it should hold an id"));
}

TEST(Unwritten, GoesByTheLane) {
  const std::string half = "s_mov_b32 exec_hi, 0|v_mov_b32 v3, 0|s_mov_b32 exec_hi, -1|";
  EXPECT_THAT(storing_v2(half + "v_mov_b32 v2, v3"), HasSubstr("lane 32"));
  EXPECT_EQ(storing_v2(half + "v_readlane_b32 s9, v3, 31|v_mov_b32 v2, s9"), "");
  EXPECT_NE(storing_v2(half + "v_readlane_b32 s9, v3, 32|v_mov_b32 v2, s9"), "");
  EXPECT_THAT(storing_v2(half + "v_mov_b32_dpp v2, v3 wave_shl:1 bound_ctrl:1"), HasSubstr("lane 31"));
  EXPECT_EQ(storing_v2("v_writelane_b32 v3, 5, 7|v_readlane_b32 s9, v3, 7|v_mov_b32 v2, s9"), "");
}

TEST(Unwritten, WhatAnInstructionIgnoresDoesNotSpread) {
  for (const char* idiom : {"v_xor_b32 v2, v9, v9", "v_and_b32 v2, 0, v9", "v_mul_lo_u32 v2, v9, 0",
                            "v_mov_b32 v8, 1|v_mad_u64_u32 v[2:3], vcc, v0, v0, v[8:9]",
                            "v_mov_b32 v8, 1|v_pk_mul_f32 v[2:3], v[8:9], v[8:9]",
                            "v_cvt_pk_fp8_f32 v2, v0, v0|v_cvt_pk_fp8_f32 v2, v0, v0 op_sel:[0,0,1]"})
    EXPECT_EQ(storing_v2(idiom), "") << idiom;
  for (const char* use : {"v_mul_f32 v2, 0, v9", "v_fmac_f32 v2, v0, v0", "v_pack_b32_f16 v2, v0, v9"})
    EXPECT_NE(storing_v2(use), "") << use;
}

TEST(Unwritten, AnMfmaSpreadsAlongARowOfA) {
  // Lane 5 holds a part of row 5, which is register 1 of lanes 16 to 31.
  const std::string product =
      "s_mov_b32 exec_lo, 0xffffffdf|v_mov_b32 v8, 0|s_mov_b32 exec_lo, -1|"
      "v_mfma_f32_16x16x4_f32 v[4:7], v8, v0, 0|";
  EXPECT_EQ(storing_v2(product + "v_mov_b32 v2, v4"), "");
  EXPECT_THAT(storing_v2(product + "v_mov_b32 v2, v5"), HasSubstr("lane 16"));
}

TEST(Unwritten, AnIdThatTheDescriptorLeavesOutCountsIfItsAxisIsInUse) {
  EXPECT_THAT(storing_v2("v_bfe_u32 v2, v0, 10, 10", true, {32, 2, 1}), HasSubstr("work-item id"));
  EXPECT_EQ(storing_v2("v_bfe_u32 v2, v0, 10, 10"), "");
}

TEST(Unwritten, APathThatCannotRunProvesNothing) {
  const std::string test = "s_cmp_eq_u32 s4, 0|";
  EXPECT_EQ(storing_v2("v_mov_b32 v2, 0|" + test + "s_cbranch_scc1 a|v_mov_b32 v3, 1|a: " + test +
                           "s_cbranch_scc1 b|ds_write_b32 v0, v0|v_mov_b32 v2, v3|b:",
                       false),
            "");
  EXPECT_NE(storing_v2(test + "s_cbranch_scc1 a|v_mov_b32 v3, 1|a:", false), "");
}

}  // namespace
}  // namespace wavesim::sim
