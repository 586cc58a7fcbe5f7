#include <gmock/gmock.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "kernels/gemm/fit.h"
#include "kernels/tensile_name.h"
#include "sim/gpu/gpu.h"
#include "support/files.h"
#include "support/text.h"
#include "tests/kernels/run_gemm.h"
#include "tests/support/expect_error.h"

namespace wavesim::kernels::fixtures {
namespace {

using isa::DataType;
using kernels::GemmProblem;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

const GemmProblem kLarge = {.m = 8192, .n = 8192, .k = 8192, .trans_a = true};

Json pinned(const GemmCase& gemm) { return to_json(choose(gemm).pinned()); }

/// How many instructions of one iteration of the loop have this mnemonic.
int count_in_loop(const GemmCase& gemm, std::string_view mnemonic) {
  const Plan plan = choose(gemm).plan();
  int count = 0;
  for (const scheduler::Operation& operation : plan.kernels[0].source.loop->operations) {
    for (const scheduler::Statement& statement : operation.copies[0])
      count += statement.instruction.opcode->name == mnemonic;
  }
  return count;
}

TEST(GemmOptions, ATileThatFillsTheLdsGetsOneBufferAndASwizzle) {
  const GemmCase gemm{"mi300x", kLarge, R"({"tile": [256, 256, 64], "waves": [2, 2], "mfma": [16, 16, 16]})"};
  const Json kernel = pinned(gemm);
  EXPECT_EQ(kernel["lds_buffers"], 1);
  EXPECT_EQ(kernel["prefetch_global"], 2);
  EXPECT_FALSE(kernel["a"]["swizzle"].empty());
  EXPECT_EQ(build_job(gemm).launches[0].lds_bytes, 65536);
  EXPECT_EQ(count_in_loop(gemm, "v_mfma_f32_16x16x16_bf16"), 256);
  EXPECT_EQ(count_in_loop(gemm, "ds_read_b128"), 32);
}

TEST(GemmOptions, TooMuchLdsGetsABreakdownAndAnAlternativeThatFits) {
  const std::string kernel = R"({"tile": [256, 128, 64], "lds_buffers": 2})";
  EXPECT_INPUT_ERROR(
      choose({"mi300x", kLarge, kernel}),
      "98304 bytes of LDS (2 x 32768 for a, 2 x 16384 for b), and there are 65536; the nearest that "
      R"(fits has {"lds_buffers":1})");
  EXPECT_EQ(build_job({"mi350x", kLarge, kernel}).launches[0].lds_bytes, 98304);
}

TEST(GemmOptions, TooManyRegistersGetABreakdownAndASmallerTile) {
  const GemmCase gemm{"mi350x", kLarge, R"({"tile": [512, 256, 32], "waves": [2, 2]})"};
  EXPECT_INPUT_ERROR(choose(gemm), "for accumulators");
  EXPECT_INPUT_ERROR(choose(gemm), R"("tile":[256,256,32])");
  EXPECT_INPUT_ERROR(choose({"mi300x", kLarge, R"({"tile": [512, 512, 64]})"}), R"("tile":[256,256,64])");
}

TEST(GemmOptions, MistakesAreNamed) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {R"({"prefetch_globl": 1})", "did you mean 'prefetch_global'"},
      {R"({"a": {"pad_byte": 8}})", "did you mean 'pad_bytes'"},
      {R"({"mfma": [16, 16, 32]})", "[16, 16, 16] or [32, 32, 8]"},
      {R"({"tile": [100, 64, 64]})", "M of 100"},
      {R"({"tile": [64, 64, 36]})", "K of 36"},
      {R"({"stream_k": true, "split_k": 2})", "choose one"},
      {R"({"direct_to_lds": ["a"], "direct_to_vgpr": ["a"]})", "both"},
      {R"({"direct_to_lds": ["a"], "a": {"load_width": 8}})", "4 bytes a lane"},
      {R"({"a": {"lds_order": "transposing"}})", "gfx950"},
      {R"({"b": {"swizzle": [[100, 4, 16]]}})", "b.swizzle"},
      {R"("gemm")", "not the name of a Tensile GEMM"}};
  for (const auto& [kernel, message] : cases) EXPECT_INPUT_ERROR(choose({"mi300x", kLarge, kernel}), message);
  EXPECT_INPUT_ERROR(choose({"mi100", {.type = DataType::f64, .out_type = DataType::f64}}),
                     "no matrix instruction for f64");
  EXPECT_INPUT_ERROR(build_job({"mi100", {.m = 9, .n = 9, .k = 9, .lda = 8}}), "lda is at least m");
  EXPECT_INPUT_ERROR(build_job({"mi100", {.m = 9, .n = 9, .k = 9, .batch = 2, .stride_c = 0}}), "apart");
}

TEST(GemmSizes, WhatIsTooLargeIsRefusedWithItsValues) {
  constexpr std::int64_t kGiga = std::int64_t{1} << 30;
  const std::vector<std::pair<GemmProblem, std::string>> cases = {
      {{.m = 100, .n = 5, .k = 5, .lda = 99}, "(here m is 100, lda is 99)"},
      {{.m = INT32_MAX, .n = 1, .k = 1}, "m is from 0 to"},
      {{.m = 64, .n = kGiga, .k = 64, .ldb = 2048 * kGiga}, "problem.ldb: is 2199023255552"},
      {{.m = 100'000'000, .n = 4, .k = 4},
       "(here lda is 100000000); use a smaller tile or leading dimension"},
      {{.m = 16, .n = 16, .k = 16, .batch = kGiga}, "workgroups do not fit one launch"},
      {{.m = 9, .n = 9, .k = 9, .batch = 4, .stride_a = 1024 * kGiga}, "a spans at most 2^40"},
      {{.m = 9, .n = 9, .k = 9, .alpha = 1e300}, "problem.alpha: 1e+300 is outside the range of f32"},
      {{.m = 9, .n = 9, .k = 9, .beta = 1e-300}, "problem.beta"}};
  for (const auto& [problem, message] : cases) EXPECT_INPUT_ERROR(build_job({"mi300x", problem}), message);
}

TEST(GemmDefaults, TheTileSuitsTheProblem) {
  EXPECT_EQ(pinned({"mi300x", kLarge})["tile"][2], 64);
  EXPECT_GE(
      pinned({"mi300x", kLarge})["tile"][0].get<int>() * pinned({"mi300x", kLarge})["tile"][1].get<int>(),
      128 * 256);
  EXPECT_EQ(pinned({"mi300x", {.m = 16384, .n = 1, .k = 4096, .trans_a = true}})["tile"][1], 16);
  EXPECT_GT(pinned({"mi300x", {.m = 64, .n = 64, .k = 1 << 20}})["split_k"], 8);
  EXPECT_LE(pinned({"mi300x", {.m = 512, .n = 512, .k = 512}})["tile"][0], 64);
}

double simulated_us(const GemmCase& gemm) {
  return sim::simulate_job(build_job(gemm, scheduler::Policy::list), device_named(gemm.device), {}).time_us;
}

TEST(GemmDefaults, AreNearKernelsThatASearchFound) {
  const std::vector<GemmCase> found = {
      {"mi300x", {.m = 4096, .n = 16, .k = 4096, .trans_a = true}, R"({"tile": [32, 16, 512]})"},
      {"mi300x", {.m = 7168, .n = 64, .k = 2048, .trans_a = true}, R"({"tile": [64, 32, 256]})"},
      {"mi300x", {.m = 3000, .n = 5000, .k = 1000}, R"({"tile": [256, 224, 16]})"},
      {"mi355x", {.m = 6144, .n = 32, .k = 4096, .trans_a = true}, R"({"tile": [32, 32, 256]})"},
      {"mi355x", {.m = 187, .n = 768, .k = 56, .batch = 311, .trans_a = true}, R"({"tile": [64, 192, 32]})"},
      {"mi355x", {.m = 2304, .n = 2304, .k = 4096}, R"({"tile": [128, 192, 128]})"}};
  for (const GemmCase& gemm : found)
    EXPECT_LT(simulated_us({gemm.device, gemm.problem}), 1.25 * simulated_us(gemm)) << gemm.describe();
}

TEST(GemmDefaults, StreamKSplitsFewTilesEvenlyAndAmongFewPeers) {
  const GemmProblem square = {.m = 2048, .n = 2048, .k = 8192, .trans_a = true};
  const std::string kernel = R"({"tile": [256, 256, 64], "stream_k": true})";
  EXPECT_EQ(pinned({"mi300x", square, kernel})["stream_k_grid"], 4 * 64);
  EXPECT_EQ(pinned({"mi300x", kLarge, kernel})["stream_k_grid"], 304);
  const GemmProblem deep = {.m = 256, .n = 256, .k = 65536, .trans_a = true};
  // The fix-up is serial, so with the best number of peers it takes no longer than the loop.
  EXPECT_LT(simulated_us({"mi300x", deep, R"({"stream_k": true})"}), 2 * simulated_us({"mi300x", deep}));
}

TEST(GemmDefaults, OpenOptionsGiveWayToThoseStated) {
  for (const GemmProblem& problem : {kLarge, GemmProblem{.m = 20, .n = 20, .k = 20}}) {
    EXPECT_EQ(choose_kernel(problem, {}, device_named("mi300x"), 2).plan().kernels[0].source.waves, 8);
    EXPECT_EQ(pinned({"mi350x", problem, R"({"prefetch_local": 2})"})["prefetch_local"], 2);
    EXPECT_EQ(pinned({"mi300x", problem, R"({"b": {"interleave": 8}})"})["b"]["interleave"], 8);
  }
}

TEST(GemmDefaults, VeryLongLinesGetATileThatOffsetsCanSpan) {
  const std::vector<GemmProblem> problems = {
      {.m = 1 << 21, .n = 256, .k = 256, .type = DataType::f32, .out_type = DataType::f32},
      {.m = 1 << 25, .n = 256, .k = 256},
      {.m = 256, .n = 256, .k = 1 << 23, .trans_a = true}};
  for (const GemmProblem& problem : problems) EXPECT_NO_THROW(build_job({"mi300x", problem}));
  EXPECT_INPUT_ERROR(build_job({"mi300x", problems[0], R"({"tile": [64, 256, 16]})"}), "use a smaller tile");
}

TEST(GemmDefaults, LayoutsAreFreeOfBankConflicts) {
  for (const char* name : {"mi100", "mi210", "mi300x", "mi350x"}) {
    const models::Device device = models::load_device(name);
    for (const DataType type : {DataType::bf16, DataType::f32, DataType::i8}) {
      for (const bool trans : {false, true}) {
        const gemm::Kind kind(
            {.type = type, .out_type = kernels::default_out_type(type), .trans_a = trans, .trans_b = !trans},
            device.target());
        for (const isa::Mfma* mfma : kind.mfmas()) {
          for (const std::int64_t size : {200, 1000, 2000, 3000, 8192}) {
            const gemm::Design design =
                gemm::fit(kind, {size, size, size}, {.mfma = std::array{mfma->m, mfma->n, mfma->k}}, device);
            for (const TileSpec& tile : design.tiles) {
              EXPECT_EQ(conflict_cycles(lds_traffic(tile, kind.target, design.threads()), tile.layout), 0)
                  << name << ' ' << isa::name(type) << ' ' << tile.name << ' '
                  << json_text(KernelRequest(gemm::pin(design.options)));
            }
          }
        }
      }
    }
  }
}

TEST(GemmDefaults, NarrowReadsGetASwizzleThatSplitsTheWrites) {
  const models::Device& device = device_named("mi300x");
  const gemm::Design design =
      gemm::fit(gemm::Kind(kLarge, device.target()), {8192, 8192, 8192},
                {.tile = std::array{256, 256, 64}, .waves = std::array{2, 4}, .k_run = 4}, device);
  for (const TileSpec& tile : design.tiles) {
    const LdsTraffic traffic = lds_traffic(tile, device.target(), design.threads());
    EXPECT_EQ(traffic.writes.bytes, 8);
    EXPECT_EQ(conflict_cycles(traffic, tile.layout), 0);
  }
}

TEST(GemmDefaults, OneKernelServesProblemsOfAnySize) {
  const std::string kernel = json_text(choose({"mi300x", kLarge}).pinned());
  const GemmProblem huge = {.m = 152064, .n = 152064, .k = 32768, .trans_a = true, .alpha = 2, .beta = 1};
  EXPECT_EQ(choose({"mi300x", huge, kernel}).key, choose({"mi300x", kLarge}).key);
  EXPECT_EQ(build_job({"mi300x", huge, kernel}).buffers[0].bytes, 2ULL * 152064 * 32768);
}

TEST(GemmDefaults, AReducedProblemKeepsEdgesTailsAndBroadcasts) {
  const GemmProblem large = {.m = 10007, .n = 8192, .k = 9001, .batch = 7, .lda = 10010, .stride_b = 0};
  const auto reduced = std::get<GemmProblem>(choose({"mi300x", large, R"({"tile": [128, 64, 32]})"}).reduced);
  EXPECT_EQ(reduced.m, 128 + 10007 % 128);
  EXPECT_EQ(reduced.n, 128);
  EXPECT_EQ(reduced.k, 5 * 32 + 9001 % 32);
  EXPECT_EQ(reduced.batch, 2);
  EXPECT_EQ(reduced.lda, reduced.m + 3);
  EXPECT_EQ(reduced.stride_b, 0);
}

TEST(TensileName, TypesAndTransposes) {
  const std::vector<std::tuple<std::string, DataType, DataType>> cases = {
      {"BBS_BH", DataType::bf16, DataType::bf16}, {"B_BS_BH_Bias", DataType::bf16, DataType::bf16},
      {"HSS_BH", DataType::f16, DataType::f32},   {"HBH", DataType::f16, DataType::f16},
      {"SB", DataType::f32, DataType::f32},       {"S_B", DataType::f32, DataType::f32},
      {"S_MX_B", DataType::xf32, DataType::f32},  {"DB", DataType::f64, DataType::f64},
      {"I8II_BH", DataType::i8, DataType::i32},   {"I8BH", DataType::i8, DataType::i32},
      {"F8BS_BH", DataType::fp8, DataType::bf16}, {"F8H_HHS_BH", DataType::f16, DataType::f16}};
  for (const auto& [letters, type, out_type] : cases) {
    const GemmProblem problem = parse_tensile_name("Cijk_Alik_Bjlk_" + letters + "_MT64x64x32").problem;
    EXPECT_EQ(problem, (GemmProblem{.type = type, .out_type = out_type, .trans_a = true, .trans_b = true}))
        << letters;
  }
  EXPECT_INPUT_ERROR(parse_tensile_name("Cijk_Ailk_Bljk_ZB_MT64x64x32"), "'ZB'");
  EXPECT_FALSE(is_tensile_gemm("Cijk_SB_BiasS_HAS_PostGSU8_VW4"));
}

TEST(TensileName, Parameters) {
  const TensileName name = parse_tensile_name(
      "Custom_Cijk_Ailk_Bljk_SB_Bias_MT64x32x16_MI16x16x4x1_1LDSB1_AFEM1_AFEM2_DTVA_ISA90a_LWPM0p25_WG16_4_2_"
      "WGMn8_SU3...");
  EXPECT_THAT(name.parameters.at("MT"), ElementsAre(64, 32, 16));
  EXPECT_THAT(name.parameters.at("WG"), ElementsAre(16, 4, 2));
  EXPECT_THAT(name.parameters.at("AFEM"), ElementsAre(1));
  EXPECT_THAT(name.parameters.at("LWPM"), ElementsAre(0.25));
  EXPECT_THAT(name.features, ElementsAre("Bias"));
  EXPECT_EQ(name.find({"LDSB", "1LDSB"}), 1);
  EXPECT_EQ(name.find({"DTVA"}), 1);
  EXPECT_EQ(name.find({"WGM"}), -8);
  EXPECT_EQ(name.find({"SU"}), std::nullopt);
  EXPECT_EQ(name.target, isa::Target::gfx90a);
  EXPECT_TRUE(name.truncated);
}

constexpr const char* kLite =
    R"("Cijk_Ailk_Bljk_BBS_BH_Bias_MT128x64x64_MI16x16x1_SN_LDSB1_GRVWA8_GRVWB4_LBSPPA0_LBSPPB256_LPA0_LPB16_LRVW8_)"
    R"(MIWT4_2_NTB1_PGR2_PLR1_SIA3_SS1_SU8_SUS256_SVW4_SK3_TLDS1_VWA4_VWB2_WG32_8_1_WGM6_WGMXCC8")";

TEST(TensileKernel, HasTheOptionsAndInstructionsOfItsName) {
  const GemmCase gemm{"mi300x", {.m = 150, .n = 70, .k = 1100}, kLite};
  const Json kernel = pinned(gemm);
  EXPECT_EQ(kernel["waves"], Json({2, 2}));
  EXPECT_EQ(kernel["mfma"], Json({16, 16, 16}));
  EXPECT_EQ(kernel["b"]["pad_bytes"], 32);
  EXPECT_EQ(kernel["b"]["cache"], Json({"sc0"}));
  EXPECT_EQ(kernel["mapping"], 6);
  EXPECT_EQ(kernel["stagger_step"], 2);
  EXPECT_EQ(kernel["stream_k_grid"], 8);
  EXPECT_EQ(choose(gemm).named_schedule.value().policy, scheduler::Policy::sia3);
  EXPECT_THAT(choose(gemm).approximations, ElementsAre(HasSubstr("Bias")));

  EXPECT_EQ(count_in_loop(gemm, "buffer_load_dwordx4"), 4);
  EXPECT_EQ(count_in_loop(gemm, "buffer_load_dwordx2"), 4);
  EXPECT_EQ(count_in_loop(gemm, "ds_read_b64"), 16);  // A: four rows at each of a lane's 16 steps along K
  EXPECT_EQ(count_in_loop(gemm, "v_perm_b32"), 32);
  EXPECT_EQ(count_in_loop(gemm, "ds_read_b128"), 4);
  EXPECT_EQ(fault_of(gemm, build_job(gemm)), "");
}

TEST(TensileKernel, ClassicNamesStoreThroughLds) {
  const GemmCase gemm{
      "mi100",
      {.m = 150, .n = 70, .k = 100, .type = DataType::f16, .out_type = DataType::f16, .trans_b = true},
      R"("Cijk_Ailk_Bjlk_HHS_BH_MT64x128x32_MI32x32x8x1_SN_1LDSB0_GRVW4_PLR5_SRVW4_TT1_64_WG64_4_1")"};
  const Json kernel = pinned(gemm);
  EXPECT_EQ(kernel["waves"], Json({2, 2}));
  EXPECT_EQ(kernel["store_remap"], 4);
  EXPECT_EQ(kernel["prefetch_local"], 1);
  EXPECT_EQ(kernel["fragment_sets"], 4);
  EXPECT_THAT(choose(gemm).approximations, Contains(HasSubstr("leaves out PGR")));
  EXPECT_EQ(fault_of(gemm, build_job(gemm)), "");
}

TEST(TensileKernel, MustSuitTheProblem) {
  EXPECT_INPUT_ERROR(choose({"mi300x", kLarge, kLite}), "column-major NN");
  EXPECT_INPUT_ERROR(choose({"mi300x", kLarge, R"("Cijk_Alik_Bljk_BBS_BH_MT64x64x8_SN")"}), "no MI");
  EXPECT_INPUT_ERROR(choose({"mi300x", kLarge, R"("Cijk_Alik_Bljk_BBS_BH_MT6...")"}), "cut short");
}

TEST(TensileKernel, OperandsOfTwoTypesAreRefused) {
  for (const char* types : {"F8B8BS", "B8F8HS", "F8NB8NSS", "F8B8_BS", "F8B8B8S", "F8H_HHS", "F8F8_HHS"}) {
    const TensileName name =
        parse_tensile_name(fmt::format("Cijk_Alik_Bljk_{}_BH_MT64x64x128_MI16x16x1", types));
    EXPECT_INPUT_ERROR(choose_kernel(name.problem, KernelRequest(name), device_named("mi300x")),
                       "differ in type");
  }
}

TEST(GemmTuning, EveryProposalCanBeSavedAndReadAgain) {
  const GemmCase gemm{"mi350x",
                      {.m = 16, .n = 16, .k = 1 << 22, .trans_a = true},
                      R"({"tile": [16, 16, 1024], "split_k": 1024})"};
  std::vector<Proposal> proposals = choose(gemm).kernel->neighbours({});
  for (const Shortlist& list : shortlists(gemm.problem, device_named(gemm.device)))
    proposals.insert(proposals.end(), list.proposals.begin(), list.proposals.end());
  int read = 0;
  for (const Proposal& proposal : proposals) {
    for (const KernelRequest& request : proposal) {
      const Json keys = to_json(request);
      EXPECT_EQ(read_request(JsonReader(keys), gemm.problem).get<gemm::RequestedOptions>(),
                request.get<gemm::RequestedOptions>())
          << keys;
      ++read;
    }
  }
  EXPECT_GT(read, 20);
}

TEST(GemmOptions, ThoseOfAnotherFamilyAreRefused) {
  EXPECT_INPUT_ERROR(choose_kernel(kLarge, KernelRequest(NoOptions{}), device_named("mi300x")),
                     "another operation");
}

TEST(TensileKernel, MeasuredKernelsAreRightOnTheirReducedProblems) {
  const char* data = std::getenv("WAVESIM_DATA");
  if (data == nullptr) GTEST_SKIP() << "WAVESIM_DATA is not set";
  constexpr std::size_t kSamples = 12;
  for (const char* device : {"mi100", "mi210", "mi250x", "mi300x", "mi308x", "mi350x"}) {
    const std::string table =
        read_text(std::filesystem::path(data) / "gemm" / (device + std::string(".csv")));
    const std::vector<std::string_view> rows = split(trim(table), '\n');
    for (std::size_t i = 1; i < rows.size(); i += rows.size() / kSamples) {
      const std::vector<std::string_view> cells = split(rows[i], ',');
      GemmCase gemm{device, parse_tensile_name(cells.back()).problem, Json(cells.back()).dump()};
      gemm.problem.m = *parse_integer(cells[1]);
      gemm.problem.n = *parse_integer(cells[2]);
      gemm.problem.k = *parse_integer(cells[3]);
      const Choice choice = choose(gemm);
      gemm = {device, std::get<GemmProblem>(choice.reduced), json_text(choice.pinned())};
      EXPECT_EQ(fault_of(gemm, build_job(gemm)), "") << rows[i];
    }
  }
}

}  // namespace
}  // namespace wavesim::kernels::fixtures
