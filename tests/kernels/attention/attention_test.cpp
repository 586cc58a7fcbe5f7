#include <cstring>

#include "tests/kernels/attention/runner.h"
#include "tests/kernels/sparse_memory.h"
#include "tests/support/expect_error.h"

namespace wavesim::tests {
namespace {

using isa::DataType;
using kernels::AttentionProblem;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

/// Sets each element of a 16-bit tensor to `value(its index, what it was)`.
void rewrite(std::vector<std::uint8_t>& bytes, DataType type,
             const std::function<double(int, double)>& value) {
  for (int i = 0; 2 * i < std::ssize(bytes); ++i) {
    const double old = kernels::element(bytes, type, i, isa::Target::gfx942);
    const std::uint64_t pattern = isa::encode(type, value(i, old), isa::Target::gfx942);
    std::memcpy(&bytes[2 * i], &pattern, 2);
  }
}

class Attention : public ::testing::TestWithParam<std::tuple<std::string, std::string>> {
 protected:
  static workflows::Config config(const AttentionProblem& problem) {
    const auto& [device, backend] = GetParam();
    return config_of(device, problem, R"({"backends": [")" + backend + "\"]}");
  }
};

INSTANTIATE_TEST_SUITE_P(EachTargetAndBackend, Attention,
                         ::testing::Combine(::testing::ValuesIn(kDevices),
                                            ::testing::Values("flash", "math")),
                         [](const auto& info) {
                           return std::get<0>(info.param) + "_" + std::get<1>(info.param);
                         });

TEST_P(Attention, OddLengths) {
  expect_right(config({.seq_q = 131, .seq_kv = 397, .head_dim = 128}));
  expect_right(config({.seq_q = 203, .seq_kv = 203, .head_dim = 64, .causal = true, .type = DataType::f16}));
}

TEST_P(Attention, OneQueryOrOneKey) {
  expect_right(config({.seq_q = 1, .seq_kv = 257, .head_dim = 128, .causal = true, .type = DataType::f16}));
  expect_right(
      config({.heads = 80, .kv_heads = 2, .seq_q = 1, .seq_kv = 75, .head_dim = 64, .causal = true}));
  expect_right(config({.seq_q = 33, .seq_kv = 1, .head_dim = 64}));
}

TEST_P(Attention, GroupedHeadsAndBatches) {
  expect_right(config(
      {.batch = 2, .heads = 6, .kv_heads = 2, .seq_q = 17, .seq_kv = 70, .head_dim = 64, .causal = true}));
}

TEST_P(Attention, QueriesThatSeeNoKeyGiveZeros) {
  const auto causal = config({.seq_q = 200, .seq_kv = 45, .head_dim = 64, .causal = true});
  expect_right(causal);
  const auto output = run(causal).at("o");
  EXPECT_THAT(std::span(output).first(155 * 64 * 2), ::testing::Each(0));
}

TEST_P(Attention, LargeLogits) {
  for (const DataType type : {DataType::f16, DataType::bf16}) {
    expect_right(config({.seq_q = 40, .seq_kv = 300, .head_dim = 64, .type = type}),
                 [&](kernels::Contents& contents) {
                   rewrite(contents.at("q"), type, [](int, double value) { return 256 * value; });
                 });
  }
}

TEST_P(Attention, ScoresThatAreAllFarBelowZero) {
  expect_right(config({.seq_q = 8, .seq_kv = 100, .head_dim = 64}), [](kernels::Contents& contents) {
    rewrite(contents.at("q"), DataType::bf16, [](int, double value) { return -64 - value; });
    rewrite(contents.at("k"), DataType::bf16, [](int, double value) { return 1 + value / 16; });
  });
}

TEST_P(Attention, ManySmallProbabilitiesCountBesideOneLarge) {
  // Each later key weighs e^-10 of the first, which is subnormal in f16, and holds a value of 1.
  const auto sink = config({.seq_q = 1, .seq_kv = 1024, .head_dim = 64, .type = DataType::f16});
  expect_right(sink, [](kernels::Contents& contents) {
    rewrite(contents.at("q"), DataType::f16, [](int, double) { return 1; });
    rewrite(contents.at("k"), DataType::f16, [](int i, double) { return i < 64 ? 1.25 : 0; });
    rewrite(contents.at("v"), DataType::f16, [](int i, double) { return i < 64 ? 0 : 1; });
  });
}

TEST_P(Attention, NoQueriesLaunchNothing) {
  EXPECT_THAT(workflows::build(config({.seq_q = 0, .seq_kv = 5, .head_dim = 64})).job.launches, IsEmpty());
}

TEST(Reference, AgreesWithAWorkedExampleAndRejectsAWrongOutput) {
  // With a head size of 1, a query of ln 3 gives the keys 0 and 1 the weights 1/4 and 3/4.
  const AttentionProblem problem{
      .seq_q = 2, .seq_kv = 2, .head_dim = 1, .causal = true, .type = DataType::f32};
  const auto floats = [](float first, float second) {
    const auto bytes = std::bit_cast<std::array<std::uint8_t, 8>>(std::array{first, second});
    return std::vector<std::uint8_t>(bytes.begin(), bytes.end());
  };
  kernels::Contents contents = {
      {"q", floats(5, std::log(3.0F))}, {"k", floats(0, 1)}, {"v", floats(4, 8)}, {"o", floats(4, 7)}};
  EXPECT_TRUE(kernels::compare_with_reference(problem, contents, isa::Target::gfx942).ok());
  contents["o"] = floats(4, 7.001F);
  EXPECT_EQ(kernels::compare_with_reference(problem, contents, isa::Target::gfx942).wrong, 1);
}

TEST(Flash, EveryTripCountOfThePipeline) {
  for (int tiles = 1; tiles <= 8; ++tiles)
    expect_right(config_of("mi355x", AttentionProblem{.seq_q = 32, .seq_kv = 64 * tiles, .head_dim = 64}));
}

TEST(Flash, PingPongAndTwoBlocksOfQueriesForEachWave) {
  const AttentionProblem problem{.seq_q = 300, .seq_kv = 450, .head_dim = 128, .causal = true};
  for (const char* device : {"mi300x", "mi355x"}) {
    expect_right(config_of(device, problem, "{}", scheduler::Policy::pingpong));
    expect_right(config_of(device, problem, R"({"tile": [256, 32], "waves": 4})"));
  }
}

TEST(Flash, ManyRoundsOfCausalHeadsThatDoNotDivideAmongTheXcds) {
  expect_right(config_of("mi308x", AttentionProblem{1, 121, 11, 70, 3, 64, true}, R"({"waves": 1})"));
}

TEST(Flash, TheLastHeadOfTensorsPastFourGiB) {
  const AttentionProblem head{.heads = 8, .seq_q = 1, .seq_kv = 200, .head_dim = 128};
  AttentionProblem all = head;
  all.batch = 600'000;
  all.heads *= 4;
  all.kv_heads *= 4;
  const isa::Job job = last_workgroup(workflows::build(config_of("mi300x", all)).job);
  SparseMemory memory(job);
  if (!memory.complete) GTEST_SKIP() << "address space is limited";

  kernels::Contents contents = kernels::seeded_contents(
      head, workflows::build(config_of("mi300x", head)).job.buffers, isa::Target::gfx942);
  for (std::size_t i = 0; i < job.buffers.size(); ++i) {
    ASSERT_GT(job.buffers[i].bytes, 1ULL << 32);
    const std::vector<std::uint8_t>& bytes = contents.at(job.buffers[i].name);
    std::ranges::copy(bytes, memory.buffers[i].last(bytes.size()).begin());
  }
  sim::run_job(job, memory.buffers);
  std::ranges::copy(memory.buffers.back().last(contents.at("o").size()), contents.at("o").begin());
  EXPECT_EQ(kernels::compare_with_reference(head, contents, isa::Target::gfx942).first_wrong, "");
}

TEST(AttentionSizes, LongSequencesAreServedOrRefusedWithTheirValues) {
  const auto build = [](const AttentionProblem& problem) { workflows::build(config_of("mi300x", problem)); };
  EXPECT_NO_THROW(build({256, 128, 8, 1, 1 << 17, 128}));  // Its heads of Q times seq_kv make 2^32.
  EXPECT_NO_THROW(build({1, 1, 1, 4096, 1 << 22, 80}));    // A row of scores takes 16 MiB.
  EXPECT_INPUT_ERROR(build({256, 128, 128, 1, 1 << 17, 128}),
                     "2^31 keys (here batch is 256, kv_heads is 128");
  EXPECT_INPUT_ERROR(build({1, 1, 1, (1 << 22) + 1, 9, 128}), "(here seq_q is 4194305)");
  EXPECT_INPUT_ERROR(build({1, 1, 1, 1 << 22, 1 << 22, 80}), "2^38 scores");
}

TEST(Flash, RefusesTilingsThatDoNotFit) {
  const auto build = [](const char* kernel) {
    workflows::build(config_of("mi300x", AttentionProblem{.seq_q = 9, .seq_kv = 9, .head_dim = 128}, kernel));
  };
  EXPECT_INPUT_ERROR(build(R"({"tile": [64, 64], "waves": 4})"), "4 waves take 128 or 256");
  EXPECT_INPUT_ERROR(build(R"({"tile": [128, 128], "lds_buffers": 2})"), "131072 bytes of LDS");
  EXPECT_INPUT_ERROR(build(R"({"tile": [512, 64]})"), "VGPRs");
  EXPECT_INPUT_ERROR(build(R"({"tile": [96, 64]})"), "no power of two");
  EXPECT_INPUT_ERROR(build(R"({"backend": ["math"]})"), "backends");
}

kernels::Choice choose(const AttentionProblem& problem, const char* kernel) {
  return kernels::choose_kernel(problem, request_of(problem, kernel), models::load_device("mi300x"));
}

TEST(Backends, TheFirstThatCanServeRunsAndIsNamed) {
  const AttentionProblem problem{.seq_q = 64, .seq_kv = 64, .head_dim = 64};
  EXPECT_THAT(json_text(choose(problem, "null").pinned()), HasSubstr(R"("backends":["flash"])"));
  const kernels::Choice math = choose(problem, R"({"backends": ["MATH", "flash"]})");
  EXPECT_THAT(json_text(math.pinned()), HasSubstr(R"("backends":["math"])"));
  EXPECT_THAT(math.warnings, IsEmpty());
}

TEST(Backends, MathIsTheAnnouncedFallbackEvenWhenUnlisted) {
  const kernels::Choice choice =
      choose({.seq_q = 64, .seq_kv = 64, .head_dim = 80}, R"({"backends": ["flash"]})");
  EXPECT_THAT(json_text(choice.pinned()), HasSubstr(R"("backends":["math"])"));
  EXPECT_THAT(choice.warnings,
              ElementsAre("flash serves head sizes 64 and 128, not 80; falling back to math"));
}

TEST(Backends, FewQueriesWithManyKeysTakeMathUnlessFlashIsAskedFor) {
  const AttentionProblem decoding{1, 32, 8, 1, 32768, 128};
  EXPECT_THAT(json_text(choose(decoding, "null").pinned()), HasSubstr(R"("backends":["math"])"));
  EXPECT_THAT(choose(decoding, "null").warnings, IsEmpty());
  for (const char* kernel : {R"({"backends": ["flash"]})", R"({"waves": 4})"})
    EXPECT_THAT(json_text(choose(decoding, kernel).pinned()), HasSubstr(R"("backends":["flash"])"));
}

TEST(AttentionDefaults, AreNearTheFastestBackendAndTiling) {
  const std::vector<std::pair<const char*, AttentionProblem>> cases = {
      {"mi300x", {1, 32, 8, 1, 32768, 128}},         {"mi300x", {64, 64, 8, 1, 8191, 128}},
      {"mi300x", {512, 12, 12, 32, 32, 64}},         {"mi300x", {8, 16, 16, 4096, 77, 64}},
      {"mi250x", {8, 16, 16, 1024, 1024, 64, true}}, {"mi355x", {4, 16, 16, 4096, 4096, 128}}};
  for (const auto& [device, problem] : cases) {
    const double time = simulated_us(config_of(device, problem));
    for (const char* kernel : {R"({"backends": ["math"]})", R"({"waves": 1})", R"({"waves": 2})",
                               R"({"waves": 4})", R"({"waves": 8})"})
      EXPECT_LT(time, 1.15 * simulated_us(config_of(device, problem, kernel)))
          << kernels::describe(problem) << kernel;
  }
}

TEST(Backends, MathWarnsOfAHugeWorkspace) {
  EXPECT_THAT(choose({16, 64, 64, 8192, 8192, 128}, R"({"backends": ["math"]})").warnings,
              ElementsAre(HasSubstr("412 GB of workspace")));
}

TEST(Backends, EachGivesItsReasonWhenNoneServes) {
  EXPECT_INPUT_ERROR(choose({.seq_q = 1, .seq_kv = 1, .head_dim = 64, .type = DataType::i8}, "null"),
                     "flash serves f16 and bf16, not i8; math serves f16, bf16 and f32, not i8");
}

TEST(Backends, ThePinnedKernelServesTheReducedProblem) {
  for (const std::int64_t head_dim : {128, 96}) {
    const auto choice = choose({16, 64, 8, 8191, 8195, head_dim, true}, "null");
    const auto reduced = std::get<AttentionProblem>(choice.reduced);
    EXPECT_EQ(choose(reduced, json_text(choice.pinned()).c_str()).key, choice.key);
    EXPECT_EQ(reduced.seq_q % 256, 8191 % 256);
    EXPECT_EQ(reduced.seq_kv % 256, 8195 % 256);
  }
}

TEST(Math, AnyHeadSizeAndF32) {
  for (const std::string& device : kDevices) {
    expect_right(config_of(device, AttentionProblem{2, 2, 1, 19, 600, 7, true, DataType::f16}));
    expect_right(config_of(device, AttentionProblem{1, 1, 1, 21, 35, 200, false, DataType::f32}));
  }
}

TEST(Memset, TheEndOfAHundredGigabytes) {
  constexpr std::int64_t kBytes = 100'000'000'000, kSpan = 16384;
  const isa::Job job =
      last_workgroup(workflows::build(config_of("mi300x", kernels::MemsetProblem{kBytes, 7})).job);
  SparseMemory memory(job);
  if (!memory.complete) GTEST_SKIP() << "address space is limited";
  sim::run_job(job, memory.buffers);
  EXPECT_EQ(std::ranges::count(memory.buffers[0].last(kBytes % kSpan), 7), kBytes % kSpan);
  EXPECT_EQ(std::ranges::count(memory.buffers[0].last(2 * kSpan), 7), kBytes % kSpan);
}

TEST(Memset, AnySizeAndAlignment) {
  for (const std::int64_t bytes : {0, 1, 15, 16, 255, 257, 16384, 16385, 50001}) {
    for (const int offset : {0, 1, 243, 4095}) {
      const auto contents = run(config_of(kDevices[bytes % 4], kernels::MemsetProblem{bytes, 0x9c, offset}));
      EXPECT_EQ(std::ranges::count(contents.at("dst"), 0x9c), bytes) << bytes << " bytes at " << offset;
    }
  }
}

}  // namespace
}  // namespace wavesim::tests
