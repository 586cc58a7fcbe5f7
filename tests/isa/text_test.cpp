#include "isa/text/text.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>

#include "isa/analysis/control_flow.h"
#include "isa/tables/mfma.h"
#include "support/text.h"
#include "tests/isa/published.h"
#include "tests/support/expect_error.h"

namespace wavesim::isa {
namespace {

using testing::ElementsAre;

std::string canonical(std::string_view text, Target target = Target::gfx942) {
  return to_text(parse_instruction(text, target), target);
}

/// As "written = read".
std::string registers(std::string_view text, Target target = Target::gfx950) {
  const RegisterUse use = register_use(parse_instruction(text, target));
  std::string result;
  for (const RegRange range : use.writes) result += to_text(range) + " ";
  result += "=";
  for (const RegRange range : use.reads) result += " " + to_text(range);
  return result;
}

TEST(Text, HandWrittenFormsPrintAsLlvmPrintsThem) {
  EXPECT_EQ(canonical("V_ADD_F32 v0, 3.5, v1 ; comment"), "v_add_f32_e32 v0, 0x40600000, v1");
  EXPECT_EQ(canonical("v_add_f16 v0, 3.5, v1"), "v_add_f16_e32 v0, 0x4300, v1");
  EXPECT_EQ(canonical("v_add_f32 v0, v1, s0"), "v_add_f32_e64 v0, v1, s0");
  EXPECT_EQ(canonical("v_mov_b32 v0, 0x3f800000"), "v_mov_b32_e32 v0, 1.0");
  EXPECT_EQ(canonical("s_mov_b32 s0, 0xffffffff"), "s_mov_b32 s0, -1");
  EXPECT_EQ(canonical("s_mov_b64 s[0:1], 0xffffffff"), "s_mov_b64 s[0:1], 0xffffffff");
  EXPECT_EQ(canonical("v_cmp_eq_u32 v1, v2"), "v_cmp_eq_u32_e32 vcc, v1, v2");
  EXPECT_EQ(canonical("v_cndmask_b32 v0, v1, v2"), "v_cndmask_b32_e32 v0, v1, v2, vcc");
  EXPECT_EQ(canonical("s_load_dword s0, s[0:1]"), "s_load_dword s0, s[0:1], 0x0");
  EXPECT_EQ(canonical("s_waitcnt lgkmcnt(3) & vmcnt(40)"), "s_waitcnt vmcnt(40) lgkmcnt(3)");
  EXPECT_EQ(canonical("v_accvgpr_read v0, acc[3]"), "v_accvgpr_read_b32 v0, a3");
}

TEST(Text, OlderSpellingsAreAccepted) {
  EXPECT_EQ(canonical("v_mfma_f32_16x16x16bf16_1k a[0:3], v[0:1], v[2:3], 0"),
            "v_mfma_f32_16x16x16_bf16 a[0:3], v[0:1], v[2:3], 0");
  EXPECT_EQ(canonical("v_mfma_f32_4x4x1f32 a[0:3], v0, v2, 0"), "v_mfma_f32_4x4x1_16b_f32 a[0:3], v0, v2, 0");
  EXPECT_EQ(canonical("buffer_load_dword v9, v1, s[4:7], 0 offen glc lds"),
            "buffer_load_dword v1, s[4:7], 0 offen sc0 lds");
}

TEST(Text, MistakesAreNamed) {
  EXPECT_INPUT_ERROR(canonical("v_frobnicate v0"), "unknown instruction 'v_frobnicate'");
  EXPECT_INPUT_ERROR(canonical("ds_read_b64_tr_b16 v[0:1], v2"), "choose a device with gfx950");
  EXPECT_INPUT_ERROR(canonical("v_add_f32 v0, v1"), "takes 3 operands here, not 2");
  EXPECT_INPUT_ERROR(canonical("ds_read_b128 v[0:1], v2"), "takes 4 registers, not 2");
  EXPECT_INPUT_ERROR(canonical("v_mfma_f32_16x16x16_f16 a[0:15], v[0:1], v[2:3], 0"),
                     "takes 4 registers, not 16");
  EXPECT_INPUT_ERROR(canonical("s_add_u32 s0, v1, 1"), "operand 2 of s_add_u32 is of the wrong kind");
  for (const char* address :
       {"buffer_load_dword v1, off, s[4:7], 0 offen", "buffer_load_dword v1, v2, s[4:7], 0",
        "buffer_load_dword v1, s2, s[4:7], 0 offen", "global_load_dword v1, v2, v[4:5]",
        "scratch_load_dword v1, s2, off"})
    EXPECT_INPUT_ERROR(canonical(address), "is of the wrong kind");
  EXPECT_INPUT_ERROR(canonical("v_mov_b32_dpp v0, s1 row_shr:1"), "is of the wrong kind");
  EXPECT_INPUT_ERROR(canonical("v_mov_b32 v256, 0"), "from 0 to 255");
  EXPECT_INPUT_ERROR(canonical("s_waitcnt lgkmcnt(16)"), "from 0 to 15");
  EXPECT_INPUT_ERROR(canonical("v_fma_f32 v0, v1, 1000, v2"), "literal");
  EXPECT_INPUT_ERROR(canonical("ds_read_b64 v[1:2], v0"), "even");
  EXPECT_INPUT_ERROR(parse_program("s_nop 0\ns_branch nowhere", Target::gfx942), "line 2: label 'nowhere'");
  EXPECT_INPUT_ERROR(parse_program("a:\na:", Target::gfx942), "defined twice");
  EXPECT_INPUT_ERROR(parse_program(".rept 2\ns_nop 0", Target::gfx942), "no .endr");
  EXPECT_THROW(parse_program(".rept 1000000000\n.endr", Target::gfx942), TooLong);
}

TEST(Registers, ImplicitOnesAreIncluded) {
  EXPECT_EQ(registers("s_addc_u32 s0, s1, 2"), "s0 src_scc = s1 src_scc");
  EXPECT_EQ(registers("s_and_saveexec_b64 s[0:1], vcc"), "s[0:1] src_scc exec = vcc exec");
  EXPECT_EQ(registers("s_cbranch_vccz 3"), "= vcc");
  EXPECT_EQ(registers("v_addc_co_u32 v0, vcc, v1, v2, vcc"), "v0 vcc = v1 v2 vcc exec");
  EXPECT_EQ(registers("v_cmpx_lt_u32 s[2:3], v1, 4"), "s[2:3] exec = v1 exec");
  EXPECT_EQ(registers("v_div_fmas_f32 v0, v1, v2, v3"), "v0 = v1 v2 v3 exec vcc");
  EXPECT_EQ(registers("buffer_load_dwordx4 v1, s[4:7], s9 offen lds"), "= v1 s[4:7] s9 exec m0");
  EXPECT_EQ(registers("global_load_lds_dword v[0:1], off"), "= v[0:1] exec m0");
}

TEST(Registers, PartialWritesReadTheirDestination) {
  EXPECT_EQ(registers("v_fmac_f32 v0, v1, v2"), "v0 = v0 v1 v2 exec");
  EXPECT_EQ(registers("ds_read_u16_d16_hi v0, v1"), "v0 = v0 v1 exec");
  EXPECT_EQ(registers("v_mov_b32 v0, v1 row_shr:1"), "v0 = v0 v1 exec");
  EXPECT_EQ(registers("v_mov_b32 v0, v1 row_shr:1 bound_ctrl:1"), "v0 = v1 exec");
  EXPECT_EQ(registers("v_mov_b32 v0, v1 dst_sel:WORD_1 dst_unused:UNUSED_PAD"), "v0 = v1 exec");
  EXPECT_EQ(registers("v_mov_b32 v0, v1 dst_sel:WORD_1 dst_unused:UNUSED_PRESERVE"), "v0 = v0 v1 exec");
  EXPECT_EQ(registers("v_permlane32_swap_b32 v0, v1"), "v0 v1 = v0 v1 exec");
}

TEST(Registers, AtomicsReturnOnlyOnRequest) {
  EXPECT_EQ(registers("global_atomic_add v1, v2, s[0:1]"), "= v1 v2 s[0:1] exec");
  EXPECT_EQ(registers("global_atomic_add v0, v1, v2, s[0:1] sc0"), "v0 = v1 v2 s[0:1] exec");
  EXPECT_EQ(registers("buffer_atomic_add v0, off, s[0:3], 0"), "= v0 s[0:3] exec");
  EXPECT_EQ(registers("buffer_atomic_add v0, off, s[0:3], 0 sc0"), "v0 = v0 s[0:3] exec");
}

TEST(Programs, RepeatAlignAndBranch) {
  const Program program = parse_program(
      "s_mov_b32 s0, 1000\n.p2align 4\ntop: .rept 2\nv_mov_b32 v0, 0\n.endr\ns_cbranch_scc1 top\n",
      Target::gfx90a);
  ASSERT_EQ(program.instructions.size(), 6);
  EXPECT_EQ(program.instructions[3].address, 16);
  EXPECT_EQ(program.origins[4].line, 4);
  EXPECT_EQ(program.instructions[5].target, 3);
  EXPECT_EQ(to_text(parse_program(to_text(program), program.target)), to_text(program));
}

std::vector<int> headers(const ControlFlow& flow) {
  std::vector<int> result;
  for (const Loop& loop : flow.loops) result.push_back(loop.header);
  return result;
}

ControlFlow flow_of(std::string_view text) { return control_flow(parse_program(text, Target::gfx942)); }

TEST(ControlFlow, TheMainLoopIsTheInnermostWithMostMfmasAndNotItsMaskedCopy) {
  const std::string mfma = "v_mfma_f32_16x16x16_f16 a[0:3], v[0:1], v[2:3], a[0:3]\n";
  const ControlFlow flow =
      flow_of("tiles: s_nop 0\nmasked: v_mov_b32 v0, 0\n" + mfma + "s_cbranch_scc1 masked\nmain: " + mfma +
              "s_cbranch_scc1 main\n" + mfma + mfma + "s_cbranch_scc1 tiles\ns_endpgm");
  EXPECT_THAT(headers(flow), ElementsAre(0, 1, 4));
  EXPECT_EQ(flow.main_loop, 2);
  EXPECT_EQ(flow.loops[2].parent, 0);
  EXPECT_EQ(flow.loops[0].mfmas, 2);
}

TEST(ControlFlow, ATailThatLoadsNothingIsNotTheMainLoop) {
  const std::string mfma = "v_mfma_f32_16x16x16_f16 a[0:3], v[0:1], v[2:3], a[0:3]\n";
  EXPECT_EQ(flow_of("main: global_load_dword v4, v[6:7], off\n" + mfma +
                    "s_cbranch_scc1 main\ntail: " + mfma + "s_cbranch_scc1 tail\ns_endpgm")
                .main_loop,
            0);
}

TEST(ControlFlow, ABackwardJumpNeedNotBeALoop) {
  EXPECT_THAT(headers(flow_of("s_branch far\nback: s_endpgm\nfar: s_nop 0\ns_branch back")), ElementsAre());
}

TEST(ControlFlow, CodeWithoutAnEndIsALoopBody) {
  EXPECT_THAT(headers(flow_of("s_nop 0\ns_nop 0")), ElementsAre(0));
}

TEST(ControlFlow, AFunctionCalledTwiceIsNoLoop) {
  EXPECT_THAT(headers(flow_of("s_call_b64 s[0:1], f\ns_call_b64 s[0:1], f\ns_endpgm\nf: s_setpc_b64 s[0:1]")),
              ElementsAre());
}

TEST(ControlFlow, LongJumpsAreFollowedOnlyOnTheSideOfTheirSign) {
  const auto targets = [](int distance) {
    const Program program = parse_program(fmt::format(R"(
        s_getpc_b64 s[0:1]
        s_add_i32 s2, {}, 4
        s_cmp_ge_i32 s2, 0
        s_cbranch_scc1 forward
        s_abs_i32 s2, s2
        s_sub_u32 s0, s0, s2
        s_subb_u32 s1, s1, 0
        s_setpc_b64 s[0:1]
      forward:
        s_add_u32 s0, s0, s2
        s_addc_u32 s1, s1, 0
        s_setpc_b64 s[0:1]
        s_endpgm)",
                                                      distance),
                                          Target::gfx942);
    return std::pair(program.instructions[7].target, program.instructions[10].target);
  };
  EXPECT_EQ(targets(36), std::pair(Instruction::kNoTarget, 11));
  EXPECT_EQ(targets(-8), std::pair(0, 0));
}

TEST(DataTypes, SmallFloatsRoundTripAndDifferByTarget) {
  for (const Target target : {Target::gfx942, Target::gfx950}) {
    for (const DataType type : {DataType::f16, DataType::bf16, DataType::fp8, DataType::bf8, DataType::fp6,
                                DataType::bf6, DataType::fp4, DataType::e8m0, DataType::i8}) {
      for (std::uint64_t pattern = 0; pattern < 1U << bits(type); ++pattern) {
        const double value = decode(type, pattern, target);
        if (!std::isnan(value)) {
          ASSERT_EQ(encode(type, value, target), pattern) << name(type);
        }
      }
    }
  }
  EXPECT_EQ(decode(DataType::fp8, 0x7f, Target::gfx942), 240);
  EXPECT_EQ(decode(DataType::fp8, 0x7e, Target::gfx950), 448);
  EXPECT_TRUE(std::isnan(decode(DataType::fp8, 0x80, Target::gfx942)));
  EXPECT_EQ(decode(DataType::fp4, 7, Target::gfx950), 6);
  EXPECT_EQ(encode(DataType::f16, 2049, Target::gfx942), 0x6800);  // a tie, to even
  EXPECT_EQ(encode(DataType::f16, 65520, Target::gfx942), 0x7c00);
  EXPECT_EQ(find_data_type("BF16_R"), DataType::bf16);
  EXPECT_EQ(find_data_type("torch.float8_e4m3fnuz"), DataType::fp8);
  EXPECT_EQ(find_target("GFX942:xnack-"), Target::gfx942);
}

TEST(Published, EveryInstructionOfTheThreadTracesParses) {
  REQUIRE_PUBLISHED_DATA();
  int count = 0;
  for (const auto& folder : std::filesystem::directory_iterator(published("traces"))) {
    if (!folder.is_directory()) continue;
    const std::string code = read_text(folder.path() / "code.json");
    for (const std::string_view text : split(code, '"')) {
      const auto starts = [&](const char* prefix) { return text.starts_with(prefix); };
      if (std::ranges::none_of(std::array{"s_", "v_", "ds_", "buffer_", "global_", "scratch_", "flat_"},
                               starts))
        continue;
      EXPECT_NO_THROW(parse_instruction(text, Target::gfx950)) << text;
      ++count;
    }
  }
  EXPECT_GT(count, 1000);
}

TEST(Published, EveryMnemonicOfRealKernelsIsKnown) {
  REQUIRE_PUBLISHED_DATA();
  for (const Row& row : published_table("isa/opcodes.csv")) {
    for (const std::string_view target : split(row.at("archs"), ' ')) {
      const std::string& spelled = row.at("mnemonic");
      const std::string mnemonic = spelled.substr(0, std::min(spelled.find("_dpp"), spelled.find("_sdwa")));
      EXPECT_NE(find_opcode(mnemonic, find_target(target).value()), nullptr)
          << row.at("mnemonic") << " on " << target;
    }
  }
}

TEST(Published, MfmaShapesAndLayoutsAreThoseOfAmdsCalculator) {
  REQUIRE_PUBLISHED_DATA();
  std::map<std::string, std::vector<std::array<int, 6>>> layouts;
  for (const CsvRecord& record : parse_csv(read_text(published("isa/mfma_layouts.csv")), ',')) {
    auto& place = layouts[record.cells[0]].emplace_back();
    for (int i = 0; i < 6; ++i)
      place[i] = static_cast<int>(std::strtol(record.cells[i + 1].c_str(), nullptr, 10));
  }
  std::size_t compared = 0;
  for (const Row& row : published_table("isa/mfma_ops.csv")) {
    SCOPED_TRACE(row.at("arch") + " " + row.at("mnemonic") + " " + row.at("formats"));
    const Target target = find_target(row.at("arch")).value();
    Instruction instruction(row.at("mnemonic"), {});
    if (const std::string& formats = row.at("formats"); !formats.empty()) {
      instruction.modifiers.cbsz = formats[5] - '0';
      instruction.modifiers.blgp = formats.back() - '0';
    }
    const Mfma& mfma = mfma_of(instruction, target);
    const std::map<std::string, int> numbers = {
        {"m", mfma.m},           {"n", mfma.n},
        {"k", mfma.k},           {"blocks", mfma.blocks},
        {"sparse", mfma.sparse}, {"cycles", mfma.cycles},
        {"a_regs", mfma.a_regs}, {"b_regs", mfma.b_regs},
        {"d_regs", mfma.d_regs}, {"bytes", encoded_size(instruction, target)}};
    for (const auto& [column, value] : numbers) EXPECT_EQ(std::to_string(value), row.at(column)) << column;
    EXPECT_EQ(mfma.a_type, find_data_type(row.at("a_type")));
    EXPECT_EQ(mfma.b_type, find_data_type(row.at("b_type")));
    EXPECT_EQ(mfma.d_type, find_data_type(row.at("d_type")));
    EXPECT_EQ((std::array{"SGEMM", "DGEMM", "XDL"}[static_cast<int>(mfma.family)]), row.at("class"));

    using Place = ElementPlace (*)(const Mfma&, int, int, int);
    const Place index = [](const Mfma& shape, int, int i, int k) { return place_of_index(shape, i, k); };
    for (const auto& [column, place] : {std::pair{"layout_a", &place_of_a},
                                        {"layout_b", place_of_b},
                                        {"layout_d", place_of_d},
                                        {"layout_index", index}}) {
      for (const auto& [block, i, j, lane, reg, bit] : layouts[row.at(column)]) {
        ASSERT_TRUE(place(mfma, block, i, j) == (ElementPlace{lane, reg, bit}))
            << column << " " << block << " " << i << " " << j;
        ++compared;
      }
    }
  }
  EXPECT_GT(compared, 147'968);
}

}  // namespace
}  // namespace wavesim::isa
