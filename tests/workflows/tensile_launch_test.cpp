#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "isa/loader/llvm.h"
#include "isa/loader/load.h"
#include "support/text.h"
#include "tests/support/expect_error.h"
#include "workflows/commands/tensile_numbers.h"
#include "workflows/input/own_launch.h"
#include "workflows/input/tensile/arguments.h"
#include "workflows/input/tensile/launch.h"
#include "workflows/input/tensile/stream_k.h"

namespace wavesim::workflows {
namespace {

using isa::DataType;
using kernels::GemmProblem;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::IsSupersetOf;
using testing::Pair;

/// An f32 NN GEMM with a tile of 16x4x8 that shares its work out as Tensile's kernels do. It wants whole
/// tiles.
constexpr std::string_view kSource = R"(
#define DEVICE static __attribute__((device, always_inline))
typedef unsigned u32;
struct Gemm { u32 m, n, batch, k; float* d; const float *a, *b; u32 ldd, lda, ldb; };

DEVICE void multiply(Gemm g, u32 tile_m, u32 tile_n, u32 first, u32 end, u32 step, bool adds) {
  const u32 lane = __builtin_amdgcn_workitem_id_x();
  const unsigned long row = 16 * tile_m + lane % 16, column = 4 * tile_n + lane / 16;
  float sum = 0;
  for (u32 i = first; i < end; i += step) {
    for (unsigned long k = 8 * i; k < 8 * i + 8; ++k) sum += g.a[k * g.lda + row] * g.b[column * g.ldb + k];
  }
  if (adds) __scoped_atomic_fetch_add(&g.d[column * g.ldd + row], sum, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE);
  if (!adds) g.d[column * g.ldd + row] = sum;
}

extern "C" __attribute__((global, amdgpu_flat_work_group_size(64, 64))) void
k(u32 m, u32 n, u32 batch, u32 k, float* d, float* a, float* b, u32 ldd, u32 lda, u32 ldb, u32 p, u32 q, u32 r,
  u32 s, u32 t, float* workspace, u32* flags) {
  Gemm g = {m, n, batch, k, d, a, b, ldd, lda, ldb};
  const u32 x = __builtin_amdgcn_workgroup_id_x(), along_m = m / 16, tiles = along_m * (n / 4);
#if defined(STREAM_K)
  const u32 per_tile = p, per_workgroup = q, grid = r, shared = s, extra = shared * per_tile % grid;
#if defined(PARALLEL)
  if (flags == nullptr) {
    const u32 tile = x / shared, part = x % shared;
    g.d += part * m * n;
    return multiply(g, tile % along_m, tile / along_m, part * per_workgroup, (part + 1) * per_workgroup, 1, false);
  }
#endif
  for (u32 tile = x; tile < tiles - shared; tile += grid) multiply(g, tile % along_m, tile / along_m, 0, per_tile, 1, ADDS);
  u32 i = (tiles - shared) * per_tile + x * per_workgroup + (x < extra ? x : extra);
  for (const u32 end = i + per_workgroup + (x < extra); i < end;) {
    const u32 tile = i / per_tile, stop = end < (tile + 1) * per_tile ? end : (tile + 1) * per_tile;
    multiply(g, tile % along_m, tile / along_m, i - tile * per_tile, stop - tile * per_tile, 1, ADDS);
    i = stop;
  }
#elif defined(BAND)
  const u32 y = __builtin_amdgcn_workgroup_id_y() / SPLIT, part = __builtin_amdgcn_workgroup_id_y() % SPLIT;
  const u32 serial = x + y % BAND * along_m, height = y / BAND < p ? BAND : q;
  multiply(g, serial / height, y / BAND * BAND + serial % height, part, k / 8, SPLIT, SPLIT > 1);
#else
  const u32 split = p & 0x3fff, tile = x % tiles, part = x / tiles;
  g.d += part * m * n;
  multiply(g, tile % along_m, tile / along_m, part, k / 8, split, false);
#endif
})";

/// `own` names the arguments after the strides. Those that it leaves out are padding.
isa::Program compiled(const std::string& name, std::vector<std::string> macros, const std::string& own) {
  macros.emplace_back("-munsafe-fp-atomics");
  isa::Program program =
      isa::load_code_object(isa::compile_freestanding(kSource, isa::Target::gfx942, macros));
  program.name = name;
  const std::string listed =
      "SizesFree0,SizesFree1,SizesFree2,SizesSum0,D,A,B,strideD0,strideA0,strideB0," + own;
  const std::vector<std::string_view> names = split(listed, ',');
  std::vector<isa::Argument>& arguments = program.descriptor->arguments;
  for (std::size_t i = 0; i < arguments.size(); ++i)
    arguments[i].name = i < names.size() && !names[i].empty() ? names[i] : "padding";
  return program;
}

const isa::Program& stream_k_kernel() {
  static const isa::Program kProgram =
      compiled("Cijk_Ailk_Bljk_SB_MT64x64x32_SN", {"-DSTREAM_K", "-DADDS=true"},
               "ItersPerTile,SKItersPerWG,skGrid,skTiles");
  return kProgram;
}

const isa::Program& split_k_kernel() {
  static const isa::Program kProgram = compiled("gemm", {}, "kernel info0,numWG");
  return kProgram;
}

/// A kernel without code, of which only the name and the metadata tell.
isa::Program listed(const std::string& name, const std::string& arguments) {
  isa::Program program{.name = name};
  isa::Descriptor& descriptor = program.descriptor.emplace();
  for (const std::string_view argument : split(arguments, ',')) {
    descriptor.arguments.push_back({std::string(argument), "by_value", descriptor.kernarg_bytes, 4});
    descriptor.kernarg_bytes += 4;
  }
  return program;
}

GemmProblem problem(std::int64_t m, std::int64_t n, std::int64_t k) {
  return {.m = m, .n = n, .k = k, .type = DataType::f32, .out_type = DataType::f32};
}

const models::Device& mi300x() {
  static const models::Device kDevice = models::load_device("mi300x");
  return kDevice;
}

TensileLaunch launch_of(const isa::Program& program, const GemmProblem& p, std::int64_t workgroups = 0) {
  return tensile_launch(program, p, mi300x(),
                        workgroups == 0 ? std::nullopt : std::optional(isa::Dim3{workgroups, 1, 1}));
}

/// What `check` says of the numbers: nothing if they are right.
std::vector<std::string> faults_of(const isa::Program& program, const GemmProblem& p,
                                   std::int64_t workgroups = 0) {
  const TensileLaunch launch = launch_of(program, p, workgroups);
  const Input input{.device = mi300x(),
                    .job = {{tensile::dispatch_of(launch, program)}, launch.buffers},
                    .source = OwnLaunch{.problem = p}};
  sim::Verdict verdict;
  const std::optional<Numerics> numerics = tensile::check_numbers(input, verdict);
  EXPECT_TRUE(!numerics || numerics->comparison.compared > 0);
  EXPECT_TRUE(numerics || !verdict.unchecked.empty());
  for (const sim::Finding& finding : verdict.findings) verdict.unchecked.push_back(finding.message);
  return verdict.unchecked;
}

TEST(TensileLaunch, StreamKAndItsTileComeFromTheKernelAndNotFromItsName) {
  const TensileLaunch launch = launch_of(stream_k_kernel(), problem(64, 20, 256));
  EXPECT_THAT(launch.grid, ElementsAre(80, 1, 1));
  EXPECT_THAT(launch.arguments,
              IsSupersetOf({Pair("iterspertile", 32), Pair("skitersperwg", 8), Pair("sktiles", 20)}));
  EXPECT_THAT(faults_of(stream_k_kernel(), problem(64, 20, 256)), IsEmpty());
}

TEST(TensileLaunch, AnyStreamKGridDoesAllTheWork) {
  for (const std::int64_t workgroups : {1, 7, 10, 20, 33, 500})
    EXPECT_THAT(faults_of(stream_k_kernel(), problem(64, 20, 72), workgroups), IsEmpty()) << workgroups;
  EXPECT_THAT(faults_of(stream_k_kernel(), problem(1024, 1024, 1024), 300), IsEmpty());
}

TEST(TensileLaunch, WrongNumbersAreAFinding) {
  // The kernel ignores alpha.
  GemmProblem scaled = problem(32, 8, 16);
  scaled.alpha = 2;
  EXPECT_THAT(faults_of(split_k_kernel(), scaled), ElementsAre(HasSubstr("of 256 outputs are wrong")));
}

TEST(TensileLaunch, StreamKWithoutWorkspaceOrAtomicsKeepsTilesWhole) {
  const isa::Program program =
      compiled("gemm", {"-DSTREAM_K", "-DADDS=false"}, "ItersPerTile,SKItersPerWG,skGrid,skTiles");
  EXPECT_THAT(faults_of(program, problem(64, 20, 256)), IsEmpty());
  EXPECT_INPUT_ERROR(launch_of(program, problem(64, 20, 256), 7), "must divide its 20 tiles");
}

TEST(TensileLaunch, FewDeepTilesAreSummedByAnotherKernelWhereTheCodeAllowsIt) {
  const std::string own = "ItersPerTile,SKItersPerWG,skGrid,skTiles,,AddressWS,AddressFlags";
  const GemmProblem deep = problem(32, 8, 4096);
  const TensileLaunch parallel =
      launch_of(compiled("gemm", {"-DSTREAM_K", "-DADDS=false", "-DPARALLEL"}, own), deep);
  EXPECT_THAT(parallel.arguments, IsSupersetOf({Pair("skgrid", 256), Pair("sktiles", 64),
                                                Pair("skitersperwg", 8), Pair("addressflags", 0)}));
  EXPECT_THAT(parallel.assumptions, Contains(HasSubstr("partials is not timed")));
  EXPECT_THAT(launch_of(compiled("gemm", {"-DSTREAM_K", "-DADDS=false"}, own), deep).arguments,
              IsSupersetOf({Pair("skgrid", 64), Pair("sktiles", 4)}));
}

TEST(TensileLaunch, TheGridSetsTheSplitOfK) {
  EXPECT_THAT(faults_of(split_k_kernel(), problem(64, 20, 256)), IsEmpty());
  const TensileLaunch launch = launch_of(split_k_kernel(), problem(64, 20, 256), 60);
  EXPECT_THAT(launch.arguments, IsSupersetOf({Pair("kernel info0", 3), Pair("numwg", 60)}));
  EXPECT_EQ(launch.buffers.back().bytes, 3 * 64 * 20 * 4);
  EXPECT_EQ(launch.arguments.at("d"), launch.buffers.back().address);
  for (const std::int64_t workgroups : {10, 30})
    EXPECT_INPUT_ERROR(launch_of(split_k_kernel(), problem(64, 20, 256), workgroups),
                       "the problem has 20 tiles");
}

TEST(TensileLaunch, ABuiltInSplitAndMappingComeFromTheCode) {
  const isa::Program program =
      compiled("Cijk_Ailk_Bljk_SB_MT16x4x8_SN", {"-DBAND=4", "-DSPLIT=3"}, "NumFullBlocks,WgmRemainder1");
  const TensileLaunch launch = launch_of(program, problem(48, 28, 80));
  EXPECT_THAT(launch.grid, ElementsAre(3, 21, 1));
  EXPECT_THAT(launch.arguments, IsSupersetOf({Pair("numfullblocks", 1), Pair("wgmremainder1", 3)}));
  EXPECT_THAT(faults_of(program, problem(48, 28, 80)), IsEmpty());
  EXPECT_INPUT_ERROR(launch_of(program, problem(48, 28, 80), 21), "needs 63 workgroups");
}

TEST(TensileLaunch, AProblemThatTheCodeDoesNotComputeIsRefused) {
  const auto launch_with = [](void (*change)(GemmProblem&)) {
    GemmProblem p = problem(64, 20, 256);
    change(p);
    launch_of(split_k_kernel(), p);
  };
  EXPECT_INPUT_ERROR(launch_with([](GemmProblem& p) { p.trans_a = true; }), "f32 NN");
  EXPECT_INPUT_ERROR(launch_with([](GemmProblem& p) { p.trans_b = true; }), "f32 NN");
  EXPECT_INPUT_ERROR(launch_with([](GemmProblem& p) { p.type = DataType::f16; }), "f32 NN");
  EXPECT_INPUT_ERROR(launch_with([](GemmProblem& p) { p.out_type = DataType::f16; }), "writes f32");
  EXPECT_INPUT_ERROR(launch_with([](GemmProblem& p) { p.bias = true; }), "adds no bias");
  EXPECT_INPUT_ERROR(launch_with([](GemmProblem& p) { p.beta = 1; }), "takes no beta");
  EXPECT_INPUT_ERROR(launch_with([](GemmProblem& p) { p.block_scaled = true; }), "takes no block scales");
}

TEST(TensileLaunch, MetadataThatMisplacesTheOutputIsRefused) {
  isa::Program program = split_k_kernel();
  program.descriptor->arguments[4].name = "sizeC";
  program.descriptor->arguments[15].name = "D";
  EXPECT_INPUT_ERROR(launch_of(program, problem(64, 20, 256)), "where its metadata lists them");
}

TEST(TensileLaunch, ArgumentsMayChangeAnythingButTheWork) {
  const isa::Program& program = split_k_kernel();
  const TensileLaunch launch = launch_of(program, problem(64, 20, 256));
  const auto changed = [&](const std::string& name, std::uint64_t value) {
    TensileLaunch other = launch;
    other.arguments.at(name) = value;
    require_same_work(launch, program, tensile::dispatch_of(other, program).arguments);
  };
  EXPECT_NO_THROW(changed("kernel info0", 0x200001));  // a stagger
  EXPECT_INPUT_ERROR(changed("kernel info0", 2), "changes kernel info0");
  EXPECT_INPUT_ERROR(changed("sizessum0", 8), "changes SizesSum0");
}

TEST(TensileLaunch, TheWorkgroupAndTheMatricesAreNotTheUsersToChange) {
  const auto load = [](const isa::Dim3& workgroup, const std::vector<LaunchBuffer>& buffers) {
    const Config config = {.device = mi300x(),
                           .problem = problem(64, 20, 256),
                           .launches = {{.workgroup = workgroup, .buffers = buffers}}};
    return load_own_launch(config,
                           {Code{.launch = {.program = std::make_shared<const isa::Program>(split_k_kernel()),
                                            .workgroup = workgroup}}});
  };
  EXPECT_EQ(load({64, 1, 1}, {}).job.launches.size(), 1);
  EXPECT_INPUT_ERROR(load({32, 1, 1}, {}), "built for 64 work-items");
  EXPECT_INPUT_ERROR(load({32, 2, 1}, {}), "wrong with 32x2");
  EXPECT_INPUT_ERROR(load({64, 1, 1}, {{"A", 16}}), "'a' follows from `problem`");
}

constexpr std::string_view kSizes = "SizesFree0,SizesFree1,SizesFree2,SizesSum0";

TEST(TensileLaunch, FillsStridesStaggerAndDividers) {
  const isa::Program program =
      listed("Cijk_Alik_Bljk_BBS_BH_MT128x64x32_SN_SU8_SUS128_WGM4",
             std::string(kSizes) + ",beta,AddressWS,SKItersPerWG,skTiles,kernel info0");
  const GemmProblem p = {.m = 12800, .n = 640, .k = 220, .trans_a = true, .beta = 1, .lda = 256};
  const auto arguments = launch_of(program, p, 304).arguments;
  EXPECT_THAT(arguments, IsSupersetOf({Pair("stridea0", 256), Pair("beta", 0x3f800000),
                                       Pair("sktiles", 304 + 1000 % 304),
                                       Pair("kernel info0", 1 | (8 | 1 << 8) << 16)}));
  const std::uint64_t multiplier = arguments.at("magicnumberiterspertile"),
                      shift = arguments.at("magicshiftiterspertile");
  for (const std::uint64_t n : {0, 6, 7, 699'999, 700'000})
    EXPECT_EQ(((n * multiplier >> 32) + n * (shift >> 31)) >> (shift & 31), n / 7);
  EXPECT_INPUT_ERROR(launch_of(program, {.m = 1, .n = 1, .k = 1}), "bf16 TN");
}

TEST(TensileLaunch, ANameWithoutTheStaggersStrideGetsNoStagger) {
  const auto mask_of = [](const std::string& stagger) {
    const isa::Program program = listed("Cijk_Alik_Bljk_BBS_BH_MT128x64x32_SN_" + stagger + "_WGM4",
                                        std::string(kSizes) + ",OrigStaggerUIter");
    return launch_of(program, {.m = 128, .n = 64, .k = 512, .trans_a = true})
        .arguments.at("origstaggeruiter");
  };
  EXPECT_EQ(mask_of("SU32_SUS256"), 3);
  EXPECT_EQ(mask_of("SU32"), 0);
}

TEST(TensileLaunch, BlockScalesArePaddedAsHipblasltDoes) {
  const isa::Program program = listed("Cijk_Alik_Bljk_F4BS_MXAE8B32_MXBE8B32_BH_UserArgs_MT256x256x256_SN",
                                      std::string(kSizes) + ",MXSA,MXSB");
  GemmProblem p{.m = 100, .n = 64, .k = 384, .type = DataType::fp4, .trans_a = true, .block_scaled = true};
  const TensileLaunch launch = launch_of(program, p);
  EXPECT_THAT(launch.arguments, IsSupersetOf({Pair("stridemxsa0", 16), Pair("stridemxsa1", 16 * 128),
                                              Pair("stridemxsb1", 16 * 64)}));
  EXPECT_EQ(launch.arguments.at("mxsb"), launch.buffers.at(5).address);
  p.block_scaled = false;
  EXPECT_INPUT_ERROR(launch_of(program, p), "set `block_scaled` to true");
}

TEST(TensileLaunch, TheNameGivesWhatTheCodeCannot) {
  const auto named = [](const std::string& rest, const GemmProblem& p) {
    return launch_of(listed("Cijk_Ailk_Bljk_" + rest, std::string(kSizes) + ",kernel info0,numWG,bias"), p);
  };
  EXPECT_THAT(named("SB_MT32x32x8_GSUn1_GSUC1_WGM0_WGMXCCn1", problem(64, 64, 240)).arguments,
              IsSupersetOf({Pair("kernel info0", 0x8000 | 10), Pair("kernel info1", 8 << 16 | 7)}));
  EXPECT_INPUT_ERROR(named("SB_MT32x32x8_AFEM1_AFEM8", problem(63, 63, 8)), "n to be a multiple of 8");
  EXPECT_INPUT_ERROR(named("SB_GG_MT32x32x8", problem(64, 64, 8)), "addresses from memory");
  EXPECT_INPUT_ERROR(named("SB_shortname0", problem(64, 64, 8)), "gives its tile");
  const GemmProblem biased{.m = 64, .n = 64, .k = 8, .bias = true};
  EXPECT_EQ(named("BBS_BH_Bias_HA_S_MT32x32x8", biased).arguments.at("biastype"), 7);
  EXPECT_EQ(named("BBS_BH_Bias_S_HA_S_MT32x32x8", biased).arguments.at("biastype"), 0);
}

TEST(TensileLaunch, CommonArgumentsComeFirstWhereverTheMetadataListsThem) {
  const isa::Program program =
      listed("Cijk_Ailk_Bljk_SB_MT32x32x8", std::string(kSizes) + ",Gemm info,kernel info");
  const std::vector<std::uint8_t> bytes =
      tensile::dispatch_of(launch_of(program, problem(10, 20, 30)), program).arguments;
  EXPECT_THAT(bytes, ElementsAre(1, 0, 0, 0, 1, 1, 0, 0, 10, 0, 0, 0, 20, 0, 0, 0, 1, 0, 0, 0, 30, 0, 0, 0));
}

TEST(StreamKGrid, FollowsHipblaslt) {
  const auto grid = [](std::int64_t tiles, std::int64_t iterations, std::int64_t occupancy = 1) {
    const tensile::Tiling tiling({.tile_m = 1, .tile_n = 1, .depth = 1}, problem(tiles, 1, iterations));
    return tensile::stream_k_grid({tiling, 256 * 256 * 4, 256, 256, occupancy}, false);
  };
  EXPECT_EQ(grid(256, 64), 256);
  EXPECT_EQ(grid(1024, 64), 256);
  EXPECT_EQ(grid(1024, 64, 2), 512);
  EXPECT_EQ(grid(300, 64), 200);  // a tile and a half each
  EXPECT_EQ(grid(400, 64), 400);  // no fraction fits
  EXPECT_EQ(grid(16, 64), 128);   // at least 8 iterations each
  EXPECT_EQ(grid(50, 64), 200);
  EXPECT_EQ(grid(16, 15), 16);
  EXPECT_EQ(grid(1 << 16, 256), 1 << 16);  // too many iterations to share
}

}  // namespace
}  // namespace wavesim::workflows
