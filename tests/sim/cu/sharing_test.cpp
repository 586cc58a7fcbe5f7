// Several waves on one compute unit: throughput against theory, and who wins a contest.

#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <set>

#include "tests/sim/cu/fixture.h"
#include "tests/support/expect_error.h"

namespace wavesim::sim {
namespace {

/// Cycles for each instruction of a long loop, in one of the waves. The barrier keeps them abreast.
double cycles_each(const models::Device& device, std::string_view instruction, int waves, int stride = 16) {
  constexpr int kCount = 512;
  const std::string body = repeat(kCount, instruction) + "s_barrier\n";
  return loop_cycles(run(device, lane_addresses(stride) + loop_of(body), waves)) / kCount;
}

#define EXPECT_ABOUT(value, expected) EXPECT_NEAR(value, expected, 0.03 * (expected))

TEST(Throughput, WavesOfOneSimdShareItsMatrixCore) {
  EXPECT_ABOUT(cycles_each(gfx942(), kMfma16, 4), 16);
  EXPECT_ABOUT(cycles_each(gfx942(), kMfma16, 8), 32);
  EXPECT_ABOUT(cycles_each(gfx950(), kWideMfma32, 16), 128);
}

TEST(Throughput, WavesOfOneSimdShareItsScalarSlot) { EXPECT_ABOUT(cycles_each(gfx942(), kScalar, 8), 8); }

TEST(Throughput, OnlySimpleValuInstructionsShareASlot) {
  EXPECT_ABOUT(cycles_each(gfx942(), kValu, 8), 4);
  EXPECT_ABOUT(cycles_each(gfx942(), kValu, 16), 8);
  EXPECT_ABOUT(cycles_each(gfx942(), "v_add_u32_e32 v20, s4, v22\n", 8), 8);
  EXPECT_ABOUT(cycles_each(gfx942(), "v_rcp_f32 v20, v21\n", 8), 32);
  EXPECT_ABOUT(cycles_each(gfx942().with("core.valu.pairing", 0, "test"), kValu, 8), 8);
}

TEST(Throughput, OneWaveGetsHalfOfTheLdsBandwidth) {
  EXPECT_ABOUT(cycles_each(gfx942(), "ds_read_b128 v[4:7], v1\n", 1), 16);
  EXPECT_ABOUT(cycles_each(gfx942(), "ds_read_b128 v[4:7], v1\n", 4), 32);
  EXPECT_ABOUT(cycles_each(gfx942(), "ds_write_b64 v1, v[4:5]\n", 4, 8), 24);
}

/// As measured by ROCm/gfx950-gluon-tutorials.
TEST(Throughput, BankConflictsSlowReadsAsOnSilicon) {
  struct Row {
    int stride;
    double four_waves, one_wave;
  };
  for (const Row row : {Row{16, 16, 8}, Row{32, 32, 8}, Row{64, 64, 16}, Row{128, 128, 32}}) {
    EXPECT_ABOUT(cycles_each(gfx950(), "ds_read_b128 v[4:7], v1\n", 4, row.stride), row.four_waves);
    EXPECT_ABOUT(cycles_each(gfx950(), "ds_read_b128 v[4:7], v1\n", 1, row.stride), row.one_wave);
  }
}

TEST(Throughput, TheAddressUnitTakesSixteenCyclesForAWideLoad) {
  EXPECT_ABOUT(cycles_each(gfx942(), kLoad, 1), 16);
  EXPECT_ABOUT(cycles_each(gfx942(), kLoad, 4), 64);
  EXPECT_ABOUT(cycles_each(gfx942(), "global_load_dwordx3 v[24:26], v1, s[4:5]\n", 1, 12), 16);
}

/// As measured by lijinpei-amd/amdgpu_mfma_co_exec_bench and tingqli/pyhip.
TEST(Throughput, AnMfmaHidesPlainValuWorkButNotPackedF32) {
  const auto beside = [](const models::Device& device, std::string_view mfma, std::string_view other) {
    return cycles_each(device, fmt::format("{}{}", mfma, other), 1);
  };
  constexpr std::string_view kPacked = "v_pk_mul_f32 v[20:21], v[22:23], v[24:25]\n";
  EXPECT_ABOUT(beside(gfx942(), kMfma16, repeat(2, kValu)), 16);
  EXPECT_ABOUT(beside(gfx942(), kMfma16, repeat(4, kValu)), 20);
  EXPECT_ABOUT(beside(gfx942(), kMfma16, "v_exp_f32 v20, v21\n"), 20);
  EXPECT_ABOUT(beside(gfx942(), kMfma16, kPacked), 28);
  EXPECT_ABOUT(beside(gfx950(), kWideMfma32, repeat(6, kValu)), 32);
  EXPECT_ABOUT(beside(gfx950(), kWideMfma32, repeat(3, "v_exp_f32 v20, v21\n")), 32);
  EXPECT_ABOUT(beside(gfx950(), kWideMfma32, kPacked), 48);
}

/// Whole loops as those benchmarks ran them, with their measured cycles per iteration.
TEST(Throughput, PublishedLoopsAreWithinFourPercent) {
  struct Case {
    const models::Device* device;
    int waves, stride;
    std::string body;
    double cycles;
  };
  const std::string reads = repeat(32, "ds_read_b128 v[8:11], v1\n");
  const std::string hidden =
      repeat(64, fmt::format("{}{}", kMfma16, repeat(2, "v_fmac_f32 v20, v21, v22\n")));
  const std::string packed =
      repeat(64, fmt::format("{}v_pk_mul_f32 v[20:21], v[22:23], v[24:25]\n", kMfma16));
  for (const Case& loop : {Case{&gfx950(), 4, 16, reads, 512}, Case{&gfx950(), 4, 64, reads, 2048},
                           Case{&gfx942(), 1, 0, hidden, 1037}, Case{&gfx950(), 1, 0, hidden, 1037},
                           Case{&gfx942(), 1, 0, packed, 1805}}) {
    const traces::Run result =
        run(*loop.device, lane_addresses(loop.stride) + loop_of(loop.body), loop.waves);
    EXPECT_NEAR(loop_cycles(result), loop.cycles, 0.04 * loop.cycles);
  }
}

TEST(Queues, TheLdsTakesABurstAtFullRateAndThenPushesBack) {
  const traces::Run result = run(gfx942(), lane_addresses(8) + repeat(24, "ds_read_b64 v[4:5], v1\n"));
  EXPECT_EQ(from_end(result, 17).stall, Cause::none);
  EXPECT_EQ(from_end(result, 1).stall, Cause::lds_busy);
  EXPECT_EQ(from_end(result, 1).latency, 88);
}

TEST(Queues, ConflictsAreNamedAsTheCause) {
  const traces::Run result =
      run(gfx942(), lane_addresses(128) + "ds_read_b32 v4, v1\ns_waitcnt lgkmcnt(0)\n");
  EXPECT_EQ(from_end(result, 1).stall, Cause::lds_conflict);
  ASSERT_EQ(result.lds_accesses.size(), 1);
  EXPECT_EQ(result.lds_accesses[0].cycles, 64);
}

/// Waves 0 and 4 share a SIMD. They leave the barrier together, and wave 4 runs `younger` first.
traces::Run contest(std::string_view younger, std::string_view code) {
  return run(gfx942(),
             fmt::format("v_readfirstlane_b32 s30, v0\ns_cmp_lt_u32 s30, 256\ns_cbranch_scc1 meet\n{}"
                         "meet:\ns_nop 15\ns_barrier\n{}",
                         younger, code),
             8);
}

TEST(Arbitration, TheOlderWaveWinsEveryTime) {
  const traces::Run result = contest("s_nop 0\n", repeat(4, kMfma16));
  EXPECT_EQ(from_end(result, 4, 4).issue, from_end(result, 1, 0).issue + 16);
  EXPECT_EQ(from_end(result, 4, 4).stall, Cause::mfma_busy);
}

TEST(Arbitration, PriorityBeatsAge) {
  const traces::Run result = contest("s_setprio 1\n", repeat(4, kScalar));
  EXPECT_EQ(from_end(result, 4, 0).issue, from_end(result, 1, 4).issue + kSlot);
  EXPECT_EQ(from_end(result, 4, 0).stall, Cause::arbitration);
}

TEST(Arbitration, TheSimdsOfAPairTakeTurnsAtTheLds) {
  const traces::Run result = run(gfx942(), lane_addresses(4) + repeat(3, "ds_read_b32 v4, v1\n"), 4);
  std::map<Cycle, int> simd_at;
  for (int wave = 0; wave < 4; ++wave) {
    if (result.waves[wave].simd >= 2) continue;
    for (int read = 1; read <= 3; ++read)
      simd_at[from_end(result, read, wave).issue] = result.waves[wave].simd;
  }
  std::vector<int> order;
  for (const auto& [cycle, simd] : simd_at) order.push_back(simd);
  EXPECT_EQ(order, (std::vector{0, 1, 0, 1, 0, 1}));
}

TEST(Arbitration, ASimdKeepsTheMemoryBusForItsBurst) {
  const traces::Run result = run(gfx942(), lane_addresses(16) + repeat(2, kLoad), 4);
  std::vector<Cycle> firsts;
  for (int wave = 0; wave < 4; ++wave) {
    EXPECT_EQ(last_gap(result, wave), kSlot);
    firsts.push_back(from_end(result, 2, wave).issue);
  }
  EXPECT_EQ(std::ranges::max(firsts) - std::ranges::min(firsts), 6 * kSlot);
}

/// As `contest`, but the two waves of a SIMD then run different code.
traces::Run side_by_side(const models::Device& device, std::string_view older, std::string_view younger) {
  return run(
      device,
      fmt::format("v_readfirstlane_b32 s30, v0\n{}s_cmp_lt_u32 s30, 256\ns_cbranch_scc1 older\n.p2align 5\n"
                  "s_barrier\ns_nop 0\n{}s_endpgm\n.p2align 5\nolder:\ns_barrier\ns_nop 0\n{}",
                  lane_addresses(4), younger, older),
      8);
}

/// Cycles from the older wave's last instruction to the younger's, which are offered in the same slot.
Cycle lag(const models::Device& device, std::string_view older, std::string_view younger) {
  // The first instructions keep the VALU awake until the throttle has ended.
  const std::string prologue = repeat(64, "v_mov_b32 v30, 0\n");
  const traces::Run result =
      side_by_side(device, prologue + std::string(older), prologue + std::string(younger));
  EXPECT_EQ(from_end(result, 1, 4).attempt, from_end(result, 1, 0).attempt);
  return from_end(result, 1, 4).issue - from_end(result, 1, 0).issue;
}

TEST(Arbitration, TwoWavesShareAValuSlotIfEachFindsAPipe) {
  constexpr std::string_view kFloat = "v_fma_f32 v20, v21, v22, 1.0\n";
  constexpr std::string_view kCompare = "v_cmp_eq_u32_e32 vcc, v20, v21\n";
  constexpr std::string_view kConvert = "v_cvt_f32_u32_e32 v20, v21\n";
  constexpr std::string_view kWide = "v_mad_u64_u32 v[20:21], s[20:21], v22, v23, 0\n";
  constexpr std::string_view kPacked = "v_pk_mul_f32 v[20:21], v[22:23], v[24:25]\n";
  struct Row {
    std::string_view older, younger;
    bool shared;
  };
  for (const Row& row : {
           Row{kValu, kValu, true},
           Row{kValu, kFloat, true},
           Row{kValu, kCompare, false},
           Row{kValu, kWide, false},
           Row{kValu, "v_lshlrev_b32_e32 v20, 1, v21\n", false},
           Row{kCompare, kValu, true},
           Row{kCompare, kConvert, false},
           Row{kConvert, kFloat, true},
           Row{kFloat, kCompare, true},
           Row{kFloat, kWide, true},
           Row{kFloat, kPacked, false},
           Row{kFloat, "v_readfirstlane_b32 s20, v20\n", false},
           Row{kFloat, "v_or_b32_sdwa v20, v21, v22 src1_sel:WORD_1\n", false},
           Row{kWide, kValu, false},
           Row{kPacked, kValu, false},
           Row{"v_mul_lo_u32 v20, v21, v22\n", kValu, false},
           Row{"v_cvt_pk_bf16_f32 v20, v21, v22\n", kValu, false},
           Row{"v_mov_b32_e32 v20, s4\n", "v_cndmask_b32_e32 v20, v21, v22, vcc\n", false},
       }) {
    EXPECT_EQ(lag(gfx950(), row.older, row.younger), row.shared ? 0 : kSlot) << row.older << row.younger;
  }
}

TEST(Arbitration, NoValuSlotIsSharedInAnMfmasShadow) {
  const auto lag_at = [](Cycle offset) {
    return lag(gfx950(), fmt::format("{}s_nop {}\n{}", kWideMfma32, offset / kSlot - 2, kValu),
               fmt::format("s_nop {}\n{}", offset / kSlot - 1, kValu));
  };
  EXPECT_EQ(lag_at(40), kSlot);
  EXPECT_EQ(lag_at(44), 0);
}

TEST(Arbitration, AnMfmaBeatsAnOlderWavesValuInstructionOfTheSamePriority) {
  constexpr std::string_view kScaled =
      "v_mfma_scale_f32_16x16x128_f8f6f4 a[0:3], v[4:7], v[8:11], a[0:3], v2, v3 cbsz:4 blgp:4\n";
  EXPECT_EQ(lag(gfx950(), kValu, kWideMfma32), -8);
  EXPECT_LT(lag(gfx950(), kValu, kScaled), 0);
  EXPECT_EQ(lag(gfx950(), fmt::format("s_setprio 1\n{}", kValu), fmt::format("s_nop 0\n{}", kWideMfma32)),
            kSlot);
}

TEST(Arbitration, ThreeSourcesYieldToAnLdsWriteWhileAnMfmaReads) {
  const auto stalls = [](std::string_view valu) {
    const traces::Run result =
        side_by_side(gfx942(), fmt::format("{}{}", kMfma16, valu), "ds_write_b64 v1, v[2:3]\n");
    return from_end(result, 1).issue - from_end(result, 1).attempt;
  };
  EXPECT_EQ(stalls(kValu), 0);
  EXPECT_EQ(stalls("v_fma_f32 v20, v21, v22, v23\n"), kSlot);
}

TEST(Arbitration, ASimdThatItsMfmaBlocksKeepsItsTurnAtTheLds) {
  // Waves 0 and 2 are on the two SIMDs of a pair. Only the first issues an MFMA.
  const traces::Run result =
      run(gfx950(),
          fmt::format("v_readfirstlane_b32 s30, v0\n{}s_cmp_eq_u32 s30, 0\ns_cbranch_scc1 first\n.p2align 5\n"
                      "s_barrier\ns_nop 0\n{}s_endpgm\n.p2align 5\nfirst:\ns_barrier\n{}{}",
                      lane_addresses(4), "ds_read_b32 v4, v1\n", kWideMfma32, "ds_read_b32 v4, v1\n"),
          3);
  EXPECT_EQ(from_end(result, 1, 2).attempt, from_end(result, 1, 0).attempt);
  EXPECT_EQ(from_end(result, 1, 2).issue, from_end(result, 1, 0).issue + kSlot);
  EXPECT_EQ(from_end(result, 1, 1).stall, Cause::none);
}

TEST(IssueThrottle, Gfx950ThrottlesValuWorkAfterAPause) {
  const int pause = gfx950().core().valu.throttle_pause;
  const auto burst_cycles = [](const models::Device& device, Cycle gap) {
    const traces::Run result = run(device,
                                   fmt::format("{}s_barrier\n{}s_nop {}\n{}", repeat(64, kValu), kValu,
                                               gap / kSlot - 1, repeat(6, kValu)),
                                   4);
    Cycle last = 0;
    for (int wave = 0; wave < 4; ++wave) last = std::max(last, from_end(result, 1, wave).issue);
    return last - from_end(result, 6).attempt;
  };
  EXPECT_EQ(pause, 16);
  EXPECT_EQ(burst_cycles(gfx950(), pause), 5 * kSlot);
  EXPECT_EQ(burst_cycles(gfx950(), pause + kSlot), 4 * 5 * kSlot);
  EXPECT_EQ(burst_cycles(gfx942(), pause + kSlot), 5 * kSlot);
}

TEST(IssueThrottle, TheFirstSlotThatSeveralSimdsWantIsSpared) {
  // Wave 0 ends the pause alone, a slot before the others join it.
  const traces::Run result =
      run(gfx950(),
          fmt::format("v_readfirstlane_b32 s30, v0\ns_cmp_eq_u32 s30, 0\ns_cbranch_scc1 first\n.p2align 5\n"
                      "s_barrier\ns_nop 0\n{0}{0}s_endpgm\n.p2align 5\nfirst:\ns_barrier\n{0}{0}{0}",
                      kValu),
          4);
  std::set<Cycle> spared, throttled;
  for (int wave = 0; wave < 4; ++wave) {
    spared.insert(from_end(result, 2, wave).issue);
    throttled.insert(from_end(result, 1, wave).issue);
  }
  EXPECT_EQ(spared.size(), 1);
  EXPECT_EQ(throttled.size(), 4);
}

TEST(Barrier, AllWavesPassJustAfterTheLastArrives) {
  const traces::Run result = contest("s_nop 15\n", "");
  const Cycle last_arrival = from_end(result, 1, 7).attempt;
  for (int wave = 0; wave < 8; ++wave) {
    EXPECT_EQ(from_end(result, 1, wave).issue, last_arrival + gfx942().core().barrier_cycles);
    EXPECT_EQ(from_end(result, 1, wave).stall, Cause::barrier);
  }
}

TEST(Barrier, AWaveThatHasEndedIsNotWaitedFor) {
  const traces::Run result = contest("s_nop 15\ns_nop 15\ns_endpgm\n", "");
  EXPECT_GT(from_end(result, 1, 0).issue, result.waves[4].end);
}

TEST(Record, EveryCycleHasExactlyOneCause) {
  const std::string body = fmt::format(
      "{}ds_read_b128 v[4:7], v1\n{}{}v_exp_f32 v20, v21\nv_cmp_eq_u32 vcc, v20, v21\n{}s_waitcnt vmcnt(0)\n"
      "ds_write_b128 v1, v[24:27]\ns_waitcnt lgkmcnt(0)\ns_barrier\n",
      kLoad, repeat(3, kWideMfma32), repeat(5, kValu), kScalar);
  const traces::Run result = run(gfx950(), lane_addresses(32) + loop_of(body), 8, 2);
  ASSERT_EQ(result.waves.size(), 16);
  for (const traces::WaveRun& wave : result.waves) {
    Cycle ready = wave.begin;
    for (const traces::Issue& issue : wave.issues) {
      ASSERT_GE(issue.attempt, ready);
      ASSERT_GE(issue.issue, issue.attempt);
      ASSERT_EQ(issue.issue % kSlot, 0);
      ASSERT_EQ(issue.idle != Cause::none, issue.attempt > ready);
      ASSERT_EQ(issue.stall != Cause::none, issue.issue > issue.attempt);
      ready = issue.issue + kSlot;
    }
    EXPECT_GE(wave.end, ready);
  }
}

TEST(Standalone, SlowerMemoryShowsInTheLoop) {
  const auto program = std::make_shared<const isa::Program>(isa::parse_program(
      loop_of(fmt::format("{}s_waitcnt vmcnt(0)\n", kLoad)) + "s_endpgm\n", gfx942().target()));
  const double from_l2 = loop_cycles(run_standalone(program, gfx942(), {}));
  EXPECT_GT(loop_cycles(run_standalone(program, gfx942(), {.served_by = ServedBy::hbm})), 2 * from_l2);
}

/// The length of a wave that runs two nested loops, with the iterations that it skipped.
double nested_cycles(int outer_iterations, int inner_iterations) {
  const traces::Run result =
      run(gfx942(), fmt::format("s_mov_b32 s30, {}\nouter:\ns_mov_b32 s20, {}\n{}"
                                "s_sub_u32 s30, s30, 1\ns_cmp_lg_u32 s30, 0\ns_cbranch_scc1 outer\n",
                                outer_iterations, inner_iterations, loop_of(repeat(4, kMfma16))));
  const traces::WaveRun& wave = result.waves[0];
  EXPECT_LT(wave.issues.size(), 100'000);
  auto cycles = static_cast<double>(wave.end - wave.begin);
  for (const traces::Skip& skip : wave.skips) cycles += static_cast<double>(skip.cycles);
  return cycles;
}

TEST(Standalone, LongLoopsSkipIterationsButCountTheirCycles) {
  const double iteration = nested_cycles(1, 250) / 250;
  EXPECT_ABOUT(nested_cycles(1, 100'000), 100'000 * iteration);
  EXPECT_ABOUT(nested_cycles(1000, 1000), 1'000'000 * iteration);
}

TEST(Standalone, StatesTheMemoryLatencyOnlyIfItMatters) {
  const auto states_latency = testing::Contains(testing::HasSubstr("served by the L2"));
  EXPECT_THAT(run(gfx942(), kLoad).assumptions, states_latency);
  EXPECT_THAT(run(gfx942(), kValu).assumptions, testing::Not(states_latency));
}

TEST(Standalone, RefusesMoreWavesThanSlots) { EXPECT_INPUT_ERROR(run(gfx942(), kValu, 16, 3), "wave slots"); }

}  // namespace
}  // namespace wavesim::sim
