#include "sim/check/execution.h"

#include <gmock/gmock.h>

#include "sim/check/equivalence.h"
#include "sim/exec/endless_loop.h"
#include "tests/sim/exec/fixture.h"

namespace wavesim::sim {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Role = isa::Buffer::Role;

/// As "race 3 9: message".
std::vector<std::string> findings(const isa::Job& job, const ExecutionCheckOptions& options = {}) {
  std::vector<std::string> texts;
  for (const Finding& finding : check_execution(job, options).findings) {
    std::string& text = texts.emplace_back(name(finding.kind()));
    for (const int instruction : finding.instructions) text += " " + std::to_string(instruction);
    text += ": " + finding.message;
  }
  return texts;
}

isa::Job bare(const std::string& text, int work_items = 64) { return {{bare_launch(text, work_items)}}; }

/// Both waves have the same 64 dword addresses in v1; the first runs `first`, and the second `second`.
isa::Job two_waves(const std::string& first, const std::string& second) {
  return bare(R"(
      v_and_b32 v1, 63, v0
      v_lshlrev_b32 v1, 2, v1
      v_readfirstlane_b32 s0, v0
      s_cmp_lt_u32 s0, 64
      s_cbranch_scc0 second
      )" + first + "\n s_endpgm\n second:\n" +
                  second + "\n s_endpgm",
              128);
}

const std::string kRead = "ds_read_b32 v2, v1\n";
const std::string kWrite = "ds_write_b32 v1, v0\n";
const std::string kLoad = "s_mov_b32 m0, 0\n buffer_load_dword v1, s[4:7], 0 offen lds\n";
const std::string kWait = "s_waitcnt vmcnt(0) lgkmcnt(0)\n";
const std::string kBarrier = "s_barrier\n";

TEST(Races, OnlyAWaitAndThenABarrierOrderTwoWaves) {
  const std::vector<std::pair<std::string, std::string>> pairs = {
      {kRead, kWrite}, {kWrite, kRead}, {kWrite, kWrite}, {kLoad, kRead}, {kRead, kLoad}};
  const auto races = ElementsAre(HasSubstr("race"));
  for (const auto& [earlier, later] : pairs) {
    SCOPED_TRACE(earlier + later);
    EXPECT_THAT(findings(two_waves(earlier + kWait + kBarrier, kBarrier + later)), IsEmpty());
    EXPECT_THAT(findings(two_waves(kBarrier + later, earlier + kWait + kBarrier)), IsEmpty());
    EXPECT_THAT(findings(two_waves(earlier + kBarrier + kWait, kBarrier + later)), races);
    EXPECT_THAT(findings(two_waves(kBarrier + later, earlier + kBarrier + kWait)), races);
    EXPECT_THAT(findings(two_waves(earlier + kWait, later)), races);
  }
}

TEST(Races, NameBothInstructionsAndTheCounter) {
  EXPECT_THAT(findings(two_waves(kRead + kBarrier + kWait, kBarrier + kWrite)),
              ElementsAre("race 5 10: wave 1 writes LDS byte 0 while wave 0's read of it may still be "
                          "pending; wait for lgkmcnt before the barrier between them"));
}

TEST(Races, GoByTheByte) {
  EXPECT_THAT(findings(two_waves("ds_write_b16 v1, v0", "ds_write_b16 v1, v0 offset:2")), IsEmpty());
  EXPECT_THAT(findings(two_waves(kWrite, "ds_read_b32 v2, v1 offset:256")), IsEmpty());
  EXPECT_THAT(findings(two_waves(kWrite, "ds_read_u8 v2, v1 offset:255")),
              ElementsAre(HasSubstr("byte 255")));
}

TEST(Races, SpareReadsAtomicsAndEqualWrites) {
  for (const std::string& both :
       {kRead, std::string("ds_add_u32 v1, v0"), std::string("ds_write_b32 v1, v1")}) {
    EXPECT_THAT(findings(two_waves(both, both)), IsEmpty()) << both;
  }
}

TEST(Races, AnEqualWriteIsNoExcuseOnceTheOtherWaveHasUsedAnotherValue) {
  const std::string equal = "ds_write_b32 v1, v1\n";
  for (const std::string& before : {kRead, std::string("v_mov_b32 v2, 7\n ds_write_b32 v1, v2\n")}) {
    EXPECT_THAT(findings(two_waves(before + equal, equal)), ElementsAre(HasSubstr("race"))) << before;
  }
  EXPECT_THAT(findings(two_waves(equal + kRead + equal, equal)), IsEmpty());
}

TEST(Races, AnEqualWriteIsNoExcuseOnceATileHasReplacedTheValue) {
  const std::string clear = "v_mov_b32 v3, 0\n ds_write_b32 v1, v3\n";
  const std::string wide = "v_lshlrev_b32 v8, 2, v1\n ds_write_b128 v8, v[4:7]\n";
  const auto clears_again_after = [&](const std::string& fill) {
    return findings(two_waves(clear + kWait + fill + kWait + kBarrier + kRead, kBarrier + clear));
  };
  EXPECT_THAT(clears_again_after(""), IsEmpty());
  EXPECT_THAT(clears_again_after(wide), ElementsAre(HasSubstr("race")));
  EXPECT_THAT(clears_again_after(kLoad), ElementsAre(HasSubstr("race")));
}

TEST(Races, OneAddressThatEveryLaneWritesIsARaceOnlyIfTheValuesDiffer) {
  EXPECT_THAT(findings(bare("v_mov_b32 v1, 0\n" + kWrite + "s_endpgm", 128)), ElementsAre(HasSubstr("race")));
  const Verdict shared =
      check_execution(bare("v_mov_b32 v1, 0\n v_mov_b32 v0, s9\n" + kWrite + "s_endpgm", 128));
  EXPECT_THAT(shared.findings, IsEmpty());
  EXPECT_THAT(shared.unchecked, testing::Contains(HasSubstr("same values")));
}

TEST(Races, SpareWritesOfUnknownValuesThatComeFromTheSameData) {
  const auto writing = [](const std::string& address) {
    const std::string both = "global_load_dword v2, " + address + ", s[4:5]\n" + kWait +
                             "v_exp_f32 v2, v2\n ds_write_b32 v1, v2\n" + kRead;
    return findings(two_waves(both, both));
  };
  EXPECT_THAT(writing("v1"), IsEmpty());
  EXPECT_THAT(writing("v0"), testing::Contains(HasSubstr("race")));
  EXPECT_THAT(findings(two_waves(kLoad, kLoad)), IsEmpty());
  EXPECT_THAT(findings(two_waves(kLoad, "v_add_u32 v1, 4, v1\n" + kLoad)), ElementsAre(HasSubstr("race")));
}

TEST(Races, AreFoundOnEitherSideOfAnUnknownBranch) {
  for (const std::string branch : {"s_cbranch_scc0", "s_cbranch_scc1"}) {
    const std::string skips_wait = kWrite + "s_cmp_eq_u32 s9, 0\n" + branch + " skip\n" + kWait +
                                   "ds_read_b32 v3, v1\n" + kWait + "skip:\n";
    EXPECT_THAT(findings(two_waves(skips_wait + kBarrier, kBarrier + kRead)), ElementsAre(HasSubstr("race")));
  }
}

TEST(Races, AreFoundBehindTestsOfConstantsBitsAndOtherRegisters) {
  for (const std::string skips :
       {"s_cmp_eq_u32 s9, 7\n s_cbranch_scc0", "s_cmpk_eq_u32 s9, 300\n s_cbranch_scc0",
        "s_cmp_eq_u32 s9, s10\n s_cbranch_scc1", "s_cmp_lt_u32 s9, s10\n s_cbranch_scc0",
        "s_cmp_gt_u32 s9, s10\n s_cbranch_scc0", "s_bitcmp1_b32 s9, 20\n s_cbranch_scc0",
        "s_cbranch_vccnz"}) {
    const auto job = [&](const std::string& wait) {
      return two_waves(skips + " skip\n" + kWrite + "skip:\n" + wait + kBarrier, kBarrier + kRead);
    };
    EXPECT_THAT(findings(job("")), ElementsAre(HasSubstr("race"))) << skips;
    EXPECT_THAT(findings(job(kWait)), IsEmpty()) << skips;
  }
}

/// As `if (condition) { body }`, for a condition that sets VCC.
std::string masked(const std::string& condition, const std::string& body) {
  return condition + "\n s_and_saveexec_b64 s[20:21], vcc\n" + body + "s_or_b64 exec, exec, s[20:21]\n";
}

const std::string kBelowSize = "v_cmp_gt_u32 vcc, s9, v0";
const std::string kIfNegative =
    "v_lshlrev_b32 v7, 2, v0\n global_load_dword v8, v7, s[4:5]\n" + kWait + "v_cmp_gt_f32 vcc, 0, v8";

TEST(Races, AreFoundUnderLanesThatASizeOrTheDataDecides) {
  for (const std::string& condition : {kBelowSize, kIfNegative}) {
    const auto reverse = [&](const std::string& between) {
      return job_of(masked(condition, "v_lshlrev_b32 v1, 2, v0\n" + kWrite) + kWait + between +
                        "v_lshlrev_b32 v1, 2, v0\n v_xor_b32 v1, 0x1fc, v1\n" + kRead + "s_endpgm",
                    condition == kBelowSize ? std::vector<isa::Buffer>{} : std::vector{buffer("a", 512)}, 1,
                    128);
    };
    EXPECT_THAT(findings(reverse("")), ElementsAre(HasSubstr("race"))) << condition;
    EXPECT_THAT(findings(reverse(kBarrier)), IsEmpty()) << condition;
    EXPECT_THAT(check_execution(reverse(kBarrier)).unchecked,
                testing::Contains(HasSubstr("whose lanes are unknown")));
  }
}

TEST(Races, AreNotMadeUpByAGuessThatTheKernelDoesNotAllow) {
  const auto checked = [](const std::string& code) {
    return findings(job_of(code + "s_endpgm", {}, 1, 128));
  };
  // The second of two arrays would leave the LDS, so the size is at most 64.
  EXPECT_THAT(
      checked("v_lshlrev_b32 v1, 2, v0\n" +
              masked(kBelowSize, "ds_write_b32 v1, v8 offset:3584\n ds_read_b32 v3, v1 offset:3840\n")),
      IsEmpty());
  // Nothing shows that the first array has only 64 dwords.
  EXPECT_THAT(
      checked("v_lshlrev_b32 v1, 2, v0\n ds_write_b32 v1, v8 offset:256\n" + masked(kBelowSize, kWrite)),
      IsEmpty());
  // The data may let a single work-item through.
  EXPECT_THAT(checked(masked(kIfNegative, "v_mov_b32 v1, 0\n" + kWrite)), IsEmpty());
  // Both waves must come to the barrier, so the size is at least 64.
  EXPECT_THAT(checked("v_lshlrev_b32 v1, 2, v0\n" + kWrite + kWait +
                      masked("v_cmp_ge_u32 vcc, s9, v0", "s_cbranch_execz skip\n" + kBarrier + "skip:\n") +
                      "v_xor_b32 v1, 0x1fc, v1\n" + kRead),
              IsEmpty());
}

TEST(Races, CrossTheBackEdgeOfADoubleBufferedLoop) {
  const auto loop = [](const std::string& before_barrier) {
    return bare(R"(
        v_and_b32 v1, 127, v0
        v_lshlrev_b32 v1, 2, v1
        v_xor_b32 v3, 0x300, v1
        v_readfirstlane_b32 s0, v1
      loop:
        s_mov_b32 m0, s0
        buffer_load_dword v1, s[4:7], 0 offen lds
        ds_read_b32 v2, v3
        s_xor_b32 s0, s0, 0x200
        v_xor_b32 v3, 0x200, v3
        s_waitcnt )" +
                    before_barrier + R"(
        s_barrier
        s_cbranch_vccz loop
        s_endpgm)",
                128);
  };
  EXPECT_THAT(findings(loop("vmcnt(0) lgkmcnt(0)")), IsEmpty());
  EXPECT_THAT(findings(loop("vmcnt(1) lgkmcnt(0)")), ElementsAre(HasSubstr("wait for vmcnt")));
  EXPECT_THAT(findings(loop("vmcnt(0)")), ElementsAre(HasSubstr("wait for lgkmcnt")));
}

TEST(Waits, ALoadToLdsNeedsItsCountByAddress) {
  std::string loads = "v_lshlrev_b32 v1, 2, v0\n";
  for (int array = 0; array < 10; ++array) {
    loads +=
        "s_mov_b32 m0, " + std::to_string(256 * array) + "\n buffer_load_dword v1, s[4:7], 0 offen lds\n";
  }
  const auto reading = [&](int count, int array) {
    return findings(bare(loads + "s_waitcnt vmcnt(" + std::to_string(count) +
                         ")\n ds_read_b32 v2, v1 offset:" + std::to_string(256 * array) + "\n s_endpgm"));
  };
  EXPECT_THAT(reading(1, 8), IsEmpty());
  EXPECT_THAT(
      reading(1, 9),
      ElementsAre(
          "wait 20 22: LDS byte 2304 is read before the load into it has landed; wait for vmcnt(0) first"));
  EXPECT_THAT(reading(8, 2), ElementsAre(HasSubstr("vmcnt(7)")));
}

TEST(Waits, ALoadToLdsCanOvertakeTheWavesOwnAccesses) {
  const auto loading_after = [](const std::string& code) {
    return findings(bare("v_lshlrev_b32 v1, 2, v0\n" + code + kLoad + "s_endpgm"));
  };
  const std::string elsewhere = "ds_read_b32 v3, v1 offset:256\n";
  EXPECT_THAT(loading_after(kRead + elsewhere),
              ElementsAre("wait 1 4: LDS byte 0 is loaded into while the wave's own read of it may still be "
                          "pending; wait for lgkmcnt(1) first"));
  EXPECT_THAT(loading_after(kWrite + kBarrier), ElementsAre(HasSubstr("own write of it")));
  EXPECT_THAT(loading_after(kRead + elsewhere + "s_waitcnt lgkmcnt(1)\n"), IsEmpty());
}

TEST(Unchecked, UnknownAddressesAreListed) {
  const Verdict verdict =
      check_execution(bare("ds_write_b32 v7, v0\n global_load_dword v2, v0, s[4:5]\n s_endpgm", 128));
  EXPECT_THAT(verdict.findings, IsEmpty());
  EXPECT_THAT(verdict.unchecked, ElementsAre(HasSubstr("LDS accesses"), HasSubstr("global accesses"),
                                             HasSubstr("never written")));
}

TEST(Unchecked, ALongLoopIsEndlessOnlyIfAnIterationChangesNothing) {
  const auto loop = [](const std::string& step) {
    return bare("s_mov_b32 s1, 1000000\n again:\n s_sub_u32 s1, s1, " + step +
                "\n s_cmp_lg_u32 s1, 0\n s_cbranch_scc1 again\n s_endpgm");
  };
  const Verdict verdict = check_execution(loop("1"));
  EXPECT_THAT(verdict.findings, IsEmpty());
  EXPECT_THAT(verdict.unchecked, testing::Contains(HasSubstr("too long to follow")));
  EXPECT_THROW(check_execution(loop("0")), EndlessLoop);
}

/// Each workgroup copies 256 bytes, at 2 to the `shift` times its number.
isa::Job copy(std::uint64_t in_bytes, std::uint64_t out_bytes, int workgroups, int shift = 8,
              const std::string& change = "") {
  return job_of("v_lshlrev_b32 v1, 2, v0\n v_lshl_add_u32 v1, s2, " + std::to_string(shift) +
                    ", v1\n global_load_dword v2, v1, s[4:5]\n" + kWait + change +
                    "\n global_store_dword v1, v2, s[6:7]\n s_endpgm",
                {buffer("a", in_bytes), buffer("d", out_bytes, Role::output)}, workgroups);
}

TEST(Bounds, BuffersHaveExactSizes) {
  EXPECT_THAT(findings(copy(1024, 1024, 4)), IsEmpty());
  EXPECT_THAT(
      findings(copy(1022, 1024, 4)),
      ElementsAre("bounds 2: workgroup 3, wave 0, lane 63 reads 4 bytes at a + 1020, but a has 1022 bytes"));
  EXPECT_THAT(findings(job_of("v_lshlrev_b32 v1, 7, v0\n" + kWrite + "s_endpgm", {buffer("a", 4)})),
              ElementsAre(HasSubstr("LDS address 4096")));
}

TEST(Bounds, AnLdsAddressJustBelowZeroIsNoMask) {
  const auto write_at = [](const std::string& address) {
    return findings(bare("v_mov_b32 v1, " + address + "\n" + kWrite + "s_endpgm"));
  };
  EXPECT_THAT(write_at("-4"), ElementsAre(HasSubstr("at LDS address -4")));
  for (const char* mask : {"-1", "0x80000000", "0xf00000"}) EXPECT_THAT(write_at(mask), IsEmpty()) << mask;
}

TEST(Bounds, OutputsAreWrittenOnce) {
  EXPECT_THAT(findings(copy(1024, 640, 4, 7)), ElementsAre(HasSubstr("d + 128 is written twice")));
  EXPECT_THAT(
      findings(copy(1024, 1024, 3)),
      ElementsAre(HasSubstr("256 of the 1024 result bytes of d are never written, the first at d + 768")));
  EXPECT_THAT(findings(copy(1024, 768, 2, 9), {.result_bytes = {{"d", 512}}}), IsEmpty());
}

TEST(Bounds, ASampleOfALargeGridHasItsLastWorkgroup) {
  const Verdict verdict = check_execution(copy(256'000'000 - 4, 256'000'000, 1'000'000), {.budget = 1000});
  EXPECT_EQ(verdict.findings.size(), 1);
  EXPECT_THAT(verdict.unchecked, ElementsAre(HasSubstr("of the 1000000 workgroups")));
}

TEST(Bounds, ALargeOutputIsSampledToo) {
  EXPECT_THAT(check_execution(copy(25'600, 25'600, 100), {.host_bytes = 10'240}).unchecked,
              ElementsAre(HasSubstr("All but 10 of the 100 workgroups")));
}

TEST(Bounds, TheRangeCheckCountsTheScalarOffsetAfterGfx908) {
  const auto load_on = [](isa::Target target) {
    return findings(
        job_of("s_mov_b32 s6, 256\n s_mov_b32 s7, 0x20000\n v_lshlrev_b32 v1, 2, v0\n"
               "buffer_load_dword v2, v1, s[4:7], 16 offen\n s_endpgm",
               {buffer("a", 256)}, 1, 64, target));
  };
  EXPECT_THAT(load_on(isa::Target::gfx908), ElementsAre(HasSubstr("lane 60 reads 4 bytes")));
  EXPECT_THAT(load_on(isa::Target::gfx90a), IsEmpty());
}

TEST(Bounds, ADescriptorWithARangeNeedsADataFormat) {
  const auto store_within = [](const std::string& range) {
    return findings(job_of("s_mov_b32 s6, " + range +
                               "\n s_mov_b32 s7, 0\n v_lshlrev_b32 v1, 2, v0\n"
                               "buffer_store_dword v0, v1, s[4:7], 0 offen\n s_endpgm",
                           {buffer("a", 256, Role::workspace)}));
  };
  EXPECT_THAT(store_within("256"), ElementsAre(HasSubstr("data format 0")));
  EXPECT_THAT(store_within("0"), IsEmpty());
}

TEST(Flags, AFlagThatAnotherLaunchClearedIsADeadlock) {
  const std::vector buffers = {buffer("flags", 16, Role::zeroed)};
  const auto store = [&](const std::string& value) {
    return job_of("v_mov_b32 v1, 8\n v_mov_b32 v2, " + value +
                      "\n global_store_dword v1, v2, s[4:5] sc1\n s_endpgm",
                  buffers)
        .launches[0];
  };
  isa::Job job = job_of(flag_chain(4), buffers, 2);
  job.launches.insert(job.launches.begin(), store("1"));
  EXPECT_THAT(findings(job), IsEmpty());
  job.launches.insert(job.launches.begin() + 1, store("0"));
  EXPECT_THAT(findings(job), ElementsAre("deadlock 4: workgroup 1 waits for ever on the flag at flags + 8, "
                                         "which stays 0; 1 more cannot go on either"));
}

TEST(Flags, DataMustLandBeforeItsFlagRises) {
  const auto handing_over = [](const std::string& wait) {
    const std::string code = R"(
        v_lshlrev_b32 v1, 2, v0
        v_mov_b32 v3, 0
        s_cmp_eq_u32 s2, 0
        s_cbranch_scc1 spin
        global_store_dword v1, v9, s[6:7] sc1
        )" + wait + R"(
        v_mov_b32 v2, 1
        global_store_dword v3, v2, s[4:5] sc1
        s_endpgm
      spin:
        global_load_dword v2, v3, s[4:5] sc1
        s_waitcnt vmcnt(0)
        v_cmp_eq_u32 vcc, 0, v2
        s_cbranch_vccnz spin
        global_load_dword v2, v1, s[6:7] sc1
        s_endpgm)";
    return findings(
        job_of(code, {buffer("flags", 4, Role::zeroed), buffer("partials", 256, Role::workspace)}, 2));
  };
  EXPECT_THAT(handing_over(kWait), IsEmpty());
  EXPECT_THAT(handing_over(""), ElementsAre(HasSubstr("race 4 12: workgroup 0, wave 0 reads partials + 0")));
}

TEST(Equivalence, NamesTheFirstElementThatDiffers) {
  const isa::Job doubled = copy(1024, 1024, 4, 8, "v_add_f32 v2, v2, v2");
  const Equivalence same = check_equivalence(doubled, copy(1024, 1024, 4, 8, "v_mul_f32 v2, 2.0, v2"));
  EXPECT_EQ(same.difference, std::nullopt);
  EXPECT_EQ(same.values, 256);
  const isa::Job edited = copy(
      1024, 1024, 4, 8, "v_cmp_gt_u32 vcc, 5, v0\n v_add_f32 v3, v2, v2\n v_cndmask_b32 v2, v2, v3, vcc");
  EXPECT_THAT(check_equivalence(doubled, edited).difference.value(), HasSubstr("d[5] was"));
  EXPECT_THAT(check_equivalence(doubled, copy(1024, 1024, 3, 8, "v_add_f32 v2, v2, v2")).difference.value(),
              HasSubstr("only by the old"));
}

TEST(Equivalence, WithoutALaunchNamesTheStore) {
  const auto storing = [](const std::string& value) {
    return bare("v_lshlrev_b32 v1, 2, v0\nv_min_u32 v2, " + value +
                ", v0\nglobal_store_dword v1, v2, s[4:5]\ns_endpgm");
  };
  EXPECT_EQ(check_equivalence(storing("7"), storing("9")).difference,
            "the dword that line 3 stores from lane 8 of wave 0 was 0x00000007 and is now 0x00000008");
}

TEST(Equivalence, ComparesLoopBodiesByTheirRegisters) {
  const std::string read = "ds_read_b64 v[2:3], v8\n v_add_u32 v8, 8, v8\n";
  const std::string multiply = "v_mfma_f32_16x16x16_f16 a[0:3], v[2:3], v[4:5], a[0:3]\n";
  const std::string other = "v_mul_f32 v9, v9, v4\n";
  const isa::Job body = bare(read + kWait + multiply + other);
  EXPECT_EQ(check_equivalence(body, bare(read + other + kWait + multiply)).difference, std::nullopt);
  EXPECT_THAT(check_equivalence(body, bare(read + multiply + kWait + other)).difference.value(),
              HasSubstr("a0 in lane 0"));
}

}  // namespace
}  // namespace wavesim::sim
