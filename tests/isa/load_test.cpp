#include "isa/loader/load.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <random>

#include "isa/analysis/control_flow.h"
#include "isa/loader/llvm.h"
#include "isa/text/text.h"
#include "support/files.h"
#include "tests/support/expect_error.h"

namespace wavesim::isa {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr std::string_view kAssembly = R"(.amdgcn_target "amdgcn-amd-amdhsa--gfx90a:xnack-"
.amdhsa_code_object_version 3
.file 1 "/home" "source/gemm.py"
.set vgprSum, 4
.macro ADD to, from
  v_add_f32 v[\to], v[\to], v[\from]
.endm
.text
.globl sum
.p2align 8
.type sum,@function
sum:
  .loc 1 70 0
  s_load_dwordx2 s[4:5], s[0:1], 0
loop:
  .loc 1 71 5
  ADD vgprSum+1, vgprSum
  v_accvgpr_write acc[2], v5
  s_cbranch_scc1 loop
  s_endpgm
  .long 0xffffffff
.rodata
.p2align 6
.amdhsa_kernel sum
  .amdhsa_user_sgpr_kernarg_segment_ptr 1
  .amdhsa_system_sgpr_workgroup_id_y 1
  .amdhsa_group_segment_fixed_size 4096
  .amdhsa_next_free_vgpr 24
  .amdhsa_next_free_sgpr 10
  .amdhsa_accum_offset 8
.end_amdhsa_kernel
.amdgpu_metadata
---
amdhsa.version: [1, 1]
amdhsa.kernels:
  - {.name: sum, .symbol: sum.kd, .kernarg_segment_size: 8, .kernarg_segment_align: 8, .wavefront_size: 64,
     .group_segment_fixed_size: 4096, .private_segment_fixed_size: 0, .sgpr_count: 10, .vgpr_count: 24,
     .max_flat_workgroup_size: 128, .args: [{.name: D, .offset: 0, .size: 8, .value_kind: global_buffer}]}
...
.end_amdgpu_metadata
)";

constexpr std::string_view kTwoKernels = R"(
__attribute__((device, noinline)) int look_up(int i) { static constexpr int kTable[] = {3, 1, 4, 1, 5, 9}; return kTable[i]; }
__attribute__((device, noinline)) int other(int i) { return i * 777; }
__attribute__((global)) void first(int* p) { *p = look_up(*p); }
template <int N> __attribute__((global)) void second(int* p) { *p = other(*p) + N; }
template __attribute__((global)) void second<7>(int*);
)";

/// Each instruction's line and source.
std::vector<std::string> places(const Program& program) {
  std::vector<std::string> result;
  for (const Origin& origin : program.origins)
    result.push_back(fmt::format("{} {}", origin.line, origin.source));
  return result;
}

/// Sets an environment variable for a scope.
class Variable {
 public:
  Variable(const char* name, const std::string& value) : name_(name) {
    if (const char* old = std::getenv(name)) old_ = old;
    setenv(name, value.c_str(), 1);
  }
  Variable(const Variable&) = delete;
  Variable& operator=(const Variable&) = delete;
  ~Variable() { old_ ? setenv(name_, old_->c_str(), 1) : unsetenv(name_); }

 private:
  const char* name_;
  std::optional<std::string> old_;
};

class Load : public testing::Test {
 protected:
  Program load(std::string_view name, std::string_view bytes, const LoadOptions& options = {}) {
    return load_kernel(folder_.write(name, bytes), options);
  }

  static const std::string& code_object() {
    static const std::string kBytes = compile_freestanding(kTwoKernels, Target::gfx942);
    return kBytes;
  }

  TempDir folder_;
};

TEST_F(Load, AssemblyKeepsItsDescriptorAndBothKindsOfLine) {
  const Program program = load("k.s", kAssembly);
  EXPECT_EQ(program.target, Target::gfx90a);
  ASSERT_EQ(program.instructions.size(), 5);
  EXPECT_EQ(to_text(program.instructions[1], program.target), "v_add_f32_e32 v5, v5, v4");
  EXPECT_EQ(program.instructions[3].target, 1);
  EXPECT_EQ(program.origins[1].line, 17);
  EXPECT_EQ(program.origins[1].source, "gemm.py:71");
  const Descriptor& descriptor = program.descriptor.value();
  EXPECT_EQ(
      std::tuple(descriptor.vgprs, descriptor.agprs, descriptor.lds_bytes, descriptor.max_workgroup_size),
      std::tuple(8, 16, 4096, 128));
  EXPECT_EQ(descriptor.kernarg_sgpr, 0);
  EXPECT_THAT(descriptor.workgroup_id_sgpr, ElementsAre(2, 3, -1));
  EXPECT_EQ(descriptor.arguments.at(0).name, "D");
}

TEST_F(Load, WhatOlderAssemblersAcceptedStillLoads) {
  for (const auto& [from, to] :
       {std::pair<std::string, std::string>{":xnack-", "+sram-ecc"},
        {"amdhsa.version: [1, 1]", ""},
        {"---\n", "---\ncustom.config:\n  Twice: 1\n  Twice: 1\n"},
        {"v_accvgpr_write acc[2], v5", "buffer_load_dword v1, v0, s[4:7], 0 offen offset:0, glc, slc"}}) {
    std::string text(kAssembly);
    EXPECT_EQ(load("k.s", text.replace(text.find(from), from.size(), to)).instructions.size(), 5) << to;
  }
}

TEST_F(Load, SavedDisassemblyIsAssembly) {
  const std::string listing =
      run_llvm("llvm-objdump", {"--disassemble-symbols=_Z5firstPi", folder_.write("k.co", code_object())});
  const Program program = load("listing.s", listing);
  EXPECT_THAT(to_text(program), HasSubstr("s_swappc_b64"));
  EXPECT_EQ(program.origins.front().line, 7);
}

TEST_F(Load, AListingNeedsNoAddresses) {
  const std::string listing =
      run_llvm("llvm-objdump", {"-d", "--no-leading-addr", folder_.write("k.co", code_object())});
  EXPECT_THAT(to_text(load("listing.s", listing, {.kernel = "first"})), HasSubstr("s_swappc_b64"));
}

TEST_F(Load, AListingOfSeveralKernelsGivesTheChosenOneHoweverItWasPasted) {
  const std::string listing = R"($ llvm-objdump -d k.co
k.co:   file format elf64-amdgpu

Disassembly of section .rodata:
0000000000000600 <one.kd>:
    .long 0xffffffff                  // 000000000600: FFFFFFFF
Disassembly of section .text:
0000000000001000 <one>:
    s_endpgm                          // 000000001000: BF810000
    v_cndmask_b32_e32 v0, s0, v0, vcc // 000000001004: 00000000
        ...
0000000000001100 <two(int*)>:
    s_branch far                      // 000000001100: BF82003F
    s_nop 0                           // 000000001104: BF800000
0000000000001200 <far>:
s_setprio 1
    s_endpgm                          // 000000001200: BF810000
)";
  for (const std::string& text : {listing, listing.substr(listing.find("0000000000001000"))}) {
    const auto path = folder_.write("pasted.txt", text);
    EXPECT_THAT(list_kernels(path), ElementsAre("one", "two(int*)"));
    EXPECT_INPUT_ERROR(load_kernel(path), "it holds 2 kernels");
    EXPECT_EQ(to_text(load_kernel(path, {.kernel = "one"})), "  s_endpgm\n");
    EXPECT_EQ(to_text(load_kernel(path, {.kernel = "two(int*)"})),
              "  s_branch L2\n  s_nop 0\nL2:\n  s_setprio 1\n  s_endpgm\n");
  }
  EXPECT_EQ(load("pasted.txt", listing, {.kernel = "two"}).origins.front().line, 13);
}

TEST_F(Load, BundledAssemblyGivesTheWantedTargetWithoutTheHostsCode) {
  std::string text;
  for (const auto& [triple, code] : {std::pair{"hip-amdgcn-amd-amdhsa--gfx950", "s_nop 1"},
                                     {"hip-amdgcn-amd-amdhsa--gfx90a:xnack-", "s_nop 2"},
                                     {"host-x86_64-unknown-linux-gnu-", "retq"}}) {
    text += fmt::format(
        "# __CLANG_OFFLOAD_BUNDLE____START__ {0}\nk: {1}\n# __CLANG_OFFLOAD_BUNDLE____END__ {0}\n", triple,
        code);
  }
  EXPECT_EQ(load("k.s", text).target, Target::gfx950);
  const Program older = load("k.s", text, {.target = Target::gfx90a});
  EXPECT_EQ(to_text(older), "  s_nop 2\n");
  EXPECT_EQ(older.origins[0].line, 5);
  EXPECT_INPUT_ERROR(load("k.s", text, {.target = Target::gfx942}), "and none for gfx942");
}

TEST_F(Load, IncludedCodeHasTheLineThatIncludesIt) {
  std::filesystem::create_directory(folder_.path() / "-my parts");
  folder_.write("-my parts/outer.inc", ".include \"inner.inc\"\r\ns_nop 2\r\n");
  folder_.write("-my parts/inner.inc", ".amdgcn_target \"amdgcn-amd-amdhsa--gfx908\"\n\n\ns_nop 1");
  const std::string text = "s_nop 0\n.include \"-my parts/outer.inc\" ; \"no.inc\"\ns_nop 3\n\n\n";
  const Program program = load_assembly(text, folder_.path() / "unsaved.s");
  EXPECT_EQ(program.target, Target::gfx908);
  EXPECT_THAT(places(program), ElementsAre("1 ", "2 inner.inc:4", "2 outer.inc:2", "3 "));
  folder_.write("bad.inc", "\nv_oops");
  EXPECT_INPUT_ERROR(load("k.s", "\n\n.include \"bad.inc\""),
                     "line 3 (bad.inc:2): error: invalid instruction");
  EXPECT_INPUT_ERROR(load("k.s", ".include \"k.s\""), "the file includes itself");
  EXPECT_INPUT_ERROR(load("k.s", "\n.include \"none.inc\""), "line 2: error: Could not find include file");
  EXPECT_EQ(load("k.s", ".ifndef once\n.set once, 1\n.include \"k.s\"\ns_nop 0\n.endif").instructions.size(),
            1);
}

TEST_F(Load, TheCPreprocessorRunsWhereTheFileAsksForIt) {
  folder_.write("sizes.h", "#define WAIT 3\ns_nop 1\n");
  const Program program =
      load("k.S", "\n#include \"sizes.h\"\n#if WAIT > 2\ns_nop WAIT ; it's so\n#else\ns_nop 0\n#endif\n");
  EXPECT_EQ(to_text(program), "  s_nop 1\n  s_nop 3\n");
  EXPECT_THAT(places(program), ElementsAre("2 sizes.h:2", "4 "));
  EXPECT_THAT(places(load("k.s", "# 40 \"k.S\"\n# if only a comment\ns_nop 0")), ElementsAre("3 "));
}

TEST_F(Load, CommentsAreOnlyComments) {
  folder_.write("old.inc", "/* unused */\ns_nop 1\n");
  for (const std::string comment :
       {"#if the tile is small", "#include the tail here", "/*\n.include \"old.inc\"\n*/"})
    EXPECT_EQ(to_text(load("k.s", comment + "\ns_nop 0")), "  s_nop 0\n") << comment;
  EXPECT_INPUT_ERROR(load("k.s", "v_oops ; out of memory"), "invalid instruction");
}

TEST_F(Load, ALabelMayShareItsLineWithAnyDirective) {
  folder_.write("body.inc", "s_nop 1\n");
  const Program program = load("k.s",
                               ".file 1 \"k.c\"\nouter: .loc 1 7\ninner: .include \"body.inc\"\n"
                               "s_cbranch_scc0 inner\ns_cbranch_scc1 outer\ns_endpgm");
  EXPECT_THAT(places(program), ElementsAre("3 body.inc:1", "4 k.c:7", "5 k.c:7", "6 k.c:7"));
}

TEST_F(Load, InstructionsWrittenAsDataHaveTheirLines) {
  const Program program = load(
      "k.s", ".macro RAW\n.long 0xBF800003\n.endm\n.long 0xBF800001\ns_nop 0\nhere: .long 0xBF800002\nRAW");
  EXPECT_THAT(places(program), ElementsAre("4 ", "5 ", "6 ", "7 "));
  EXPECT_INPUT_ERROR(load("k.s", "s_nop 0\n.long 0xffffffff\ns_endpgm"), "k.s: line 2: not a gfx942");
  const std::string only_data =
      "k: .long 0xBF800001\n.long 0xBF810000\n.rodata\n.amdhsa_kernel k\n"
      ".amdhsa_next_free_vgpr 4\n.amdhsa_next_free_sgpr 4\n.amdhsa_accum_offset 4\n.end_amdhsa_kernel";
  EXPECT_THAT(places(load("k.s", only_data)), ElementsAre("1 ", "2 "));
}

TEST_F(Load, AnExcerptMayLeaveByItsLastLabel) {
  const std::string loop = "top: s_cbranch_scc1 done\ns_branch top\ndone:\n";
  EXPECT_EQ(to_text(load("symbols.s", ".set x, 1\n" + loop)), to_text(load("plain.s", loop)));
}

TEST_F(Load, TheTargetComesFromTheMetadataOrIsSaidToBeAGuess) {
  std::string text(kAssembly.substr(kAssembly.find('\n')));
  text.insert(text.find("amdhsa.kernels"), "amdhsa.target: 'amdgcn-amd-amdhsa--gfx950'\n");
  EXPECT_EQ(load("k.s", text).target, Target::gfx950);
  EXPECT_INPUT_ERROR(load("k.s", ".set x, 1\nglobal_load_dword v0, v[0:1], off glc"),
                     "name that with --device");
}

TEST_F(Load, BareAssemblyIsALoopBodyUnlessItHasALoop) {
  EXPECT_TRUE(is_loop_body(load("body.s", "\xEF\xBB\xBFv_mov_b32 v0, 0\r\n")));
  EXPECT_TRUE(is_loop_body(load("pasted.s", "\u00A0v_mov_b32\u00A0v0, 0")));
  EXPECT_TRUE(is_loop_body(load("macro.s", ".set x, 3\nv_mov_b32 v[x], 0\n")));
  const Program looping = load("loop.s", "s_nop 0\ntop: s_cbranch_scc1 top");
  EXPECT_EQ(control_flow(looping).loops.size(), 1);
  EXPECT_EQ(looping.name, "loop");
  EXPECT_EQ(load("new.s", "v_permlane16_swap_b32 v0, v1").target, Target::gfx950);
}

TEST_F(Load, KernelsAreListedAndChosenByPattern) {
  const auto path = folder_.write("k.hsaco", code_object());
  EXPECT_THAT(list_kernels(path), ElementsAre("_Z5firstPi", "_Z6secondILi7EEvPi"));
  EXPECT_EQ(load_kernel(path, {.kernel = "second<7>"}).name, "_Z6secondILi7EEvPi");
  EXPECT_INPUT_ERROR(load_kernel(path), "it holds 2 kernels; choose one with --kernel");
  EXPECT_INPUT_ERROR(load_kernel(path, {.kernel = "third"}), "0 kernels match");
  EXPECT_INPUT_ERROR(load_kernel(path, {.kernel = "("}), "not a regular expression");
}

TEST_F(Load, AKernelBringsWhatItCallsAndItsConstants) {
  const Program program = load_code_object(code_object(), {.kernel = "first"});
  const auto call =
      std::ranges::find_if(program.instructions, [](const Instruction& it) { return it.has(Trait::call); });
  ASSERT_NE(call, program.instructions.end());
  EXPECT_NE(call->target, Instruction::kNoTarget);
  EXPECT_THAT(to_text(program), testing::Not(HasSubstr("0x309")));
  const std::string table("\3\0\0\0\1\0\0\0\4", 9);
  EXPECT_THAT(program.data, testing::Contains(testing::Field(&DataSegment::bytes, HasSubstr(table))));
}

TEST_F(Load, PreloadedArgumentsMoveTheEntry) {
  const std::string bytes =
      compile_freestanding("__attribute__((global)) void k(int* p) { *p = 1; }", Target::gfx942,
                           {"-mllvm", "-amdgpu-kernarg-preload-count=1"});
  const Program program = load_code_object(bytes);
  EXPECT_EQ(program.instructions[program.entry].address, 256);
  EXPECT_EQ(program.descriptor->preload_dwords, 2);
}

TEST_F(Load, BundlesGiveTheWantedTarget) {
  const std::string object = folder_.write("k.hsaco", code_object()), bundle = folder_.path() / "k.co";
  for (const bool compress : {false, true}) {
    std::vector<std::string> arguments = {
        "--type=o", "--targets=host-x86_64-unknown-linux-gnu-,hipv4-amdgcn-amd-amdhsa--gfx942",
        "--input=/dev/null", "--input=" + object, "--output=" + bundle};
    if (compress) arguments.emplace_back("--compress");
    run_llvm("clang-offload-bundler", arguments);
    EXPECT_EQ(load_kernel(bundle, {.kernel = "first"}).target, Target::gfx942);
    EXPECT_INPUT_ERROR(load_kernel(bundle, {.target = Target::gfx950}),
                       "has code for gfx942, and none for gfx950");
    EXPECT_THROW(load("cut.co", read_file(bundle).substr(0, 300)), InputError);
  }
}

TEST_F(Load, HipSourceCompilesWithAndWithoutHeaders) {
  const std::string kernel =
      "__global__ void k(float* p) {\n  __syncthreads();\n  p[threadIdx.x] = expf(p[blockIdx.x]);\n}\n";
  for (const std::string first_line : {"\n", "#include <hip/hip_runtime.h>\n"}) {
    const Program program = load("k.hip", first_line + kernel, {.target = Target::gfx950});
    EXPECT_THAT(to_text(program), HasSubstr("v_exp_f32"));
    EXPECT_THAT(program.origins, testing::Contains(testing::Field(&Origin::source, "k.hip:4")));
  }
  EXPECT_INPUT_ERROR(load("bad.hip", "__global__ void k() { oops; }"), "bad.hip:1:23: error");
}

TEST_F(Load, AMissingDeviceLibraryIsAMissingTool) {
  const std::string source =
      "extern \"C\" __device__ float __ocml_rare_f32(float);\n"
      "__global__ void k(float* p) { *p = __ocml_rare_f32(*p); }\n";
  EXPECT_THAT([&] { load("k.hip", source); },
              testing::ThrowsMessage<ToolError>(HasSubstr("ROCm's device libraries")));
}

TEST_F(Load, BadInputGetsItsCause) {
  EXPECT_INPUT_ERROR(load("k.s", kAssembly, {.target = Target::gfx942}),
                     "the code is for gfx90a, but the device is gfx942");
  EXPECT_INPUT_ERROR(load("k.co", code_object(), {.target = Target::gfx908}), "the code is for gfx942");
  EXPECT_INPUT_ERROR(load("k.s", ".amdgcn_target \"amdgcn-amd-amdhsa--gfx1100\""), "gfx1100; only");
  EXPECT_INPUT_ERROR(load("k.s", "s_nop 0\nv_oops v0"), "line 2");
  EXPECT_INPUT_ERROR(load("k.s", "v_add_f32 v0, s0, s1"), "constant bus");
  EXPECT_INPUT_ERROR(load("k.s", "s_mov_b64 s[1:2], 0"), "alignment");
  EXPECT_INPUT_ERROR(load("k.s", "; nothing"), "no instructions");
  EXPECT_INPUT_ERROR(load("k.s", "s_nop 0\n.long 0xffffffff\ns_endpgm"), "not a gfx942 instruction");
  EXPECT_INPUT_ERROR(load("k.s", "s_branch 1000\ns_endpgm"), "leads out of the kernel");
  EXPECT_INPUT_ERROR(load("k.s", ".set x, (-9223372036854775807 - 1) / -1"), "crashed");
  EXPECT_INPUT_ERROR(load("k.s", "v_cvt_pk_bf16_f32 v0, v1, v2\nv_typo v0"), "line 2");
  EXPECT_INPUT_ERROR(load("k.co", "junk"), "not a code object");
  EXPECT_INPUT_ERROR(load_kernel("/proc/self/exe"), "not for an AMD GPU");
  for (std::size_t size = 4; size < code_object().size(); size += 499) {
    EXPECT_INPUT_ERROR(load("cut.co", code_object().substr(0, size)), "truncated or damaged");
  }
}

TEST_F(Load, DamagedCodeObjectsLoadOrAreRefused) {
  std::mt19937 random(1);
  int refused = 0;
  for (int trial = 0; trial < 40; ++trial) {
    std::string bytes = code_object();
    for (int i = 0; i < 12; ++i) bytes[random() % bytes.size()] = static_cast<char>(random());
    try {
      EXPECT_FALSE(load_code_object(bytes, {.kernel = "first"}).instructions.empty());
    } catch (const InputError&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 0);
}

TEST_F(Load, OnlyPlainAssemblyLoadsWithoutLlvm) {
  const std::string& object = code_object();
  const Variable nowhere("WAVESIM_LLVM", folder_.path());
  EXPECT_EQ(load("plain.s", ".rept 3\ns_nop 0\n.endr").instructions.size(), 3);
  EXPECT_THAT([&] { load("k.s", kAssembly); },
              testing::ThrowsMessage<ToolError>(HasSubstr("cannot find LLVM's llvm-mc")));
  EXPECT_THROW(load_code_object(object, {.kernel = "first"}), ToolError);
}

TEST_F(Load, RocmsLlvmIsFoundInEitherOfItsPlaces) {
  for (const std::string place : {"llvm/bin", "lib/llvm/bin"}) {
    const TempDir rocm;
    std::filesystem::create_directories(rocm.path() / place);
    for (const std::string tool : {"llvm-mc", "ld.lld", "llvm-objdump"})
      std::filesystem::create_symlink(find_llvm_tool(tool).value(), rocm.path() / place / tool);
    const Variable unset("WAVESIM_LLVM", ""), root("ROCM_PATH", rocm.path()), path("PATH", folder_.path());
    EXPECT_EQ(find_llvm_tool("llvm-mc"), rocm.path() / place / "llvm-mc");
    EXPECT_EQ(load("k.s", kAssembly).instructions.size(), 5);
  }
}

TEST_F(Load, TheNewestLlvmOnThePathIsTaken) {
  for (const char* name : {"llvm-mc", "llvm-mc-20", "llvm-mc-21"})
    std::filesystem::permissions(folder_.write(name, ""), std::filesystem::perms::owner_all);
  const Variable unset("WAVESIM_LLVM", ""), no_rocm("ROCM_PATH", ""), path("PATH", folder_.path());
  EXPECT_EQ(find_llvm_tool("llvm-mc"), folder_.path() / "llvm-mc-21");
}

TEST_F(Load, AVersionedLinkLeadsToTheFolderOfItsLlvm) {
  const TempDir real;
  const std::filesystem::path tool = real.write("clang-offload-bundler", "");
  std::filesystem::permissions(tool, std::filesystem::perms::owner_all);
  std::filesystem::create_symlink(tool, folder_.path() / "clang-offload-bundler-22");
  const Variable unset("WAVESIM_LLVM", ""), no_rocm("ROCM_PATH", ""), path("PATH", folder_.path());
  EXPECT_EQ(find_llvm_tool("clang-offload-bundler"), std::filesystem::canonical(tool));
}

TEST_F(Load, AnOldLlvmIsBlamedInPlaceOfTheCode) {
  const Variable old("WAVESIM_LLVM", folder_.path());
  for (const std::string script :
       {"echo \"'gfx950' is not a recognized processor\" >&2", "echo 'Debian LLVM version 14.0.6'; exit 1"}) {
    std::filesystem::permissions(folder_.write("llvm-mc", "#!/bin/sh\n" + script),
                                 std::filesystem::perms::owner_all);
    EXPECT_THAT([&] { load("k.s", kAssembly); },
                testing::ThrowsMessage<ToolError>(HasSubstr("llvm-mc is too old for this code; install")));
  }
}

TEST_F(Load, AMissingFolderForTemporaryFilesIsNamed) {
  const Variable missing("TMPDIR", folder_.path() / "missing");
  EXPECT_INPUT_ERROR(load("k.s", kAssembly), "set TMPDIR");
}

TEST_F(Load, WhatIsPastALimitIsRefused) {
  EXPECT_INPUT_ERROR(load("k.s", std::string(5'000'001, '\n')), "past the limit of 256 MiB or 5000000 lines");
  for (int i = 0; i < 40; ++i) folder_.write(std::to_string(i), fmt::format(".include \"{}\"", i + 1));
  EXPECT_INPUT_ERROR(load("k.s", ".include \"0\""), "more than 32 deep");

  // Lists within lists, in place of the metadata.
  const std::string name(200'000, 'x');
  std::string bytes =
      compile_freestanding("extern \"C\" __attribute__((global)) void " + name + "() {}", Target::gfx942);
  bytes.replace(bytes.find("amdhsa.kernels") - 2, name.size(), name.size(), '\x91');
  EXPECT_INPUT_ERROR(load_code_object(bytes), "cannot read its metadata");
}

TEST(Demangled, OnlyCppNamesChange) {
  EXPECT_EQ(demangled("_Z1kPDF16_"), "k(half*)");
  EXPECT_EQ(demangled("gemm_DF16_tn"), "gemm_DF16_tn");
}

}  // namespace
}  // namespace wavesim::isa
