// What a launch's `args` and `flags` may hold, and which launches reach outside their buffers.

#include <bit>
#include <cstring>
#include <nlohmann/json.hpp>

#include "isa/loader/hip_source.h"
#include "support/files.h"
#include "tests/support/expect_error.h"
#include "workflows/input/own_launch.h"
#include "workflows/simulate.h"

namespace wavesim::workflows {
namespace {

using testing::ElementsAre;

constexpr std::string_view kKernels = R"(
#define INDEX (blockIdx.x * blockDim.x + threadIdx.x)
typedef float real;
enum class Mode : unsigned char { plain };
struct Base { const float* x; };
struct Params : Base { long n; double a; short size[2]; char _pad0[2]; unsigned low : 3, high : 5; };
struct Plain { const float* x; float* y; int n; float a; };
extern "C" __global__ void c_name(float* x, long n, real a, Mode mode) {}
__global__ void mangled(float* x, int n, float a, unsigned long big, _Float16 h, __bf16 b) {}
__global__ void record(Params p) {}
__global__ void plain(Plain p) {}

extern "C" __global__ void guarded(float* x, int n) { if (INDEX < n) x[INDEX] = 1; }
extern "C" __global__ void strided(float* x, int n) {
  for (int i = INDEX; i < n; i += gridDim.x * blockDim.x) x[i] = 1;
}
extern "C" __global__ void tiled(float* x, int n) {
  const int row = blockIdx.y, column = INDEX;
  if (row < n && column < n) x[row * n + column] = 1;
}
extern "C" __global__ void behind(float* x, int n) { if (INDEX < n) x[int(INDEX) - 1] = 1; }
extern "C" __global__ void gathers(float* x, int n) { x[threadIdx.x] = x[int(x[threadIdx.x]) + n]; }
extern "C" __global__ void searches(float* x, int n) {
  for (int i = 0; i < n && x[i * 16] > 0; ++i) x[i * 16 + 1] = 0;
}
extern "C" __global__ void sometimes(float* x, int n) { if (x[threadIdx.x] > 0) x[n] = 0; }
extern "C" __global__ void rejoins(float* x, int n) {
  if (x[threadIdx.x] > 0) asm volatile("s_sleep 1");
  x[threadIdx.x + n] = 0;
}
extern "C" __global__ void sums_row(float* x, int n) {
  float sum = 0;
  for (int i = int(x[threadIdx.x]); i < int(x[0]); ++i) sum += x[i];
  x[threadIdx.x + n] = sum;
}
extern "C" __global__ void after_uniform(float* x, int n) {
  if (x[0] > 0) asm volatile("s_sleep 1");
  x[threadIdx.x + n] = 0;
}
extern "C" __global__ void branches_in_loop(float* x, int n) {
  for (int i = threadIdx.x; i < n; i += 64) if (x[i] < 0) x[i] = 0;
}
extern "C" __global__ void peaks_midway(float* x, int n) {
#pragma nounroll
  for (int i = 0; i < n; ++i) x[threadIdx.x + i * (n - 1 - i) / 20] = i;
}
extern "C" __global__ void moves_if_told(float* x, int n) {
  if (x[0] > 0) asm volatile("s_mov_b32 %0, 0" : "=s"(n));
  x[n] = 0;
}
extern "C" __global__ void inverts(int* x, int n) {
  __shared__ int place[64];
  place[threadIdx.x] = -1;
  __syncthreads();
  place[x[threadIdx.x]] = threadIdx.x;
  __syncthreads();
  x[place[threadIdx.x]] = n;
}
extern "C" __global__ void finds(int* x, int n) {
  __shared__ int place;
  place = -1;
  __syncthreads();
  if (x[threadIdx.x] == n) place = 63 - threadIdx.x;
  __syncthreads();
  x[place] = 0;
}
extern "C" __global__ void masked(float* x, int n) {
  __builtin_amdgcn_raw_buffer_store_b32(1, __builtin_amdgcn_make_buffer_rsrc(x, 0, n, 0x20000), 4 * INDEX, 0, 0);
}
)";

class LaunchArguments : public testing::Test {
 protected:
  static void SetUpTestSuite() {
    folder.write("k.hsaco", isa::compile_hip(folder.write("k.hip", kKernels), isa::Target::gfx942));
  }

  static Input load(std::string_view file, std::string_view kernel, std::string_view keys) {
    const std::string text = fmt::format(
        R"({{"device": "mi300x", "launch": {{"file": "{}", "kernel": "{}", "workgroup": 64, {}}}}})", file,
        kernel, keys);
    return load_own_launch(read_config(parse_json(text), {}, folder.path() / "launch.json"));
  }

  static std::vector<std::uint32_t> words(std::string_view file, std::string_view kernel,
                                          std::string_view arguments) {
    const Input input =
        load(file, kernel, fmt::format(R"("grid": 1, "buffers": {{"x": 64}}, "args": {})", arguments));
    const std::vector<std::uint8_t>& bytes = input.job.launches.at(0).arguments;
    std::vector<std::uint32_t> words(bytes.size() / 4);
    std::memcpy(words.data(), bytes.data(), 4 * words.size());
    return words;
  }

  static void run(std::string_view kernel, std::string_view grid, int bytes, int n, bool exact = false) {
    const std::string keys =
        fmt::format(R"("grid": {}, "buffers": {{"x": {}}}, "args": ["x", {}])", grid, bytes, n);
    EXPECT_GT(simulate(load("k.hsaco", kernel, keys), {.exact = exact}).cycles, 0);
  }

  static inline const TempDir folder;
};

constexpr std::uint32_t kX = isa::buffer_address(0) >> 32;
constexpr auto kTwo = std::bit_cast<std::uint32_t>(2.0F);

TEST_F(LaunchArguments, SourceGivesTheTypesAndNamesOfACKernel) {
  EXPECT_THAT(words("k.hip", "c_name", R"({"x": "x", "n": -1, "a": 2, "mode": 7})"),
              ElementsAre(0, kX, ~0U, ~0U, kTwo, 7));
  EXPECT_INPUT_ERROR(words("k.hip", "c_name", R"(["x", 4.0, 2, 0])"), "args[1]: is the float 4.0, but 'n'");
  EXPECT_INPUT_ERROR(words("k.hip", "c_name", R"(["x", "x", 2, 0])"), "'n' is no pointer");
  EXPECT_INPUT_ERROR(words("k.hip", "c_name", R"(["x", 4, 2, 256])"), "from 0 to 255");
  EXPECT_INPUT_ERROR(words("k.hip", "c_name", R"(["x", 4])"),
                     "no value for a at offset 16, mode at offset 20");
}

TEST_F(LaunchArguments, AMangledNameGivesTheTypes) {
  EXPECT_THAT(words("k.hsaco", "mangled", R"([0, -2, 2, 18446744073709551615, 1, 1])"),
              ElementsAre(0, 0, ~1U, kTwo, ~0U, ~0U, 0x3f803c00));
  for (const auto& [arguments, cause] : {std::pair(R"(["x", 1e3, 2, 0, 1, 1])", "is an integer"),
                                         {R"(["x", 2147483648, 2, 0, 1, 1])", "does not fit"},
                                         {R"(["x", 1, 2, -1, 1, 1])", "does not fit"},
                                         {R"(["x", 1, 1e39, 0, 1, 1])", "too large"},
                                         {R"(["x", 1, 2, 0, 70000, 1])", "too large"},
                                         {R"({"8": 1.5})", "is an integer"},
                                         {R"({"64": 1})", "no argument at this offset"}})
    EXPECT_INPUT_ERROR(words("k.hsaco", "mangled", arguments), cause);
}

TEST_F(LaunchArguments, WithoutTypesTheSpellingDecidesButPointersAreKnown) {
  EXPECT_THAT(words("k.hsaco", "c_name", R"(["x", 4, 2, 0])"), ElementsAre(0, kX, 4, 0, 2, 0));
  EXPECT_THAT(words("k.hsaco", "c_name", R"(["x", ["x"], 2.0, 0])"), ElementsAre(0, kX, 0, kX, kTwo, 0));
  EXPECT_INPUT_ERROR(words("k.hsaco", "c_name", R"([16, 4, 2, 0])"), "is a pointer");
  EXPECT_INPUT_ERROR(words("k.hsaco", "c_name", R"(["x", "x", 2, 0])"), "is no pointer");
  EXPECT_INPUT_ERROR(words("k.hsaco", "c_name", R"(["x", 4, 2])"), "argument 4 at offset 20");
}

TEST_F(LaunchArguments, HiddenArgumentsDoNotMakeRoomForMore) {
  EXPECT_INPUT_ERROR(words("k.hsaco", "strided", R"(["x", 4, 5])"), "has 3 values, but the kernel takes 2");
}

TEST_F(LaunchArguments, AStructHasTheLayoutOfItsSource) {
  const auto expected = ElementsAre(0, kX, 5, 0, 0, 0x40000000, 0x20001, (3 | 4 << 3) << 16);
  EXPECT_THAT(words("k.hip", "record", R"([["x", 5, 2, [1, 2], 3, 4]])"), expected);
  EXPECT_THAT(
      words("k.hip", "record", R"({"0": "x", "8": 5, "p.a": 2, "24": 1, "26": 2, "p.low": 3, "p.high": 4})"),
      expected);
  EXPECT_INPUT_ERROR(words("k.hip", "record", R"([["x", 5]])"), "no value for p.a at offset 16");
  EXPECT_INPUT_ERROR(words("k.hip", "plain", R"([["x", "x", 1, 2, 3]])"), "has 5 values");
}

TEST_F(LaunchArguments, AStructOfUnknownTypeIsAlignedNaturally) {
  EXPECT_THAT(words("k.hsaco", "plain", R"([[1, "x", 5, 2.0]])"), ElementsAre(1, 0, 0, kX, 5, kTwo));
  EXPECT_INPUT_ERROR(words("k.hsaco", "plain", R"([["x", "x"]])"), "fills 16 bytes");
  EXPECT_INPUT_ERROR(words("k.hsaco", "plain", R"(["x"])"), "fills 8 bytes");
}

TEST_F(LaunchArguments, TritonsScratchPointersAreNull) {
  folder.write("t.hip", "extern \"C\" __global__ void t(float* x, float* y, char* global, char* profile) {}");
  folder.write("t.hsaco", isa::compile_hip(folder.path() / "t.hip", isa::Target::gfx942));
  EXPECT_INPUT_ERROR(words("t.hsaco", "t", R"(["x", "x"])"), "argument 3 at offset 16");
  folder.write("t.json", R"({"num_warps": 1, "shared": 0})");
  EXPECT_THAT(words("t.hsaco", "t", R"(["x", "x"])"), ElementsAre(0, kX, 0, kX, 0, 0, 0, 0));
  EXPECT_INPUT_ERROR(words("t.hsaco", "t", R"(["x"])"), "no value for argument 2 at offset 8;");
}

TEST_F(LaunchArguments, FlagsStartFromTheConfigsFolder) {
  std::filesystem::create_directory(folder.path() / "include");
  folder.write("include/kernel.h", "extern \"C\" __global__ void NAME() {}");
  folder.write("f.hip", "#include <kernel.h>");
  EXPECT_EQ(load("f.hip", "", R"("grid": 1, "flags": ["-I", "include", "-DNAME=chosen"])")
                .job.launches[0]
                .program->name,
            "chosen");
  EXPECT_INPUT_ERROR(load("f.hip", "", R"("grid": 1, "flags": ["-o", "x"])"),
                     "launch.flags: '-o' is not an allowed");
}

TEST_F(LaunchArguments, AnOverrunOfOneElementIsRefusedWhereverTheDataEnds) {
  for (const auto& [kernel, grid, n, elements] : {std::tuple("guarded", "1000", 64'000, 64'000),
                                                  {"guarded", "100000", 1'234'567, 1'234'567},
                                                  {"strided", "500", 7'654'321, 7'654'321},
                                                  {"strided", "2", 7'654'321, 7'654'321},
                                                  {"tiled", "[40, 3000]", 1000, 1'000'000}}) {
    SCOPED_TRACE(kernel);
    run(kernel, grid, 4 * elements, n);
    EXPECT_INPUT_ERROR(run(kernel, grid, 4 * elements - 4, n),
                       fmt::format("writes 4 bytes at x + {},", 4 * elements - 4));
  }
  EXPECT_INPUT_ERROR(run("guarded", "4", 1020, 256, true), "x has 1020 bytes");
  EXPECT_INPUT_ERROR(run("behind", "4", 1024, 256), "at x - 4");
  EXPECT_INPUT_ERROR(run("rejoins", "1", 256, 1), "at x + 256");
}

TEST_F(LaunchArguments, AnOverrunIsFoundAfterABranchOnDataAndInTheMiddleOfALoop) {
  for (const auto& [kernel, fits] :
       {std::pair("after_uniform", 0), {"branches_in_loop", 640}, {"peaks_midway", 9}}) {
    SCOPED_TRACE(kernel);
    const int bytes = 4 * std::max(fits, 64);
    run(kernel, "1", bytes, fits);
    EXPECT_INPUT_ERROR(run(kernel, "1", bytes, fits + (fits == 640 ? 64 : 1)),
                       fmt::format("at x + {},", bytes));
  }
  EXPECT_INPUT_ERROR(run("sums_row", "1", 256, 0), "holds no data");
  EXPECT_INPUT_ERROR(run("sums_row", "1", 256, 1), "at x + 256,");
}

TEST_F(LaunchArguments, ANullPointerThatIsUsedIsRefused) {
  EXPECT_INPUT_ERROR(simulate(load("k.hsaco", "guarded", R"("grid": 1, "args": [0, 1])")), "in no buffer");
}

TEST_F(LaunchArguments, WhatDataDecidesOrTheRangeCheckMasksIsNoOverrun) {
  for (const char* kernel : {"gathers", "inverts", "searches"})
    EXPECT_INPUT_ERROR(run(kernel, "4", 256, 1000), "depends on buffer 'x', which holds no data") << kernel;
  for (const char* kernel : {"sometimes", "moves_if_told", "finds"}) run(kernel, "4", 256, 1000);
  run("masked", "4", 256, 256);
  EXPECT_INPUT_ERROR(run("masked", "4", 256, 260), "at x + 256");
}

}  // namespace
}  // namespace wavesim::workflows
