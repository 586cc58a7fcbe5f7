// Where a broken rule is a note, and where it stays a finding.

#include <gmock/gmock.h>

#include "sim/check/code.h"
#include "sim/check/execution.h"
#include "tests/sim/exec/fixture.h"

namespace wavesim::sim {
namespace {

std::string causes_in(const Verdict& verdict) {
  std::string causes;
  for (const auto* findings : {&verdict.findings, &verdict.notes}) {
    for (const Finding& finding : *findings) (causes += causes.empty() ? "" : " ") += name(finding.cause);
  }
  return causes;
}

/// Lines are separated by '|'.
std::string as_lines(std::string text) {
  std::ranges::replace(text, '|', '\n');
  return text + "\ns_endpgm";
}

std::string of_code(const std::string& text, isa::Target target = isa::Target::gfx942) {
  return causes_in(check_code(isa::parse_program(as_lines(text), target)));
}

std::string times(int count, const std::string& line) {
  std::string text;
  for (int i = 0; i < count; ++i) text += line + "|";
  return text;
}

/// It takes 16 cycles.
const std::string kOtherMfma = "v_mfma_f32_16x16x16_f16 a[0:3], v[20:21], v[22:23], a[0:3]";

TEST(Notes, OnlyTheUsesThatShippedKernelsMakeAreExcused) {
  EXPECT_EQ(of_code("s_mov_b32 m0, 0|buffer_load_dword v1, s[4:7], 0 offen lds"), "m0_then_lds_load");
  EXPECT_EQ(of_code("s_mov_b32 m0, 0|ds_write_addtid_b32 v1"), "scalar_wait_states");
  EXPECT_EQ(of_code("v_cmp_lt_u32 vcc, v0, v1|v_cndmask_b32 v2, v0, v1, vcc"), "compare_then_select");
  EXPECT_EQ(of_code("v_cmp_lt_u32 s[0:1], v0, v1|v_mov_b32 v2, s0"), "valu_wait_states");
  EXPECT_EQ(of_code("v_readlane_b32 s0, v0, 1|v_mov_b32 v2, s0"), "lane_read_then_use");
  EXPECT_EQ(of_code("v_readlane_b32 s0, v0, 1|v_readlane_b32 s1, v0, s0"), "valu_wait_states");
  EXPECT_EQ(of_code("v_mov_b32 v1, 0|v_add_u32_dpp v2, v0, v1 row_ror:4"), "dpp_unmoved_operand");
  EXPECT_EQ(of_code("v_mov_b32 v1, 0|v_add_u32_dpp v2, v1, v0 row_ror:4"), "valu_wait_states");
}

TEST(Notes, ANoteHidesNoFindingBehindIt) {
  EXPECT_EQ(
      of_code("v_readfirstlane_b32 s0, v0|v_cmp_lt_u32 vcc, v0, v1|v_cndmask_b32 v2, v0, v1, vcc|s_nop 0|"
              "buffer_load_dword v3, v1, s[4:7], s0 offen"),
      "valu_wait_states compare_then_select");
}

TEST(Notes, MfmasBetweenAResultAndItsReadCountByTheirTime) {
  const auto across = [](const std::string& between) {
    return of_code("v_mfma_f32_16x16x16_f16 v[4:7], v[8:9], v[10:11], 0|" + between + "v_add_f32 v1, v4, v4");
  };
  EXPECT_EQ(across(times(1, kOtherMfma)), "mfma_wait_states");
  EXPECT_EQ(across(times(2, kOtherMfma)), "time_passes_anyway");
  EXPECT_EQ(across("s_nop 5|"), "mfma_wait_states");
  EXPECT_EQ(across(times(6, "v_mov_b32 v2, 0")), "mfma_wait_states");
  EXPECT_EQ(across("s_nop 6|"), "");
}

TEST(Notes, AnLdsResultIsTakenForThereOnlyLongAfterAndNeverByAnMfma) {
  const auto across = [](int mfmas, const std::string& use,
                         const std::string& load = "ds_read_b64 v[2:3], v0|") {
    return of_code(load + times(mfmas, kOtherMfma) + use);
  };
  const std::string store = "global_store_dword v0, v2, s[0:1]";
  EXPECT_EQ(across(20, store), "register_in_flight");
  EXPECT_EQ(across(30, store), "distant_lds_use");
  EXPECT_EQ(across(30, "v_mfma_f32_16x16x16_f16 a[4:7], v[2:3], v[22:23], 0"), "register_in_flight");
  EXPECT_EQ(across(300, store, "global_load_dword v2, v0, s[0:1]|"), "register_in_flight");
}

TEST(Notes, ALoadIsTakenForOverOnlyBehindManyOthers) {
  const auto behind = [](int loads, int mfmas, const std::string& use) {
    return of_code("global_load_dword v2, v0, s[0:1]|" +
                   times(loads, "global_load_dwordx4 v[4:7], v0, s[0:1]") + times(mfmas, kOtherMfma) + use);
  };
  EXPECT_EQ(behind(19, 200, "v_mov_b32 v2, 0"), "register_in_flight");
  EXPECT_EQ(behind(20, 0, "v_mov_b32 v2, 0"), "load_far_behind");
  EXPECT_EQ(behind(29, 200, "v_mov_b32 v3, v2"), "register_in_flight");
  EXPECT_EQ(behind(30, 100, "v_mov_b32 v3, v2"), "register_in_flight");
  EXPECT_EQ(behind(30, 200, "v_mov_b32 v3, v2"), "load_far_behind");
}

/// Each of two waves has its own dwords at v1, and the other's at v3.
std::string of_two_waves(const std::string& text, int lds_bytes) {
  isa::Job job = job_of(as_lines("v_lshlrev_b32 v1, 2, v0|v_xor_b32 v3, 0x100, v1|ds_write_b32 v1, v0|"
                                 "s_waitcnt lgkmcnt(0)|s_barrier|" +
                                 text),
                        {buffer("a", 512)}, 1, 128);
  job.launches[0].lds_bytes = lds_bytes;
  return causes_in(check_execution(job));
}

TEST(Notes, AReadIsTakenToPrecedeADistantWriteOnlyIfNothingCanHoldItsWaveUp) {
  constexpr int kAllLds = 65536, kLittleLds = 4096;
  const std::string read = "ds_read_b32 v2, v3|", wait = "s_waitcnt lgkmcnt(0)|",
                    write = "ds_write_b32 v1, v3";
  const std::string long_time = times(12, kOtherMfma), load = "global_load_dword v4, v1, s[4:5]|";
  EXPECT_EQ(of_two_waves(read + wait + long_time + write, kAllLds), "distant_lds_race");
  EXPECT_EQ(of_two_waves(read + wait + times(6, kOtherMfma) + write, kAllLds), "lds_without_barrier");
  EXPECT_EQ(of_two_waves(read + wait + long_time + write, kLittleLds), "lds_without_barrier");
  EXPECT_EQ(of_two_waves(load + read + wait + long_time + write, kAllLds), "lds_without_barrier");
  EXPECT_EQ(of_two_waves(load + read + "s_barrier|" + long_time + write, kLittleLds), "distant_lds_race");
  EXPECT_EQ(of_two_waves(write + "|s_barrier|" + long_time + read, kAllLds), "lds_pending_at_barrier");
}

TEST(FalseAlarms, APrefetchThatNothingUsesRacesWithNothing) {
  const auto with = [](const std::string& between) {
    return of_two_waves("ds_read_b32 v2, v3|s_waitcnt lgkmcnt(0)|" + between + "ds_write_b32 v1, v2", 4096);
  };
  EXPECT_EQ(with("v_mov_b32 v2, 5|"), "");
  EXPECT_EQ(with("v_add_u32 v2, 5, v2|"), "lds_without_barrier");
}

TEST(FalseAlarms, EachEndingOfATwiceUnrolledLoopWaitsForItsOwnHalf) {
  const auto ending_with = [](const std::string& odd, const std::string& even) {
    const std::string count = "s_sub_u32 s1, s1, 1|s_cmp_eq_u32 s1, 0|";
    return of_code("s_mov_b32 s1, s0|again: s_waitcnt vmcnt(0)|global_load_dword v1, v0, s[4:5]|" + count +
                   "s_cbranch_scc1 done|s_waitcnt vmcnt(0)|global_load_dword v2, v0, s[4:5]|" + count +
                   "s_cbranch_scc0 again|done: s_and_b32 s2, s0, 1|s_cbranch_scc0 even|" + odd +
                   "|s_endpgm|even: " + even);
  };
  EXPECT_EQ(ending_with("v_mov_b32 v3, v2", "v_mov_b32 v3, v1"), "");
  EXPECT_EQ(ending_with("v_mov_b32 v3, v1", "v_mov_b32 v3, v1"), "register_in_flight");
}

}  // namespace
}  // namespace wavesim::sim
