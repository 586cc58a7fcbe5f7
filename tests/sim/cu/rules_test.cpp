// Each rule between two instructions of one wave, with its limit read from the device model.

#include <gtest/gtest.h>

#include <vector>

#include "tests/sim/cu/fixture.h"

namespace wavesim::sim {
namespace {

struct Rule {
  std::string name;
  const models::Device* device;
  std::string_view first, second;
  int gap;
  Cause cause;
};

void PrintTo(const Rule& rule, std::ostream* out) { *out << rule.name; }

std::vector<Rule> rules() {
  const models::CoreTiming& old = gfx942().core();
  const models::CoreTiming& wide = gfx950().core();
  constexpr std::string_view kCompare = "v_cmp_eq_u32_e32 vcc, v20, v21\n";
  constexpr std::string_view kRead = "ds_read_b32 v24, v1\n";
  constexpr std::string_view kPacked = "v_pk_mul_f32 v[20:21], v[22:23], v[24:25]\n";
  constexpr std::string_view kF32Mfma = "v_mfma_f32_16x16x4_f32 a[0:3], v4, v8, a[0:3]\n";
  constexpr std::string_view kFp8Mfma = "v_mfma_f32_16x16x128_f8f6f4 a[0:3], v[4:11], v[12:19], a[0:3]\n";
  return {
      {"ValuToLds", &gfx942(), kValu, kRead, old.interlocks.valu_to_memory, Cause::interlock},
      {"ValuToVmem", &gfx942(), kValu, kLoad, old.interlocks.valu_to_memory, Cause::interlock},
      {"CompareToScalar", &gfx942(), kCompare, kScalar, old.interlocks.valu_to_scalar, Cause::interlock},
      {"ReadLaneToScalar", &gfx950(), "v_readfirstlane_b32 s30, v20\n", kScalar,
       wide.interlocks.valu_to_scalar, Cause::interlock},
      {"CompareToBranch", &gfx942(), kCompare, "s_cbranch_vccz end\nend:\n", old.interlocks.valu_to_branch,
       Cause::interlock},
      {"ScalarToBranch", &gfx942(), kScalar, "s_cbranch_scc1 end\nend:\n", old.interlocks.scalar_to_branch,
       Cause::interlock},
      {"ScalarMaskToBranch", &gfx950(), "s_mov_b64 exec, -1\n", "s_cbranch_execz end\nend:\n", 8,
       Cause::interlock},
      {"ScalarToVmem", &gfx942(), kScalar, kLoad, old.interlocks.scalar_to_vmem, Cause::interlock},
      {"MfmaToMfma", &gfx942(), kMfma16, kMfma16, 16, Cause::mfma_busy},
      {"LongMfmaToMfma", &gfx950(), kWideMfma32, kWideMfma32, 32, Cause::mfma_busy},
      {"MfmaToOtherFamily", &gfx950(), kMfma16, kWideMfma32, 16 + wide.mfma.family_gap, Cause::mfma_busy},
      {"MfmaToPacked", &gfx942(), kMfma16, kPacked, 16 + old.mfma.packed_gap, Cause::mfma_busy},
      {"MfmaToDot", &gfx942(), kMfma16, "v_dot2c_f32_f16 v20, v21, v22\n", 16 + old.mfma.packed_gap,
       Cause::mfma_busy},
      {"WideMfmaToPacked", &gfx950(), kWideMfma32, kPacked, 32 + wide.mfma.wide_packed_gap, Cause::mfma_busy},
      {"WideMfmaToValu", &gfx950(), kWideMfma32, kValu,
       wide.mfma.valu_block + wide.mfma.valu_block_per_16_bytes, Cause::mfma_busy},
      {"WidestMfmaToValu", &gfx950(), kFp8Mfma, kValu,
       wide.mfma.valu_block + 2 * wide.mfma.valu_block_per_16_bytes, Cause::mfma_busy},
      {"WideMfmaToLds", &gfx950(), kWideMfma32, kRead, wide.mfma.wide_memory_block, Cause::mfma_busy},
      {"F32MfmaToValu", &gfx942(), kF32Mfma, kValu, 32 + old.mfma.packed_gap, Cause::mfma_busy},
      {"ScalarLoadToWait", &gfx942(), "s_load_dword s30, s[4:5], 0\n", "s_waitcnt lgkmcnt(0)\n",
       old.scalar_load_latency, Cause::scalar_wait},
  };
}

class RuleTest : public testing::TestWithParam<Rule> {
 protected:
  /// Offers the second instruction `offset` cycles after the first has issued. A load wakes the memory path
  /// first.
  static void expect_issue(int offset, bool held) {
    const Rule& rule = GetParam();
    const std::string filler = offset > kSlot ? fmt::format("s_nop {}\n", offset / kSlot - 2) : "";
    const traces::Run result = run(
        *rule.device, fmt::format("{}{}{}{}{}", kLoad, lane_addresses(4), rule.first, filler, rule.second));
    const traces::Issue& second = from_end(result, 1);
    EXPECT_EQ(second.issue - from_end(result, filler.empty() ? 2 : 3).issue, rule.gap);
    EXPECT_EQ(second.idle == Cause::none ? second.stall : second.idle, held ? rule.cause : Cause::none);
  }
};

TEST_P(RuleTest, HoldsAnInstructionThatIsOneSlotEarly) { expect_issue(GetParam().gap - kSlot, true); }
TEST_P(RuleTest, PassesAnInstructionThatIsOnTime) { expect_issue(GetParam().gap, false); }

INSTANTIATE_TEST_SUITE_P(Core, RuleTest, testing::ValuesIn(rules()),
                         [](const auto& info) { return info.param.name; });

TEST(Core, ABranchWaitsOnlyForItsOwnCondition) {
  const auto gap = [](std::string_view code) {
    return last_gap(run(gfx950(), fmt::format("{}{} end\nend:\n", lane_addresses(4), code)));
  };
  EXPECT_EQ(gap("s_xor_b64 s[20:21], exec, s[20:21]\ns_cbranch_execz"), 4);
  EXPECT_EQ(gap("s_xor_b64 s[20:21], exec, s[20:21]\ns_cbranch_scc1"), 8);
}

TEST(Core, TheGapToMemoryCountsFromATranscendentalsLastSlot) {
  EXPECT_EQ(last_gap(run(gfx950(), lane_addresses(4) + "v_exp_f32 v20, v21\nds_read_b32 v24, v1\n")), 16);
}

struct Pair {
  const models::Device* device;
  std::string_view first, second;
  Cycle gap;
};

/// The figures are those of thread traces, so they also guard the device files.
TEST(Core, AdjacentInstructionsAreAsFarApartAsOnSilicon) {
  constexpr std::string_view kWait = "s_waitcnt lgkmcnt(0)\n";
  const std::vector<Pair> pairs = {
      {&gfx942(), kScalar, kScalar, 4},
      {&gfx942(), kValu, kValu, 4},
      {&gfx942(), kValu, kScalar, 4},
      {&gfx942(), kMfma16, kValu, 4},
      {&gfx942(), kMfma16, "ds_read_b32 v24, v1\n", 4},
      {&gfx950(), kWideMfma32, kScalar, 4},
      {&gfx942(), "v_mul_lo_u32 v20, v21, v22\n", kValu, 4},
      {&gfx942(), "v_exp_f32 v20, v21\n", kScalar, 16},
      {&gfx950(), "v_exp_f32 v20, v21\n", kValu, 8},
      {&gfx950(), "v_permlane32_swap_b32 v20, v21\n", kValu, 8},
      {&gfx942(), kScalar, "s_nop 4\n", 20},
      {&gfx942(), kScalar, "s_setprio 1\n", 4},
      {&gfx942(), kScalar, kWait, 4},
      {&gfx942(), kScalar, "s_barrier\n", 8},
      {&gfx942(), "ds_write_b32 v1, v2\n", kScalar, 8},
      {&gfx942(), "ds_write_b64 v1, v[2:3]\n", kScalar, 12},
      {&gfx950(), "ds_write_b128 v1, v[4:7]\n", kScalar, 20},
      {&gfx950(), "ds_bpermute_b32 v20, v1, v2\n", kScalar, 8},
      {&gfx942(), "global_store_dword v1, v2, s[4:5]\n", "global_store_dword v1, v2, s[4:5]\n", 8},
  };
  for (const Pair& pair : pairs) {
    const std::string code = fmt::format("{}{}", pair.first, pair.second);
    EXPECT_EQ(last_gap(run(*pair.device, lane_addresses(16) + code)), pair.gap) << code;
  }
}

TEST(Core, AnIdleLdsAnswersAsFastAsOnSilicon) {
  struct Access {
    const models::Device* device;
    std::string_view text;
    int stride;
    Cycle latency;
  };
  const std::vector<Access> accesses = {
      {&gfx942(), "ds_read_b64 v[4:5], v1", 8, 52},
      {&gfx942(), "ds_write_b64 v1, v[4:5]", 8, 56},
      {&gfx950(), "ds_read_b32 v4, v1", 4, 44},
      {&gfx950(), "ds_read_b64 v[4:5], v1", 8, 44},
      {&gfx950(), "ds_read_b64_tr_b16 v[4:5], v1", 8, 44},
      {&gfx950(), "ds_read_b128 v[4:7], v1", 16, 48},
      {&gfx950(), "ds_bpermute_b32 v4, v1, v2", 4, 52},
      {&gfx950(), "ds_write_b32 v1, v4", 4, 52},
      {&gfx950(), "ds_write_b64 v1, v[4:5]", 8, 56},
      {&gfx950(), "ds_write_b128 v1, v[4:7]", 16, 68},
  };
  for (const Access& access : accesses) {
    const traces::Run result = run(*access.device, fmt::format("{}{}\ns_waitcnt lgkmcnt(0)\n",
                                                               lane_addresses(access.stride), access.text));
    EXPECT_EQ(last_gap(result), access.latency) << access.text;
    EXPECT_EQ(from_end(result, 1).stall, Cause::lds_wait);
  }
}

TEST(Core, Gfx950AnswersSimdZeroOneSlotLater) {
  const traces::Run result = run(gfx950(), lane_addresses(4) + "ds_read_b32 v4, v1\n", 4);
  for (int wave = 0; wave < 4; ++wave)
    EXPECT_EQ(from_end(result, 1, wave).latency, result.waves[wave].simd == 0 ? 48 : 44);
}

TEST(Core, AScaledMfmaStartsLateOnlyInAnIdlePipe) {
  constexpr std::string_view kScaled =
      "v_mfma_scale_f32_16x16x128_f8f6f4 a[0:3], v[4:7], v[8:11], a[0:3], v12, v13 op_sel_hi:[0,0,0] cbsz:4 "
      "blgp:4\n";
  EXPECT_EQ(last_gap(run(gfx950(), repeat(2, kScaled))), 20);
  EXPECT_EQ(last_gap(run(gfx950(), repeat(3, kScaled))), 16);
}

TEST(Core, ADeviceCanForbidValuWorkBesideMfmas) {
  const models::Device device = gfx942().with("core.mfma.overlaps_valu", 0, "test");
  EXPECT_EQ(last_gap(run(device, fmt::format("{}{}", kMfma16, kValu))), 16);
}

/// The branch stands `before` bytes into a block, and jumps over `skipped` bytes to an 8-byte instruction.
Cycle gap_after_branch(bool taken, int before, int skipped) {
  return last_gap(
      run(gfx942(), fmt::format("s_cmp_eq_u32 0, 0\n.p2align 5\n{}s_cbranch_scc{:d} there\n{}"
                                "there:\nv_add3_u32 v20, v21, v22, v23\n",
                                repeat(before / 4, "s_nop 7\n"), taken, repeat(skipped / 4, kScalar))));
}

TEST(Fetch, AnUntakenBranchCostsOnlyWhatLiesBeyondItsBlock) {
  EXPECT_EQ(gap_after_branch(false, 20, 0), 4);
  EXPECT_EQ(gap_after_branch(false, 24, 0), 20);
  EXPECT_EQ(gap_after_branch(false, 28, 0), 20);
}

TEST(Fetch, ATakenBranchWaitsForEachBlockOfItsTarget) {
  EXPECT_EQ(gap_after_branch(true, 4, 24), 20);
  EXPECT_EQ(gap_after_branch(true, 4, 48), 20);
  EXPECT_EQ(gap_after_branch(true, 4, 52), 36);
}

TEST(Fetch, MisalignedLongInstructionsTakeFiveCyclesEach) {
  const std::string body = repeat(64, "v_pk_mul_f32 v[20:21], v[22:23], v[24:25]\n");
  const double aligned = loop_cycles(run(gfx950(), loop_of(body)));
  EXPECT_EQ(aligned, 288);
  EXPECT_NEAR(loop_cycles(run(gfx950(), loop_of("s_nop 0\n" + body))), aligned + 64, kSlot);
}

TEST(Core, TheMemoryPathWakesLateAfterALongPause) {
  const models::VectorMemoryTiming& timing = gfx942().core().vmem;
  const auto stall_after = [](int pause) {
    const traces::Issue load =
        from_end(run(gfx942(), fmt::format("{0}s_sleep {1}\n{0}", kLoad, pause / 64)), 1);
    return load.issue - load.attempt;
  };
  EXPECT_EQ(stall_after(timing.sleep_after), 0);
  EXPECT_EQ(stall_after(timing.sleep_after + 128), timing.wake_cycles);
}

TEST(Counters, AWaitNamesTheLoadThatReleasedIt) {
  const traces::Run result = run(gfx942(), lane_addresses(16) + repeat(3, kLoad) + "s_waitcnt vmcnt(1)\n");
  const traces::Issue& wait = from_end(result, 1);
  const traces::Issue& load = from_end(result, 3);
  EXPECT_EQ(wait.stall, Cause::memory_wait);
  EXPECT_EQ(&result.waves[0].issues.at(wait.waited_for), &load);
  EXPECT_EQ(wait.issue, load.issue + load.latency);
}

TEST(Counters, AScalarLoadOvertakesAnLdsRead) {
  const std::string both = lane_addresses(16) + "ds_read_b128 v[4:7], v1\ns_load_dword s30, s[4:5], 0\n";
  EXPECT_EQ(from_end(run(gfx942(), both + "s_waitcnt lgkmcnt(1)\n"), 1).stall, Cause::scalar_wait);
  EXPECT_EQ(from_end(run(gfx942(), both + "s_waitcnt lgkmcnt(0)\n"), 1).stall, Cause::lds_wait);
}

TEST(Counters, AFullCounterStopsTheNextLoad) {
  const models::Device slow = gfx942().with("memory.l2.latency", 600, "test");
  const traces::Run result = run(slow, lane_addresses(4) + repeat(64, "global_load_dword v24, v1, s[4:5]\n"));
  const traces::Issue& first = from_end(result, 64);
  EXPECT_LT(from_end(result, 2).issue, first.issue + first.latency);
  EXPECT_EQ(from_end(result, 1).issue, first.issue + first.latency);
  EXPECT_EQ(from_end(result, 1).stall, Cause::memory_busy);
}

TEST(Counters, AWaveEndsOnlyWhenItsMemoryOperationsHave) {
  const traces::Run result = run(gfx942(), kLoad);
  EXPECT_EQ(result.waves[0].end, from_end(result, 1).issue + from_end(result, 1).latency);
}

}  // namespace
}  // namespace wavesim::sim
