#include "sim/check/code.h"

#include <gmock/gmock.h>

#include "isa/text/text.h"
#include "sim/check/tight_waits.h"

namespace wavesim::sim {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

/// Lines are separated by '|'.
isa::Program program_of(std::string text) {
  std::ranges::replace(text, '|', '\n');
  return isa::parse_program(text + "\ns_endpgm", isa::Target::gfx942);
}

std::vector<std::string> messages(const isa::Program& program) {
  std::vector<std::string> result;
  for (const Finding& finding : check_code(program).findings) result.push_back(finding.message);
  return result;
}

TEST(CheckCode, AFindingNamesBothInstructionsAndTheRemedy) {
  const Verdict verdict =
      check_code(program_of("s_waitcnt lgkmcnt(0)|ds_read_b128 v[4:7], v1|ds_read_b32 v9, v1|"
                            "v_mfma_f32_16x16x16_f16 v[0:3], v[4:5], v[6:7], 0|v_mov_b32 v8, v0"),
                 3);
  ASSERT_EQ(verdict.findings.size(), 2);
  EXPECT_EQ(verdict.findings[0].launch, 3);
  EXPECT_THAT(verdict.findings[0].instructions, ElementsAre(1, 3));
  EXPECT_THAT(verdict.findings[0].message,
              HasSubstr("reads v[4:5] while ds_read_b128 may still be loading it; put s_waitcnt lgkmcnt(1)"));
  EXPECT_THAT(verdict.findings[1].instructions, ElementsAre(3, 4));
  EXPECT_THAT(verdict.findings[1].message, HasSubstr("7 are missing; put s_nop 6"));
}

TEST(CheckCode, APathOnWhichOneComparisonGoesBothWaysIsNoPath) {
  const auto with = [](const std::string& between, const std::string& second_test) {
    return messages(program_of(
        "s_cmp_eq_u32 s5, 1|s_cbranch_scc1 skip|global_load_dword v1, v0, s[0:1]|skip: " + between + "|" +
        second_test + " last|s_waitcnt vmcnt(0)|last: v_mov_b32 v1, 0"));
  };
  EXPECT_THAT(with("s_nop 0", "s_cmp_eq_u32 s5, 1|s_cbranch_scc1"), IsEmpty());
  EXPECT_THAT(with("s_nop 0", "s_cmpk_lg_i32 s5, 1|s_cbranch_scc0"), IsEmpty());
  EXPECT_THAT(with("s_nop 0", "s_cmp_eq_u32 s5, 1|s_cbranch_scc0"), ElementsAre(HasSubstr("vmcnt(0)")));
  EXPECT_THAT(with("s_nop 0", "s_cmp_eq_u32 s5, 2|s_cbranch_scc1"), ElementsAre(HasSubstr("vmcnt(0)")));
  EXPECT_THAT(with("s_sub_u32 s5, s5, 1", "s_cmp_eq_u32 s5, 1|s_cbranch_scc1"),
              ElementsAre(HasSubstr("vmcnt(0)")));
}

TEST(CheckCode, RegistersMustBeGranted) {
  isa::Program program = program_of("v_mov_b32 v7, 0|v_accvgpr_write_b32 a4, v7");
  program.descriptor = isa::Descriptor{.vgprs = 8, .agprs = 8};
  EXPECT_THAT(messages(program), IsEmpty());
  program.descriptor->agprs = 4;
  EXPECT_THAT(messages(program), ElementsAre(HasSubstr("a4 lies past the 4 AGPRs")));
}

TEST(CheckCode, WhatCannotBeFollowedIsUnchecked) {
  EXPECT_THAT(check_code(program_of("s_nop 0|s_setpc_b64 s[0:1]")).unchecked,
              ElementsAre(HasSubstr("computed addresses, first at line 2")));
  EXPECT_THAT(check_code(program_of("s_swappc_b64 s[0:1], s[2:3]")).unchecked,
              ElementsAre(HasSubstr("across calls")));
}

isa::WaitCounts loosest(const std::string& text, int index, const LdsOrderTest& test = nullptr) {
  return loosest_counts(program_of(text), index, test);
}

TEST(TightWaits, RegistersSetTheLimit) {
  const std::string reads =
      "ds_read_b32 v1, v0|ds_read_b32 v2, v0|ds_read_b32 v3, v0|s_waitcnt vmcnt(0) lgkmcnt(0)|";
  EXPECT_EQ(loosest(reads + "v_mov_b32 v4, v1", 3), isa::WaitCounts{.lgkm = 2});
  EXPECT_EQ(loosest(reads + "v_mov_b32 v4, v3", 3), isa::WaitCounts{.lgkm = 0});
  EXPECT_EQ(loosest(reads + "s_waitcnt lgkmcnt(0)|s_barrier|v_mov_b32 v4, v3", 3), isa::WaitCounts{});
}

TEST(TightWaits, OneThatOrdersLdsNeedsConfirmation) {
  const std::string text = "ds_write_b32 v0, v0|s_waitcnt lgkmcnt(0)|s_barrier";
  EXPECT_EQ(loosest(text, 1).lgkm, 0);
  const auto up_to_four = [](const isa::Program& program) {
    return isa::WaitCounts::decode(program.instructions[1].operand[0].value).lgkm <= 4;
  };
  EXPECT_EQ(loosest(text, 1, up_to_four).lgkm, 4);
  EXPECT_EQ(loosest("buffer_load_dword off, s[0:3], 0 lds|s_waitcnt vmcnt(0)|ds_read_b32 v1, v0", 1).vm, 0);
}

TEST(TightWaits, OneThatOrdersGlobalMemoryStays) {
  const auto anything = [](const isa::Program&) { return true; };
  EXPECT_EQ(loosest("global_store_dword v0, v1, s[0:1]|s_waitcnt vmcnt(0)|global_atomic_add v0, v1, s[2:3]",
                    1, anything)
                .vm,
            0);
}

}  // namespace
}  // namespace wavesim::sim
