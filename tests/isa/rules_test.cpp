#include <gmock/gmock.h>

#include "isa/analysis/counters.h"
#include "isa/analysis/hazards.h"
#include "isa/tables/mfma.h"
#include "isa/text/text.h"
#include "support/text.h"
#include "tests/isa/published.h"

namespace wavesim::isa {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

/// Lines are separated by '|'.
Program program_of(std::string text, Target target = Target::gfx942) {
  std::ranges::replace(text, '|', '\n');
  return parse_program(text + "\ns_endpgm", target);
}

std::vector<std::string> waits(const std::string& text, Margin margin = Margin::minimal,
                               std::vector<Tags> tags = {}) {
  const Program program = program_of(text);
  tags.resize(program.instructions.size());
  std::vector<std::string> result;
  for (const MissingWait& wait : find_missing_waits(program, control_flow(program), margin, tags)) {
    const std::string counts =
        to_text(Instruction("s_waitcnt", {wait.counts.encode()}), program.target).substr(10);
    result.push_back(fmt::format("{}>{} {}", wait.producer, wait.consumer, counts));
  }
  return result;
}

std::vector<int> missing(const std::string& text, Target target = Target::gfx942,
                         Margin margin = Margin::minimal) {
  const Program program = program_of(text, target);
  std::vector<int> result;
  for (const Hazard& hazard : find_hazards(program, control_flow(program), margin))
    result.push_back(hazard.missing);
  return result;
}

TEST(Waits, CountTheLaterAccessesOfTheSameQueue) {
  EXPECT_THAT(
      waits("ds_read_b32 v1, v0|ds_write_b32 v0, v0|global_load_dword v2, v0, s[0:1]|v_add_f32 v3, v1, v2"),
      ElementsAre("2>3 vmcnt(0) lgkmcnt(1)"));
  EXPECT_THAT(waits("ds_read_b32 v1, v0|ds_read_b32 v2, v0|s_waitcnt lgkmcnt(1)|v_mov_b32 v3, v1"),
              IsEmpty());
  EXPECT_THAT(
      waits("ds_read_b32 v1, v0|ds_read_b32 v2, v0|s_waitcnt lgkmcnt(1)|v_mov_b32 v3, v2|v_mov_b32 v4, v2"),
      ElementsAre("1>3 lgkmcnt(0)"));
}

TEST(Waits, ScalarAndFlatLoadsReturnInAnyOrder) {
  EXPECT_THAT(waits("s_load_dword s2, s[0:1]|s_load_dword s3, s[0:1]|s_waitcnt lgkmcnt(1)|s_mov_b32 s4, s2"),
              ElementsAre("0>3 lgkmcnt(0)"));
  EXPECT_THAT(waits("ds_read_b32 v1, v0|s_load_dword s3, s[0:1]|s_waitcnt lgkmcnt(1)|v_mov_b32 v2, v1"),
              ElementsAre("0>3 lgkmcnt(0)"));
  EXPECT_THAT(waits("flat_load_dword v2, v[0:1]|s_waitcnt vmcnt(0)|v_mov_b32 v3, v2"),
              ElementsAre("0>2 lgkmcnt(0)"));
}

TEST(Waits, OnlyALoadOfTheSameQueueMayOverwriteAPendingOne) {
  EXPECT_THAT(waits("ds_read_u16_d16 v1, v0|ds_read_u16_d16_hi v1, v0|ds_read_b32 v1, v0"), IsEmpty());
  EXPECT_THAT(waits("ds_read_b32 v1, v0|ds_read_b32 v1, v1"), ElementsAre("0>1 lgkmcnt(0)"));
  EXPECT_THAT(waits("ds_read_b32 v1, v0|global_load_dword v1, v0, s[0:1]|v_mov_b32 v1, 0"),
              ElementsAre("0>1 lgkmcnt(0)", "1>2 vmcnt(0)"));
}

TEST(Waits, HoldOnEveryPathAndAcrossBackEdges) {
  EXPECT_THAT(waits("ds_read_b32 v1, v0|s_cbranch_scc1 join|ds_read_b32 v2, v0|join: s_waitcnt "
                    "lgkmcnt(1)|v_mov_b32 v3, v1"),
              ElementsAre("0>4 lgkmcnt(0)"));
  EXPECT_THAT(waits("top: v_mov_b32 v3, v1|ds_read_b32 v1, v0|ds_read_b32 v2, v0|s_cbranch_scc1 top"),
              ElementsAre("1>0 lgkmcnt(1)"));
}

TEST(Waits, TheLargestCountCoversOnlyWhatOverflowsIt) {
  const auto reads = [](int count) {
    return fmt::format(
        "ds_read_b32 v1, v0|.rept {}|ds_read_b32 v2, v0|.endr|s_waitcnt lgkmcnt(15)|v_mov_b32 v3, v1", count);
  };
  EXPECT_THAT(waits(reads(14)), ElementsAre("0>16 lgkmcnt(14)"));
  EXPECT_THAT(waits(reads(15)), IsEmpty());
  EXPECT_THAT(waits(reads(15), Margin::safe), ElementsAre("0>17 lgkmcnt(14)"));
}

TEST(Waits, ABarrierWaitsForItsTags) {
  EXPECT_THAT(
      waits("ds_write_b32 v0, v0|ds_write_b32 v0, v0|s_barrier|s_barrier", Margin::safe, {1, 2, 1, 4}),
      ElementsAre("0>2 lgkmcnt(1)"));
}

TEST(Insertion, BranchesLeadToTheWaitsAndNopsOfTheirTarget) {
  Program program = program_of(
      "top: v_mfma_f32_4x4x4_16b_f16 a[0:3], v[2:3], v[2:3], 0|ds_read_b64 v[2:3], v0|v_accvgpr_read_b32 v9, "
      "a0|s_cbranch_scc1 top");
  insert_waits(program);
  insert_nops(program);
  EXPECT_EQ(to_text(program), R"(L0:
  s_waitcnt lgkmcnt(0)
  v_mfma_f32_4x4x4_16b_f16 a[0:3], v[2:3], v[2:3], 0
  ds_read_b64 v[2:3], v0
  s_nop 3
  v_accvgpr_read_b32 v9, a0
  s_cbranch_scc1 L0
  s_endpgm
)");
  EXPECT_EQ(program.origins[3].line, 3);
}

TEST(Hazards, Gfx950CanNeedTwentyWaitStates) {
  const std::string text =
      "v_mfma_f32_32x32x4_2b_f16 v[32:63], v[8:9], v[10:11], 0|s_nop 15|s_nop 2|v_add_f32 v1, v32, v32";
  EXPECT_THAT(missing(text, Target::gfx942), IsEmpty());
  EXPECT_THAT(missing(text, Target::gfx950), ElementsAre(1));
}

TEST(Hazards, TheShortestPathCounts) {
  EXPECT_THAT(
      missing("global_store_dwordx4 v[2:3], v[4:7], off|s_cbranch_scc1 join|s_nop 3|join: v_mov_b32 v4, 0"),
      ElementsAre(1));
  EXPECT_THAT(missing("top: v_mov_b32 v0, v1 row_shr:1|s_nop 7|v_mov_b32 v1, 0|s_cbranch_scc1 top"),
              ElementsAre(1));
}

TEST(Hazards, TwoShapesOnOneAccumulatorDoNotChain) {
  const std::string first = "v_mfma_f32_16x16x32_f16 a[0:3], v[0:3], v[4:7], a[0:3]|";
  EXPECT_THAT(missing(first + first, Target::gfx950, Margin::safe), IsEmpty());
  const std::string text = first + "v_mfma_f32_16x16x16_f16 a[0:3], v[0:1], v[4:5], a[0:3]";
  EXPECT_THAT(missing(text, Target::gfx950), ElementsAre(5));
  EXPECT_THAT(missing(text, Target::gfx950, Margin::safe), ElementsAre(6));
}

TEST(Hazards, TensilesDivisionPassesTheCheckButIsNotCopied) {
  for (const std::string text :
       {"v_cmp_ne_u32 vcc, v1, 0|v_addc_co_u32 v2, vcc, v2, 0, vcc",
        "v_cmpx_eq_u32 exec, v1, s4|s_mov_b64 exec, -1|v_readfirstlane_b32 s5, v2"}) {
    EXPECT_THAT(missing(text), IsEmpty()) << text;
    EXPECT_EQ(missing(text, Target::gfx942, Margin::safe).size(), 1) << text;
  }
  EXPECT_THAT(missing("v_cmpx_eq_u32 exec, v1, s4|s_mov_b64 s[0:1], -1|v_readfirstlane_b32 s5, v2"),
              ElementsAre(3));
}

using Counts = std::array<int, kTargets.size()>;

/// The wait states that the last line lacks on each target.
Counts lacking(const std::string& text, Margin margin = Margin::minimal) {
  Counts counts{};
  for (const Target target : kTargets) {
    for (const int states : missing(text, target, margin)) counts[static_cast<int>(target)] += states;
  }
  return counts;
}

TEST(Hazards, AWideStoreHoldsItsData) {
  const std::string overwrite = "|v_mov_b32 v6, 0";
  for (const std::string store :
       {"buffer_store_dwordx3 v[4:6]", "buffer_store_dwordx4 v[4:7]", "buffer_store_format_xyzw v[4:7]",
        "tbuffer_store_format_xyz v[4:6]", "buffer_atomic_cmpswap_x2 v[4:7]"}) {
    EXPECT_EQ(lacking(store + ", off, s[0:3], s9" + overwrite), (Counts{0, 0, 1, 1})) << store;
    EXPECT_EQ(lacking(store + ", off, s[0:3], s9|s_nop 0" + overwrite), Counts{}) << store;
    EXPECT_EQ(lacking(store + ", off, s[0:3], 0" + overwrite), (Counts{1, 1, 2, 2})) << store;
  }
  for (const std::string store :
       {"global_store_dwordx3 v[0:1], v[4:6], off", "flat_store_dwordx4 v[0:1], v[4:7]",
        "scratch_store_dwordx4 off, v[4:7], s2", "global_atomic_cmpswap_x2 v[0:1], v[4:7], off"})
    EXPECT_EQ(lacking(store + overwrite), (Counts{1, 1, 2, 2})) << store;
  EXPECT_EQ(lacking("buffer_store_dwordx2 v[6:7], off, s[0:3], s9" + overwrite), Counts{});
  EXPECT_EQ(lacking("buffer_store_dwordx4 v[8:11], v6, s[0:3], s9 offen" + overwrite), Counts{});
}

TEST(Hazards, AWriteThatKeepsPartOfADwordReadsIt) {
  for (const std::string first : {"v_mov_b32 v4, v1 dst_sel:WORD_1 dst_unused:UNUSED_PAD|",
                                  "v_fma_f16 v4, v1, v2, v3 op_sel:[0,0,0,1]|"}) {
    for (const std::string keeps :
         {"v_mov_b32 v4, v2 dst_sel:BYTE_0 dst_unused:UNUSED_PRESERVE", "v_fma_f16 v4, v1, v2, v3",
          "v_max3_i16 v4, v1, v2, v3 op_sel:[0,0,0,1]", "v_fma_mixlo_f16 v4, v1, v2, v3"}) {
      EXPECT_EQ(lacking(first + keeps), (Counts{0, 0, 1, 1})) << first << keeps;
      EXPECT_EQ(lacking(first + "s_nop 0|" + keeps), Counts{}) << first << keeps;
    }
    for (const std::string replaces :
         {"v_mov_b32 v4, v2 dst_sel:BYTE_0 dst_unused:UNUSED_PAD", "v_add_f16 v4, v1, v2"}) {
      EXPECT_EQ(lacking(first + replaces), Counts{}) << first << replaces;
      EXPECT_EQ(lacking(first + replaces, Margin::safe), (Counts{0, 0, 1, 1})) << first << replaces;
    }
  }
}

TEST(Hazards, ALowHalfMayBeMergedIntoAtOnce) {
  const std::string low = "v_cvt_f16_f32 v4, v1 dst_sel:WORD_0 dst_unused:UNUSED_PRESERVE|";
  const std::string high = "v_cvt_f16_f32 v4, v2 dst_sel:WORD_1 dst_unused:UNUSED_PRESERVE";
  EXPECT_EQ(lacking(low + high), Counts{});
  EXPECT_EQ(lacking(low + high, Margin::safe), (Counts{0, 0, 1, 1}));
  EXPECT_EQ(lacking(low + "v_mov_b32 v5, v4"), (Counts{0, 0, 1, 1}));
}

TEST(Hazards, NarrowConversionsAreNotForwarded) {
  const auto before_a_read = [](const std::string& conversion, Margin margin = Margin::minimal) {
    return missing("v_cvt_scalef32_" + conversion + "|v_add_u32 v5, v4, v4", Target::gfx950, margin);
  };
  for (const std::string any :
       {"sr_pk_fp4_f16 v4, v1, v2, v3", "sr_pk_fp4_bf16 v4, v1, v2, v3", "sr_pk_fp4_f32 v4, v[0:1], v2, v3"})
    EXPECT_THAT(before_a_read(any), ElementsAre(1)) << any;
  for (const std::string bytewise : {"pk_fp4_f32 v4, v1, v2, v3", "sr_bf8_f16 v4, v1, v2, v3"}) {
    EXPECT_THAT(before_a_read(bytewise + " op_sel:[0,0,1,0]"), ElementsAre(1)) << bytewise;
    EXPECT_THAT(before_a_read(bytewise + " op_sel:[0,0,0,1]"), ElementsAre(1)) << bytewise;
    EXPECT_THAT(before_a_read(bytewise), IsEmpty()) << bytewise;
    EXPECT_THAT(before_a_read(bytewise, Margin::safe), ElementsAre(1)) << bytewise;
  }
  EXPECT_THAT(before_a_read("f32_fp8 v4, v1, v2 op_sel:[1,1,0]", Margin::safe), IsEmpty());
}

TEST(Hazards, SomeInstructionsLetAStoreOvertakeTheValu) {
  const std::string dgemm = "v_mfma_f64_4x4x4f64 a[0:1], v[0:1], v[0:1], 0|";
  const std::string write = "v_mov_b32 v4, 0|", store = "ds_write_b32 v5, v4";
  EXPECT_THAT(missing(write + dgemm + store, Target::gfx90a), ElementsAre(1));
  EXPECT_THAT(missing(write + dgemm + "s_nop 0|" + store, Target::gfx90a), IsEmpty());
  EXPECT_THAT(missing(dgemm + write + store, Target::gfx90a), IsEmpty());
  EXPECT_THAT(missing(write + dgemm + store, Target::gfx942, Margin::safe), IsEmpty());
  EXPECT_EQ(lacking(write + "v_accvgpr_write_b32 a0, 0|" + store, Margin::safe), (Counts{1, 0, 0, 0}));
  EXPECT_THAT(missing(dgemm + "v_fma_f64 v[8:9], v[8:9], v[8:9], 0", Target::gfx942, Margin::safe),
              ElementsAre(2));
}

TEST(Hazards, ARuleExplainsANopOnlyInPlaceAndInFull) {
  const auto unexplained = [](const std::string& text) {
    const Program program = program_of(text);
    return unexplained_nops(program, control_flow(program));
  };
  const std::string mfma = "v_mfma_f32_16x16x16_f16 v[4:7], v[0:1], v[0:1], 0|", read = "v_mov_b32 v9, v4";
  EXPECT_THAT(unexplained(mfma + "s_nop 6|" + read), IsEmpty());
  EXPECT_THAT(unexplained(mfma + "s_nop 3|v_nop|s_waitcnt vmcnt(0)|s_nop 0|" + read), IsEmpty());
  EXPECT_THAT(unexplained(mfma + "s_nop 7|" + read), ElementsAre(1));
  EXPECT_THAT(unexplained(mfma + "s_nop 0|s_mov_b32 s0, 0|s_nop 4|" + read), ElementsAre(1));
  EXPECT_THAT(unexplained("v_mov_b32 v4, 0|v_nop|" + read), ElementsAre(1));
  EXPECT_THAT(unexplained("top: s_nop 5|" + read + "|" + mfma + "s_cbranch_scc1 top"), IsEmpty());
}

using Pairs = std::vector<std::pair<Instruction, Instruction>>;

Instruction matrix(const Mfma& mfma, int d, int a, int c) {
  Instruction instruction(*mfma.opcode, {agpr(d, mfma.d_regs), agpr(a, mfma.a_regs), vgpr(16, mfma.b_regs),
                                         mfma.sparse ? vgpr(30) : agpr(c, mfma.d_regs)});
  instruction.modifiers.cbsz = mfma.cbsz;
  instruction.modifiers.blgp = mfma.blgp;
  return instruction;
}

/// Every pair that a row about MFMAs stands for. The producer has D at a64, C at a128 and A at a0.
Pairs matrix_pairs(const std::string& producer, const std::string& consumer, Target target) {
  const auto family = [](const Mfma& mfma) {
    return std::array<std::string, 3>{"sgemm", "dgemm", "xdl"}[static_cast<int>(mfma.family)];
  };
  const Operand reg = agpr(consumer.ends_with("_c") ? 128 : (consumer.ends_with("_ab") ? 0 : 64));
  Pairs pairs;
  for (const Mfma& first : mfmas(target)) {
    const std::string size = first.family == MfmaFamily::dgemm ? fmt::format("{0}x{0}", first.m)
                                                               : fmt::format("{}pass", first.cycles / 4);
    if (to_lower(producer) != family(first) + "_" + size || (first.sparse && consumer.ends_with("writes_c")))
      continue;
    const auto add = [&](const Instruction& second) {
      pairs.emplace_back(matrix(first, 64, 0, 128), second);
    };
    if (consumer == "valu_reads_d") add(Instruction("v_accvgpr_read_b32", {vgpr(1), reg}));
    if (consumer.starts_with("valu_writes")) add(Instruction("v_accvgpr_write_b32", {reg, 0}));
    if (consumer.starts_with("load_writes")) add(Instruction("ds_read_b32", {reg, vgpr(1)}));
    if (consumer == "lds_reads_d") add(Instruction("ds_write_b32", {vgpr(1), reg}));
    if (consumer == "vmem_reads_d") add(Instruction("global_store_dword", {vgpr(2, 2), reg, kOff}));
    if (consumer == "mfma_reads_d_as_ab") add(matrix(first, 192, 64, 192));
    if (consumer == "same_op_reads_d_as_c_exact") add(matrix(first, 64, 0, 64));
    for (const Mfma& second : mfmas(target)) {
      const int shifted = 66 - second.d_regs - (second.d_regs == 2 && first.d_regs == 2 ? 1 : 0);
      if (consumer == family(second) + "_reads_d_as_c_overlap") add(matrix(second, shifted, 0, shifted));
      if (consumer == family(second) + "_other_passes_reads_d_as_c_exact" && second.d_regs == first.d_regs &&
          second.cycles != first.cycles) {
        add(matrix(second, 64, 0, 64));
      }
    }
  }
  return pairs;
}

/// An instruction for each other name in the table. Producers write v4, a4, s[4:5], VCC, EXEC or M0.
const std::map<std::string, std::string> kExamples = {
    {"accvgpr_read", "v_accvgpr_read_b32 v4, a0"},
    {"accvgpr_write", "v_accvgpr_write_b32 a4, 0"},
    {"buffer_store_x4_no_sgpr_offset", "buffer_store_dwordx4 v[4:7], off, s[0:3], 0"},
    {"buffer_store_x4_sgpr_offset", "buffer_store_dwordx4 v[4:7], off, s[0:3], s9"},
    {"dot", "v_dot2_f32_f16 v4, v0, v1, v2"},
    {"global_store_x2", "global_store_dwordx2 v[0:1], v[4:5], off"},
    {"global_store_x4", "global_store_dwordx4 v[0:1], v[4:7], off"},
    {"pk_f32_default_op_sel_hi", "v_pk_add_f32 v[4:5], v[0:1], v[0:1]"},
    {"pk_f32_src0_op_sel_hi_0", "v_pk_add_f32 v[4:5], v[0:1], v[0:1] op_sel_hi:[0,1]"},
    {"s_setreg", "s_setreg_b32 hwreg(HW_REG_MODE), s0"},
    {"salu_writes_m0", "s_mov_b32 m0, 0"},
    {"trans", "v_exp_f32 v4, v0"},
    {"valu_fma_f64", "v_fma_f64 v[4:5], v[0:1], v[0:1], v[0:1]"},
    {"valu_partial_dst_write", "v_mov_b32 v4, v0 dst_sel:WORD_1"},
    {"valu_writes_exec", "v_cmpx_eq_u32 s[20:21], v0, v1"},
    {"valu_writes_sgpr", "v_cmp_eq_u32 s[4:5], v0, v1"},
    {"valu_writes_vcc", "v_cmp_eq_u32 vcc, v0, v1"},
    {"valu_writes_vgpr", "v_mov_b32 v4, 0"},

    {"accvgpr_read_reads_it", "v_accvgpr_read_b32 v0, a4"},
    {"accvgpr_write_reads_it", "v_accvgpr_write_b32 a0, v4"},
    {"addc_carry_in", "v_addc_co_u32 v0, vcc, v0, v0, vcc"},
    {"buffer_load_lds", "buffer_load_dword off, s[0:3], 0 lds"},
    {"cndmask_reads_it", "v_cndmask_b32 v0, v0, v0, vcc"},
    {"dgemm_reads_as_ab", "v_mfma_f64_4x4x4f64 a[0:1], v[4:5], v[4:5], 0"},
    {"div_fmas", "v_div_fmas_f32 v0, v0, v0, v0"},
    {"dpp", "v_mov_b32 v0, v1 row_shr:1"},
    {"dpp_reads_it", "v_mov_b32 v0, v4 row_shr:1"},
    {"ds_addtid", "ds_read_addtid_b32 v0"},
    {"global_load_lds", "global_load_lds_dword v[0:1], off"},
    {"mfma", "v_mfma_f32_4x4x1f32 a[0:3], v0, v0, 0"},
    {"mfma_reads_as_ab", "v_mfma_f32_4x4x1f32 a[0:3], v4, a4, 0"},
    {"mfma_reads_as_c", "v_mfma_f32_4x4x1f32 a[4:7], v0, v0, a[4:7]"},
    {"valu_writes_vgpr mfma_reads_as_c", "v_mfma_f32_4x4x1f32 v[4:7], v0, v0, v[4:7]"},
    {"non_trans_valu_reads_it", "v_mov_b32 v0, v4"},
    {"other_valu_overwrites_it", "v_mov_b32 v4, 0"},
    {"other_valu_reads_it", "v_mov_b32 v0, v4"},
    {"permlane_swap", "v_permlane16_swap_b32 v0, v1"},
    {"permlane_swap_reads_it", "v_permlane16_swap_b32 v0, v4"},
    {"readfirstlane_reads_it", "v_readfirstlane_b32 s0, v4"},
    {"readlane", "v_readlane_b32 s0, v0, 0"},
    {"readlane_lane_select", "v_readlane_b32 s0, v0, s4"},
    {"readlane_reads_it", "v_readlane_b32 s0, v4, 0"},
    {"s_getreg_same", "s_getreg_b32 s0, hwreg(HW_REG_MODE)"},
    {"s_movrel", "s_movrels_b32 s0, s1"},
    {"s_sendmsg", "s_sendmsg 1"},
    {"s_setreg_same", "s_setreg_imm32_b32 hwreg(HW_REG_MODE), 0"},
    {"salu_reads_it", "s_mov_b32 s0, s4"},
    {"same_dot_reads_as_ab", "v_dot2_f32_f16 v9, v4, v1, v2"},
    {"same_dot_reads_as_c", "v_dot2_f32_f16 v4, v0, v1, v4"},
    {"smem_reads_it", "s_load_dword s0, s[4:5]"},
    {"trans_reads_it", "v_log_f32 v0, v4"},
    {"valu_overwrites_data", "v_mov_b32 v4, 0"},
    {"valu_reads_exec_as_operand", "v_mov_b32 v0, exec_lo"},
    {"valu_reads_it", "v_add_f32 v0, s4, v4"},
    {"vmem_reads_it", "global_store_dword v0, v4, s[4:5]"},
};

Pairs pairs_of(const std::string& producer, const std::string& consumer, Target target) {
  if (!kExamples.contains(producer)) return matrix_pairs(producer, consumer, target);
  const std::string particular = producer + " " + consumer;
  return {{parse_instruction(kExamples.at(producer), target),
           parse_instruction(kExamples.at(kExamples.contains(particular) ? particular : consumer), target)}};
}

TEST(Published, HazardsAreLlvmsExceptWhereTheGuidesDiffer) {
  REQUIRE_PUBLISHED_DATA();
  for (const Row& row : published_table("isa/hazards.csv")) {
    for (const Target target : kTargets) {
      const std::string& cell = row.at(std::string(name(target)));
      if (cell.empty()) continue;
      SCOPED_TRACE(fmt::format("{} then {} on {}", row.at("producer"), row.at("consumer"), name(target)));
      const Pairs pairs = pairs_of(row.at("producer"), row.at("consumer"), target);
      EXPECT_FALSE(pairs.empty());
      const auto disagrees = [&](const auto& pair) {
        const int safe = wait_states_between(pair.first, pair.second, target, Margin::safe);
        const int minimal = wait_states_between(pair.first, pair.second, target, Margin::minimal);
        // LLVM gained this rule after the version that the table was probed from.
        const bool newer = row.at("producer") == "buffer_store_x4_sgpr_offset" && target >= Target::gfx942;
        const int llvm = newer ? 1 : std::stoi(cell);
        return row.at("guide_note").empty()
                   ? safe != llvm || minimal != llvm
                   : minimal > llvm || safe < llvm || (safe != llvm && minimal != llvm);
      };
      if (const auto wrong = std::ranges::find_if(pairs, disagrees); wrong != pairs.end()) {
        ADD_FAILURE() << to_text(wrong->first, target) << " then " << to_text(wrong->second, target)
                      << " needs " << cell;
      }
    }
  }
}

}  // namespace
}  // namespace wavesim::isa
