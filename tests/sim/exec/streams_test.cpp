#include <fmt/core.h>
#include <gmock/gmock.h>

#include <algorithm>

#include "sim/exec/dispatch.h"
#include "sim/exec/state/job_memory.h"
#include "sim/exec/timing/lds_banks.h"
#include "tests/sim/exec/fixture.h"
#include "tests/support/expect_error.h"

namespace wavesim::sim {
namespace {

using isa::Target;
using testing::ElementsAre;
using testing::HasSubstr;

struct Drained {
  std::vector<StreamOp> ops;
  std::vector<std::vector<std::uint64_t>> sectors;  ///< by vector memory instruction
  std::int64_t skipped = 0;

  std::int64_t count(std::uint32_t instruction) const {
    return std::ranges::count(ops, instruction, &StreamOp::instruction);
  }
};

Drained drain(StreamSource& source) {
  Drained all;
  Stream stream;
  do {
    source.refill(stream, 0);
    all.ops.insert(all.ops.end(), stream.ops.begin(), stream.ops.end());
    all.skipped += stream.skipped_iterations;
    for (const Footprint& footprint : stream.footprints) {
      auto& sectors = all.sectors.emplace_back();
      for (int i = 0; i < footprint.count; ++i) sectors.push_back(footprint.base + footprint.offsets[i]);
    }
  } while (!stream.last);
  return all;
}

Drained drain(const isa::Launch& launch, const DispatchOptions& options = {}, int wave = 0) {
  const Dispatch dispatch(launch, {}, options);
  return drain(Workgroup(dispatch, 0).wave(wave));
}

template <typename AddressOf>
traces::LdsAccess access(LdsPattern pattern, AddressOf address_of) {
  std::array<std::uint32_t, isa::kLanes> addresses{};
  for (int lane = 0; lane < isa::kLanes; ++lane) addresses[lane] = address_of(lane);
  return explain_lds_access(pattern, addresses);
}

TEST(LdsBanks, ConsecutiveAndBroadcastReadsTakeOneCycleAPhase) {
  EXPECT_EQ(access({Target::gfx942, 16}, [](int lane) { return 16 * lane; }).cycles, 8);
  EXPECT_EQ(access({Target::gfx950, 16}, [](int lane) { return 16 * lane; }).cycles, 4);
  EXPECT_EQ(access({Target::gfx942, 4}, [](int) { return 128; }).cycles, 2);
  EXPECT_EQ(access({Target::gfx942, 4}, [](int lane) { return 128 * lane; }).cycles, 64);
  EXPECT_EQ(access({Target::gfx950, 16}, [](int lane) { return 16 * lane + 4; }).cycles, 64);
}

TEST(LdsBanks, ASwizzleOfPeriodEightCollidesInAPhaseOfSixteenRows) {
  const auto swizzled = [](int period) {
    return access({Target::gfx942, 8},
                  [=](int lane) { return lane % 16 * 256 + 8 * (lane / 16 ^ lane % 16 % period); });
  };
  EXPECT_EQ(swizzled(8).cycles, 8);
  EXPECT_THAT(swizzled(8).colliding_lanes, ElementsAre(0, 8));
  EXPECT_EQ(swizzled(16).cycles, 4);
}

TEST(LdsBanks, WideReadsGroupLanesByTarget) {
  const auto first_phase = [](Target target) {
    const traces::LdsAccess read = access({target, 16}, [](int lane) { return 16 * lane; });
    std::vector<int> lanes;
    for (int lane = 0; lane < isa::kLanes; ++lane) {
      if (read.phases[lane] == 0) lanes.push_back(lane);
    }
    return lanes;
  };
  EXPECT_THAT(first_phase(Target::gfx942), ElementsAre(0, 1, 2, 3, 20, 21, 22, 23));
  EXPECT_THAT(first_phase(Target::gfx950),
              ElementsAre(0, 1, 2, 3, 12, 13, 14, 15, 20, 21, 22, 23, 24, 25, 26, 27));
}

TEST(Streams, ConflictsFollowTheAddressRegister) {
  const Dispatch dispatch(bare_launch(R"(
      v_lshlrev_b32 v1, 2, v0
      ds_read_b32 v2, v1
      v_lshlrev_b32 v1, 3, v0
      ds_read_b32 v2, v1 offset:1024
      ds_read_b32 v3, v9
      s_endpgm)"),
                          {}, {.record_lds_accesses = true});
  Workgroup workgroup(dispatch, 0);
  const std::vector<StreamOp> ops = drain(workgroup.wave(0)).ops;
  EXPECT_EQ(ops[1].lds_cycles, 2);
  EXPECT_EQ(ops[3].lds_cycles, 4);
  EXPECT_EQ(ops[3].flags, StreamOp::kConflict);
  EXPECT_EQ(ops[4].flags, StreamOp::kUnknown);
  const ExecutionNotes notes = workgroup.notes();
  EXPECT_EQ(notes.lds_bytes_touched, 1024 + 63 * 8 + 4);
  EXPECT_THAT(notes.lds_accesses.at(1).colliding_lanes, ElementsAre(0, 16));
  EXPECT_THAT(notes.assumptions, ElementsAre(HasSubstr("LDS addresses are unknown")));
}

TEST(Streams, AccessesShareACostOnlyWhileTheirRegisterLanesAndAlignmentStay) {
  const Dispatch dispatch(bare_launch(R"(
      v_lshlrev_b32 v1, 4, v0
      ds_read_b64 v[2:3], v1
      ds_read_b64 v[2:3], v1 offset:4096
      ds_read_b64 v[2:3], v1 offset:4
      ds_read_b32 v2, v1
      s_mov_b64 exec, 1
      ds_read_b64 v[2:3], v1
      s_mov_b64 exec, -1
      ds_read_b64 v[2:3], v1
      v_lshlrev_b32 v1, 3, v0
      ds_read_b64 v[2:3], v1
      s_endpgm)"),
                          {});
  Workgroup first(dispatch, 0);
  Workgroup second(dispatch, 0, &first);
  for (Workgroup* workgroup : {&first, &second}) {
    std::vector<int> cycles;
    for (const StreamOp& op : drain(workgroup->wave(0)).ops) {
      if (op.lds_cycles > 0) cycles.push_back(op.lds_cycles);
    }
    EXPECT_THAT(cycles, ElementsAre(8, 8, 64, 8, 4, 8, 4));
    EXPECT_EQ(workgroup->notes().lds_bytes_touched, 4096 + 63 * 16 + 8);
  }
}

TEST(Streams, AddressesSurviveSpillsAndDivergence) {
  const std::vector<std::string> detours = {
      R"(scratch_store_dword off, v1, off offset:8
         v_mov_b32 v1, v9
         scratch_load_dword v1, off, off offset:8)",
      R"(s_mov_b32 s3, 3
         v_writelane_b32 v7, s3, 5
         s_mov_b32 s3, s9
         v_readlane_b32 s3, v7, 5
         v_lshlrev_b32 v1, s3, v0)",
      R"(v_lshlrev_b32 v4, 2, v0
         ds_write_b32 v4, v1
         v_mov_b32 v1, v9
         ds_read_b32 v1, v4)",
      R"(v_cmp_lt_u32 vcc, v0, v9
         s_and_saveexec_b64 s[2:3], vcc
         v_mov_b32 v5, 0
         s_or_b64 exec, exec, s[2:3])",
      R"(v_cmp_gt_u32 vcc, 0, v0
         s_and_saveexec_b64 s[2:3], vcc
         v_mov_b32 v1, 0
         s_or_b64 exec, exec, s[2:3])",
      R"(v_mov_b32 v6, v1
         s_mov_b32 s3, 2
         s_set_gpr_idx_on s3, gpr_idx(SRC0)
         v_mov_b32 v1, v4
         s_set_gpr_idx_off)",
  };
  for (const std::string& detour : detours) {
    const Dispatch dispatch(
        bare_launch("v_lshlrev_b32 v1, 3, v0\n" + detour + "\n ds_read_b32 v2, v1\n s_endpgm"), {});
    Workgroup workgroup(dispatch, 0);
    EXPECT_EQ(drain(workgroup.wave(0)).ops.end()[-2].lds_cycles, 4) << detour;
    EXPECT_THAT(workgroup.notes().assumptions, testing::IsEmpty()) << detour;
  }
}

TEST(Streams, FootprintsLeaveOutLanesPastTheBuffer) {
  const Drained run = drain(job_of(R"(
      s_mov_b32 s6, 200
      s_mov_b32 s7, 0x20000
      v_lshlrev_b32 v1, 2, v0
      buffer_load_dword v2, v1, s[4:7], 0 offen
      v_lshlrev_b32 v1, 8, v0
      global_load_dwordx4 v[4:7], v1, s[4:5] offset:56
      s_endpgm)",
                                   {buffer("a", 1 << 20)})
                                .launches[0]);
  const std::uint64_t first = isa::buffer_address(0) / kSectorBytes;
  EXPECT_THAT(run.sectors[0], ElementsAre(first, first + 1, first + 2, first + 3));
  EXPECT_EQ(run.ops[3].address_cycles, 4);
  EXPECT_EQ(run.sectors[1].size(), 128);
  EXPECT_EQ(run.ops[5].address_cycles, 64);
}

TEST(Streams, FootprintsFollowTheBufferRules) {
  const Drained run = drain(job_of(R"(
      s_mov_b32 s6, 256
      s_mov_b32 s7, 0x20000
      s_mov_b32 s8, 128
      v_lshlrev_b32 v1, 2, v0
      buffer_load_dword v2, v1, s[4:7], s8 offen
      v_subrev_u32 v3, 0x80, v1
      buffer_load_dword v2, v3, s[4:7], 0 offen offset:64
      s_mov_b32 s7, 0
      buffer_load_dword v2, v1, s[4:7], 0 offen
      s_endpgm)",
                                   {buffer("a", 1 << 20)})
                                .launches[0]);
  const std::uint64_t first = isa::buffer_address(0) / kSectorBytes;
  EXPECT_THAT(run.sectors, ElementsAre(ElementsAre(first + 2, first + 3),
                                       ElementsAre(first, first + 1, first + 2), testing::IsEmpty()));
}

TEST(Paths, UnknownBranchesLeadThroughTheMainLoopAndOut) {
  const Drained run = drain(bare_launch(R"(
      s_cmp_eq_u32 s9, 0
      s_cbranch_scc1 done
    small:
      s_cmp_eq_u32 s8, 0
      s_cbranch_scc1 small
    main:
      v_mfma_f32_16x16x16_f16 a[0:3], v[2:3], v[4:5], a[0:3]
      s_cmp_eq_u32 s7, 0
      s_cbranch_scc0 main
      s_cbranch_vccz done
      global_store_dword v0, v1, s[4:5]
    done:
      s_endpgm)"),
                            {.path = {.trip_count = 5}});
  EXPECT_EQ(run.count(2), 1);
  EXPECT_EQ(run.count(4), 5);
  EXPECT_EQ(run.count(8), 1);
}

TEST(Paths, ABranchThatOnlySetsAMaskCanEnterAndLeaveTheLoop) {
  const Drained run = drain(bare_launch(R"(
      s_mov_b64 s[0:1], -1
      s_cbranch_scc1 choose
      global_load_dword v1, v0, s[4:5]
      s_mov_b64 s[0:1], 0
    choose:
      s_andn2_b64 vcc, exec, s[0:1]
      s_cmp_eq_u32 s9, 0
      s_cbranch_vccnz done
    loop:
      s_mov_b64 s[0:1], -1
      s_cbranch_scc1 latch
      v_mfma_f32_16x16x16_f16 a[0:3], v[2:3], v[4:5], a[0:3]
      s_mov_b64 s[0:1], 0
    latch:
      s_andn2_b64 vcc, exec, s[0:1]
      s_cmp_eq_u32 s9, 0
      s_cbranch_vccnz loop
    done:
      s_endpgm)"),
                            {.path = {.trip_count = 5}});
  EXPECT_EQ(run.count(9), 5);
}

TEST(Paths, APersistentLoopFindsAnExitThatABranchJumpsOver) {
  const Drained run = drain(bare_launch(R"(
    tiles:
      s_cbranch_scc1 work
      s_cbranch_vccz done
    work:
      s_nop 0
    main:
      v_mfma_f32_16x16x16_f16 a[0:3], v[2:3], v[4:5], a[0:3]
      s_cbranch_scc0 main
      s_branch tiles
    done:
      s_endpgm)"),
                            {.path = {.trip_count = 5}});
  EXPECT_EQ(run.count(3), 5);
}

TEST(Paths, TwinLoopsRunAlike) {
  const isa::Launch launch = bare_launch(R"(
      v_readfirstlane_b32 s0, v0
      s_cmp_eq_u32 s0, 0
      s_cbranch_scc0 second
    first:
      s_barrier
      s_cbranch_vccz first
      s_endpgm
    second:
      s_barrier
      s_cbranch_vccz second
      s_endpgm)",
                                         128);
  EXPECT_EQ(drain(launch, {.path = {.trip_count = 7}}, 0).count(3), 7);
  EXPECT_EQ(drain(launch, {.path = {.trip_count = 7}}, 1).count(6), 7);
}

TEST(Paths, OnlyTheLoopMostLikeTheChosenOneIsItsTwin) {
  const isa::Launch launch = bare_launch(R"(
      v_readfirstlane_b32 s0, v0
      s_cmp_eq_u32 s0, 0
      s_cbranch_scc0 loader
    compute:
      v_mfma_f32_16x16x4_f32 a[0:3], v2, v3, a[0:3]
      .rept 20
      s_nop 0
      .endr
      s_barrier
      s_cbranch_vccz compute
      s_endpgm
    loader:
      s_nop 0
      s_barrier
      s_cbranch_vccz loader
    tail:
      s_barrier
      s_cbranch_vccz tail
      s_endpgm)",
                                         128);
  const Drained loader = drain(launch, {.path = {.trip_count = 7}}, 1);
  EXPECT_EQ(loader.count(28), 7);
  EXPECT_EQ(loader.count(30), 1);
}

TEST(Paths, ALoopWithTwoEntriesEnds) {
  for (const int entry : {0, 1}) {
    const Drained run = drain(bare_launch(fmt::format(R"(
        s_cmp_eq_u32 {}, 0
        s_cbranch_scc1 odd
      even:
        s_cbranch_vccz done
      odd:
        s_cbranch_vccz done
        s_branch even
      done:
        s_endpgm)",
                                                      entry)),
                              {.path = {.trip_count = 7}});
    EXPECT_EQ(run.count(4), 7) << entry;
  }
}

TEST(Paths, ALoopBodyRepeats) {
  EXPECT_EQ(drain(bare_launch("v_add_f32 v1, v1, v1\n s_nop 0"), {.path = {.trip_count = 9}}).ops.size(), 18);
}

TEST(Paths, ARecordedPathWinsAndDisagreementsAreCounted) {
  const Dispatch dispatch(bare_launch("s_cmp_eq_u32 0, 0\n s_cbranch_scc1 end\n s_nop 0\n end:\n s_endpgm"),
                          {});
  Workgroup workgroup(dispatch, 0);
  const std::vector<std::int32_t> path = {0, 1, 2, 3};
  workgroup.follow(0, path);
  EXPECT_EQ(drain(workgroup.wave(0)).ops.size(), 4);
  EXPECT_EQ(workgroup.notes().path_disagreements, 1);
}

TEST(Paths, EndlessLoopsAreErrors) {
  EXPECT_INPUT_ERROR(drain(bare_launch("again:\n s_branch again\n s_endpgm")), "endless");
  const isa::Launch stuck = bare_launch("again:\n s_cmp_eq_u32 0, 0\n s_cbranch_scc1 again\n s_endpgm");
  EXPECT_INPUT_ERROR(drain(stuck), "endless");
  EXPECT_INPUT_ERROR(drain(stuck, {.streamed_iterations = 4}), "endless");
}

/// Walks through memory with a carry into the high dword, a wrap-around at iteration 37 and a toggled
/// address.
isa::Launch walker(std::int64_t iterations, const std::string& extra = "") {
  return job_of("s_mov_b32 s10, " + std::to_string(iterations) + R"(
      s_mov_b32 s11, 0
      v_lshlrev_b32 v1, 2, v0
      v_mov_b32 v3, v1
    loop:
      global_load_dword v2, v1, s[4:5]
      global_load_dword v2, v3, s[4:5]
      s_add_u32 s11, s11, 1
      s_cmp_eq_u32 s11, 37
      s_cselect_b32 s12, 64, 0x500000
      s_add_u32 s4, s4, s12
      s_addc_u32 s5, s5, 0
      v_xor_b32 v1, 0x1000, v1
      v_add_u32 v3, 64, v3
      )" + extra + R"(
      s_barrier
      s_sub_u32 s10, s10, 1
      s_cmp_lg_u32 s10, 0
      s_cbranch_scc1 loop
      s_endpgm)",
                {buffer("a", 1)})
      .launches[0];
}

TEST(Skipping, EndsWithTheSameAddressesAsRunningEveryIteration) {
  for (const char* extra : {"", "s_lshr_b32 s13, s11, 5\n v_add_u32 v3, s13, v3"}) {
    for (const int iterations : {1, 5, 6, 7, 22, 23, 40, 41, 100, 3001}) {
      const Drained whole = drain(walker(iterations, extra));
      const Drained cut = drain(walker(iterations, extra), {.streamed_iterations = 4});
      EXPECT_EQ(cut.count(4), std::min(iterations, 6));
      EXPECT_EQ(cut.count(4) + cut.skipped, iterations);
      EXPECT_TRUE(std::equal(cut.sectors.end() - 2, cut.sectors.end(), whole.sectors.end() - 2))
          << iterations << extra;
    }
  }
}

TEST(Skipping, ExtrapolatesOverMoreIterationsThanCouldRun) {
  const isa::Launch launch = bare_launch(R"(
      s_mov_b32 s10, 2000000000
    loop:
      s_sub_u32 s10, s10, 1
      s_cmp_lg_u32 s10, 0
      s_cbranch_scc1 loop
      s_endpgm)");
  const Dispatch dispatch(launch, {}, {.streamed_iterations = 4});
  Workgroup workgroup(dispatch, 0);
  EXPECT_EQ(drain(workgroup.wave(0)).skipped, 2'000'000'000 - 6);
  EXPECT_THAT(workgroup.notes().assumptions,
              ElementsAre(HasSubstr("The loop at line 4 is too long to time")));
}

TEST(Skipping, WavesSkipAsManyBarriersAlthoughTheirLoopsDiffer) {
  const Dispatch dispatch(bare_launch(R"(
      v_readfirstlane_b32 s0, v0
      s_cmp_eq_u32 s0, 0
      s_cselect_b32 s10, 200, 201
    loop:
      s_barrier
      s_sub_u32 s10, s10, 1
      s_cmp_lg_u32 s10, 0
      s_cbranch_scc1 loop
      s_endpgm)",
                                      128),
                          {}, {.streamed_iterations = 3});
  Workgroup workgroup(dispatch, 0);
  EXPECT_EQ(drain(workgroup.wave(0)).skipped, 195);
  EXPECT_EQ(drain(workgroup.wave(1)).skipped, 195);
}

TEST(Skipping, OuterLoopsSkipOnlyIfAsked) {
  const isa::Launch launch = bare_launch(R"(
      s_mov_b32 s9, 50
    tiles:
      s_mov_b32 s10, 1000
    inner:
      s_sub_u32 s10, s10, 1
      s_cmp_lg_u32 s10, 0
      s_cbranch_scc1 inner
      s_sub_u32 s9, s9, 1
      s_cmp_lg_u32 s9, 0
      s_cbranch_scc1 tiles
      s_endpgm)");
  EXPECT_EQ(drain(launch, {.streamed_iterations = 3}).count(1), 50);
  EXPECT_EQ(drain(launch, {.streamed_iterations = 3, .streamed_outer_iterations = 2}).count(1), 4);
}

TEST(Skipping, SkippedTilesLeaveTheNextTilesAddresses) {
  const isa::Launch launch = job_of(R"(
      s_mov_b32 s9, 0
      v_lshlrev_b32 v3, 2, v0
    tiles:
      s_lshl_b32 s8, s9, 12
      v_add_u32 v1, s8, v3
      s_add_u32 s10, s9, 20
    inner:
      global_load_dword v2, v1, s[4:5]
      v_add_u32 v1, 64, v1
      v_add_u32 v3, 4, v3
      s_sub_u32 s10, s10, 1
      s_cmp_lg_u32 s10, 0
      s_cbranch_scc1 inner
      s_add_u32 s9, s9, 1
      s_cmp_lt_u32 s9, 60
      s_cbranch_scc1 tiles
      s_endpgm)",
                                    {buffer("a", 1)})
                                 .launches[0];
  EXPECT_EQ(drain(launch, {.streamed_iterations = 3, .streamed_outer_iterations = 1}).sectors.back(),
            drain(launch).sectors.back());
}

TEST(Skipping, AnUnknownExitStillComesAfterTheChosenIterations) {
  for (const char* loop : {"s_cbranch_vccz loop", "s_cbranch_vccz done\n s_branch loop"}) {
    const isa::Launch launch = bare_launch(fmt::format("loop:\n {}\n done:\n s_endpgm", loop));
    for (const int iterations : {14, 15, 16, 17, 18, 1000}) {
      const Drained run = drain(launch, {.path = {.trip_count = iterations}, .streamed_iterations = 4});
      EXPECT_EQ(run.count(0) + run.skipped, drain(launch, {.path = {.trip_count = iterations}}).count(0));
    }
  }
}

TEST(Skipping, APassIsReusedOnlyIfItStartsFromTheSameValues) {
  const isa::Launch launch = job_of(R"(
      s_mov_b32 s9, 0
      v_mov_b32 v1, 0
    tiles:
      s_lshr_b32 s10, s9, 3
      s_mov_b32 s11, 0
    inner:
      s_add_u32 s11, s11, 256
      s_sub_u32 s10, s10, 1
      s_cbranch_scc0 inner
      v_add_u32 v1, s11, v1
      global_load_dword v2, v1, s[4:5]
      s_add_u32 s9, s9, 1
      s_cmp_lt_u32 s9, 60
      s_cbranch_scc1 tiles
      s_endpgm)",
                                    {buffer("a", 1)})
                                 .launches[0];
  EXPECT_EQ(drain(launch, {.streamed_iterations = 3, .streamed_outer_iterations = 1}).sectors.back(),
            drain(launch).sectors.back());
}

TEST(Flags, AWaveSpinsUntilAnotherWorkgroupRaisesTheFlag) {
  const isa::Job job = job_of(flag_chain(2), {buffer("flags", 8, isa::Buffer::Role::zeroed)}, 2);
  JobMemory flags(job.buffers, Target::gfx942);
  const Dispatch dispatch(job.launches[0], job.buffers, {.flags = &flags});
  Workgroup consumer(dispatch, 0);
  Stream stream;
  for (int chunk = 0; chunk < 50; ++chunk) consumer.wave(0).refill(stream, 0);
  EXPECT_EQ(stream.ops[0].instruction, 4);
  drain(Workgroup(dispatch, 1).wave(0));
  EXPECT_EQ(drain(consumer.wave(0)).count(4), 1);
  Datum raised{};
  flags.read(job.buffers[0].address, 4, raised);
  EXPECT_EQ(raised.known & 1, 1);
  EXPECT_EQ(raised.dwords[0], 1);
}

}  // namespace
}  // namespace wavesim::sim
