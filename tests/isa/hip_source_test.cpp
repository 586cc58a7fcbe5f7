#include <gmock/gmock.h>

#include <cstdlib>

#include "isa/loader/hip_flags.h"
#include "isa/loader/load.h"
#include "isa/loader/rocm.h"
#include "isa/text/text.h"
#include "support/files.h"
#include "tests/support/expect_error.h"

namespace wavesim::isa {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

const std::string kInclude = "#include <hip/hip_runtime.h>\n";

class HipSource : public testing::Test {
 protected:
  void SetUp() override {
    const Rocm rocm = find_rocm();
    if (!rocm.headers || !rocm.libraries) GTEST_SKIP() << "HIP's headers or device libraries are missing";
  }

  Program load(const std::string& source, const LoadOptions& options = {}) {
    return load_kernel(folder_.write("k.hip", source), options);
  }

  TempDir folder_;
};

TEST_F(HipSource, TheCodeIsTheSameWithAndWithoutTheHeaders) {
  for (const std::string body :
       {"p[threadIdx.x] = tanhf(p[blockIdx.x]); __syncthreads(); atomicAdd(p, min(p[1], rsqrtf(p[2])));",
        "float4 v = ((float4*)p)[threadIdx.x]; p[threadIdx.x] = v.x + v.y;",
        "p[threadIdx.x] = __shfl_xor(p[threadIdx.x], 1);"}) {
    const std::string kernel = "__global__ void k(float* p) { " + body + " }\n";
    EXPECT_EQ(to_text(load(kernel)), to_text(load(kInclude + kernel))) << body;
  }
  const std::string kernel =
      "#include <cmath>\n__global__ void k(float* p) { *p = std::sin(p[threadIdx.x]); }\n";
  EXPECT_EQ(to_text(load(kernel)), to_text(load(kInclude + kernel)));
}

TEST_F(HipSource, PortableSourceSeesThePlatformWithoutAnInclude) {
  for (const std::string macro : {"__HIP_PLATFORM_AMD__", "HIP_VERSION_MAJOR"}) {
    const std::string kernel = "__global__ void k(int* p) {\n#ifdef " + macro + "\n*p = 77;\n#endif\n}\n";
    EXPECT_THAT(to_text(load(kernel)), HasSubstr("0x4d")) << macro;
  }
}

TEST_F(HipSource, AKernelMayEndInATrap) {
  EXPECT_THAT(to_text(load("__global__ void k(int* p, int n) { if (n < 0) __builtin_trap(); *p = n; }")),
              HasSubstr("s_trap 2"));
}

TEST_F(HipSource, AProgramWithHostCodeGetsTheDeviceLibraries) {
  folder_.write("common.h", kInclude + "#include <hip/hip_fp16.h>\n#include <vector>\n");
  const Program program = load(R"(#include "common.h"
      __global__ void k(double* p, __half2* h) { p[threadIdx.x] = erf(*p); __syncthreads(); *h = h2rcp(*h); }
      int main() { std::vector<double> v(64); k<<<1, 64>>>(v.data(), nullptr); return hipDeviceSynchronize(); })",
                               {.target = Target::gfx950});
  EXPECT_THAT(to_text(program),
              testing::AllOf(HasSubstr("v_fma"), HasSubstr("v_rcp_f16"), HasSubstr("s_barrier")));
}

TEST_F(HipSource, NothingStandsInForWhatTheHeadersLack) {
  const std::filesystem::path rocm = folder_.path() / "rocm";
  std::filesystem::create_directories(rocm / "include/hip");
  folder_.write("rocm/include/hip/hip_runtime.h", "#error these headers are broken\n");
  const char* const before = std::getenv("ROCM_PATH");
  const std::string saved = before == nullptr ? "" : before;
  setenv("ROCM_PATH", rocm.c_str(), 1);
  EXPECT_INPUT_ERROR(load(kInclude + "__global__ void k(float* p) { p[threadIdx.x] = 0; }"),
                     "headers are broken");
  EXPECT_THAT([&] { load("#include <hip/hip_future.h>\n"); },
              ThrowsMessage<ToolError>(HasSubstr("needs hip/hip_future.h")));
  setenv("ROCM_PATH", saved.c_str(), 1);
}

TEST(HipFlags, ThoseThatShapeTheCodePass) {
  EXPECT_THAT(checked_flags({"-D", "N=4", "-DF(x)=x", "-I.", "-O2", "-ffast-math",
                             "-mllvm -amdgpu-early-inline-all=true"},
                            "/"),
              ElementsAre("-DN=4", "-DF(x)=x", "-I", "/.", "-O2", "-ffast-math", "-mllvm",
                          "-amdgpu-early-inline-all=true"));
  EXPECT_INPUT_ERROR(checked_flags({"-Iabsent"}, "."), "is no folder");
  EXPECT_INPUT_ERROR(checked_flags({"-D"}, "."), "has no value");
}

TEST(HipFlags, NoneRunsAProgramOrWritesAFile) {
  for (const char* flag :
       {"-o", "-fplugin=p.so", "-fpass-plugin=p.so", "-Xclang", "-B.", "-Wl,-Map=m", "-Wp,-MD,d", "-MF",
        "-save-temps", "-ftime-trace", "--config=c", "@more", "other.hip", "-O2 -o x", "-mllvm -load=p.so",
        "-mllvm=-amdgpu-module-splitting-print-module-dotcfg=f"})
    EXPECT_INPUT_ERROR(checked_flags({flag}, "."), "allowed");
  EXPECT_INPUT_ERROR(checked_flags({"-D@more"}, "."), "macro's name");
  EXPECT_THAT(checked_flags({"-include", "@more"}, "."), ElementsAre("-include", "./@more"));
}

}  // namespace
}  // namespace wavesim::isa
