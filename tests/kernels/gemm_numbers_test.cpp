#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <cstdlib>

#include "tests/kernels/run_gemm.h"
#include "tests/kernels/sparse_memory.h"
#include "tests/support/expect_error.h"

namespace wavesim::kernels::fixtures {
namespace {

using isa::DataType;
using kernels::GemmProblem;

constexpr const char* kSmallTile = R"("tile": [64, 32, 32], "waves": [2, 2])";

std::string small_tile(const std::string& more = "") {
  return fmt::format("{{{}{}{}}}", kSmallTile, more.empty() ? "" : ", ", more);
}

void expect_right(const GemmCase& gemm, scheduler::Policy policy = scheduler::Policy::sia3) {
  EXPECT_EQ(fault_of(gemm, build_job(gemm, policy)), "") << gemm.describe();
}

TEST(GemmNumbers, EveryTransposeOnOddSizesOnEveryTarget) {
  for (const char* device : {"mi100", "mi210", "mi300x", "mi350x"}) {
    for (int trans = 0; trans < 4; ++trans) {
      const DataType type = trans % 3 == 0 ? DataType::bf16 : DataType::f16;
      expect_right({device,
                    {.m = 77,
                     .n = 45,
                     .k = 163,
                     .type = type,
                     .out_type = type,
                     .trans_a = trans / 2 != 0,
                     .trans_b = trans % 2 != 0,
                     .alpha = 0.5,
                     .beta = -2},
                    small_tile()});
    }
  }
}

TEST(GemmNumbers, EveryTypeWithItsDefaultKernel) {
  const std::vector<std::pair<const char*, std::vector<DataType>>> supported = {
      {"mi100", {DataType::f32, DataType::i8}},
      {"mi210", {DataType::f64, DataType::f32, DataType::i8}},
      {"mi300x", {DataType::f64, DataType::f32, DataType::xf32, DataType::i8, DataType::fp8, DataType::bf8}},
      {"mi350x", {DataType::f64, DataType::f32, DataType::i8, DataType::fp8, DataType::bf8, DataType::fp4}}};
  for (const auto& [device, types] : supported) {
    for (const DataType type : types) {
      expect_right({device,
                    {.m = 51,
                     .n = 37,
                     .k = 302,
                     .type = type,
                     .out_type = kernels::default_out_type(type),
                     .trans_a = true,
                     .alpha = 2,
                     .beta = 3}});
    }
  }
}

TEST(GemmNumbers, BlockScales) {
  for (const DataType type : {DataType::fp4, DataType::fp8}) {
    expect_right({"mi355x",
                  {.m = 70,
                   .n = 33,
                   .k = 1122,
                   .batch = 2,
                   .type = type,
                   .trans_a = true,
                   .block_scaled = true,
                   .stride_b = 0}});
  }
}

TEST(GemmNumbers, TheLargestTileFillsRegistersAndLdsAndIsRight) {
  for (const char* device : {"mi300x", "mi355x"}) {
    for (const bool trans : {true, false}) {
      expect_right({device,
                    {.m = 257, .n = 131, .k = 329, .trans_a = trans, .trans_b = !trans, .beta = 1},
                    R"({"tile": [256, 256, 64], "waves": [2, 2]})"});
    }
  }
}

TEST(GemmNumbers, EveryTripCountThroughFillAndDrain) {
  for (const int prefetch : {0, 1, 2}) {
    for (int iterations = 0; iterations <= 6; ++iterations)
      expect_right({"mi300x",
                    {.m = 64, .n = 32, .k = 32 * iterations},
                    small_tile(fmt::format(R"("prefetch_global": {})", prefetch))});
  }
}

TEST(GemmNumbers, PingPong) {
  for (const char* device : {"mi300x", "mi355x"}) {
    expect_right({device,
                  {.m = 130, .n = 100, .k = 333, .trans_a = true},
                  R"({"tile": [128, 64, 64], "waves": [4, 2]})"},
                 scheduler::Policy::pingpong);
  }
}

TEST(GemmNumbers, RowMajorWithBiasLeadingDimensionsAndABroadcastOperand) {
  expect_right({"mi300x",
                {.m = 70,
                 .n = 41,
                 .k = 99,
                 .batch = 3,
                 .row_major = true,
                 .bias = true,
                 .beta = 1,
                 .lda = 101,
                 .ldb = 47,
                 .ldc = 43,
                 .stride_a = 0},
                small_tile()});
}

TEST(GemmNumbers, MatricesThatEndWithinADword) {
  for (const DataType type : {DataType::f16, DataType::i8}) {
    for (const int size : {1, 2, 3, 65}) {
      for (const int k : {1, 32, 33, 64}) {
        for (const bool trans : {false, true}) {
          expect_right({"mi210",
                        {.m = size,
                         .n = size,
                         .k = k,
                         .type = type,
                         .out_type = kernels::default_out_type(type),
                         .trans_a = trans,
                         .trans_b = !trans},
                        small_tile()});
        }
      }
    }
  }
}

TEST(GemmNumbers, DirectToVgprTailStaysInsideItsOperand) {
  expect_right({"mi300x",
                {.m = 4096, .n = 16, .k = 94, .trans_b = true},
                R"({"tile": [64, 16, 64], "waves": [4, 1], "direct_to_vgpr": ["b"]})"});
}

TEST(GemmNumbers, WithoutKOrAlphaTheResultIsBetaTimesC) {
  for (const char* split : {R"("stream_k": true)", R"("split_k": 3)", ""}) {
    expect_right({"mi300x", {.m = 256, .n = 256, .k = 0, .beta = 2}, small_tile(split)});
    const GemmCase unread{"mi300x", {.m = 256, .n = 256, .k = 64, .alpha = 0, .beta = 2}, small_tile(split)};
    isa::Job job = build_job(unread);
    EXPECT_EQ(fault_of(unread, job), "");

    Contents contents = seeded_contents(unread.problem, job.buffers, isa::Target::gfx942);
    for (isa::Buffer& buffer : job.buffers) {
      if (buffer.name == "a" || buffer.name == "b") contents[buffer.name].resize(buffer.bytes = 0);
    }
    EXPECT_NO_THROW(run(job, contents)) << "A or B was read";
  }
}

/// Runs a square bf16 product whose lines lie `ld` apart, and whose matrices lie `stride` apart.
void expect_right_far_apart(GemmProblem packed, std::int64_t ld, std::int64_t stride,
                            const std::string& kernel) {
  GemmProblem wide = packed;
  wide.lda = wide.ldb = wide.ldc = ld;
  wide.stride_a = wide.stride_b = wide.stride_c = stride;
  Contents contents =
      seeded_contents(packed, build_job({"mi300x", packed, kernel}).buffers, isa::Target::gfx942);
  const isa::Job job = build_job({"mi300x", wide, kernel});
  tests::SparseMemory memory(job);
  if (!memory.complete) GTEST_SKIP() << "address space is limited";

  const std::int64_t size = packed.m, lines = size * packed.batch;
  const auto far = [&](int buffer, std::int64_t line) {
    return &memory.buffers[buffer][2 * (line / size * stride + line % size * ld)];
  };
  for (const int input : {0, 1, 2}) {
    ASSERT_GT(job.buffers[input].bytes, 1ULL << 32);
    for (std::int64_t line = 0; line < lines; ++line)
      std::copy_n(&contents[job.buffers[input].name][2 * size * line], 2 * size, far(input, line));
  }
  sim::run_job(job, memory.buffers);
  for (std::int64_t line = 0; line < lines; ++line)
    std::copy_n(far(3, line), 2 * size, &contents["d"][2 * size * line]);
  EXPECT_EQ(compare_with_reference(packed, contents, isa::Target::gfx942, 10'000'000).first_wrong, "");
}

TEST(GemmNumbers, MatricesPastFourGiB) {
  expect_right_far_apart({.m = 600, .n = 600, .k = 600, .beta = 1}, 1 << 22, 0,
                         R"({"tile": [128, 128, 32], "stagger": 4})");
}

TEST(GemmNumbers, TilesThatSpanAlmostTwoGiB) {
  for (const bool trans : {false, true}) {
    expect_right_far_apart({.m = 135, .n = 135, .k = 135, .trans_a = trans, .trans_b = trans, .beta = 1},
                           (1 << 24) - 33, 0, R"({"tile": [64, 64, 64], "stagger": 2})");
  }
}

TEST(GemmNumbers, BatchStridesPastFourBillionElements) {
  for (const char* split : {R"("stream_k_grid": 5)", R"("split_k": 2)", ""})
    expect_right_far_apart({.m = 70, .n = 70, .k = 70, .batch = 3, .beta = 1}, 70, (1LL << 32) + 6,
                           small_tile(split));
}

TEST(GemmNumbers, AnEmptyProblemLaunchesNothing) {
  for (const char* split : {R"("stream_k": true)", R"("split_k": 3)", ""}) {
    EXPECT_THAT(build_job({"mi300x", {.m = 0, .n = 9, .k = 9}, small_tile(split)}).launches,
                ::testing::IsEmpty());
    EXPECT_THAT(build_job({"mi300x", {.m = 9, .n = 0, .k = 9}, small_tile(split)}).launches,
                ::testing::IsEmpty());
  }
  EXPECT_THAT(build_job({"mi300x", {}}).launches, ::testing::IsEmpty());
}

// The results start as NaN, and there are as many workgroups as tiles: if two shared one, another would stay
// NaN.
TEST(GemmMapping, XcdRemapIsAPermutationOfEveryGrid) {
  const auto check = [](int tiles, const std::string& remap) {
    expect_right({"mi300x", {.m = 1, .n = 16 * tiles, .k = 0}, R"({"tile": [16, 16, 16], )" + remap + "}"});
  };
  check(10, R"("xcd_remap": 4)");
  for (int tiles = 1; tiles <= 256; ++tiles) check(tiles, R"("xcd_remap": 8)");
  for (int tiles = 1; tiles <= 50; ++tiles) check(tiles, R"("xcd_remap": 6, "xcd_group": 18)");
}

TEST(GemmMapping, BandsArePermutationsOfEveryGrid) {
  for (const int mapping : {2, 3, -3, 8}) {
    for (int grid = 0; grid < 49; ++grid) {
      expect_right({"mi210",
                    {.m = 16 * (grid % 7) + 1, .n = 16 * (grid / 7) + 1, .k = 0, .batch = 2},
                    fmt::format(R"({{"tile": [16, 16, 16], "mapping": {}}})", mapping)});
    }
  }
}

TEST(GemmStreamK, EveryGridSharesTheIterationsExactly) {
  for (int grid = 1; grid <= 20; ++grid)
    expect_right({"mi300x",
                  {.m = 130, .n = 50, .k = 421, .beta = 1},
                  small_tile(fmt::format(R"("stream_k_grid": {})", grid))});
}

TEST(GemmStreamK, AFlagThatIsNeverRaisedIsADeadlock) {
  const GemmCase gemm{
      "mi300x", {.m = 64, .n = 32, .k = 512}, small_tile(R"("stream_k_grid": 2, "xcd_remap": 1)")};
  isa::Job job = build_job(gemm);
  job.launches[0].grid[0] = 1;  // The owner sees what it would if another launch had lowered the flag.
  Contents contents = seeded_contents(gemm.problem, job.buffers, isa::Target::gfx942);
  EXPECT_INPUT_ERROR(run(job, contents), "flags");
}

TEST(GemmProperties, AnyKernelIsRefusedOrRight) {
  int generated = 0, refused = 0;
  // RapidCheck takes its parameters only from the environment. Those that the user has set there are kept.
  setenv("RC_PARAMS", "seed=1 max_success=250", 0);
  const auto property = [&] {
    const auto below = [](int n) { return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(0, n)); };
    const GemmCase gemm = RandomGemm(below)();
    RC_LOG() << gemm.describe();
    isa::Job job;
    try {
      job = build_job(gemm, static_cast<scheduler::Policy>(below(5)));
    } catch (const InputError&) {
      ++refused;
      return;
    }
    ++generated;
    RC_ASSERT(fault_of(gemm, job, below(2) == 1) == "");
    const Choice choice = choose(gemm);
    RC_ASSERT(choose({gemm.device, std::get<GemmProblem>(choice.reduced), json_text(choice.pinned())}).key ==
              choice.key);
  };
  EXPECT_TRUE(rc::check(property));
  EXPECT_GT(generated, 2 * refused);
}

}  // namespace
}  // namespace wavesim::kernels::fixtures
