#include "isa/loader/hip_source.h"

#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/replace.hpp>

#include "isa/loader/llvm.h"
#include "isa/loader/rocm.h"
#include "isa/text/text.h"
#include "support/embedded.h"
#include "support/error.h"
#include "support/files.h"
#include "support/regex.h"
#include "support/text.h"

namespace wavesim::isa {

std::span<const EmbeddedFile> hip_shims();

namespace {

namespace fs = std::filesystem;
using boost::contains;
using Flags = std::vector<std::string>;

constexpr std::string_view kIncludesHip = "this file includes HIP's headers";
constexpr std::string_view kNotFound = "file not found";

Flags operator+(Flags first, const Flags& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// One file's compilation. Parsing HIP's headers takes most of the time, so a file that includes none is
/// tried without them first.
class Compilation {
 public:
  Compilation(fs::path source, Target target, Flags flags)
      : source_(std::move(source)), text_(read_text(source_)), target_(target), flags_(std::move(flags)) {
    for (const EmbeddedFile& shim : hip_shims()) folder_.write(shim.name, shim.text);
  }

  std::string run(bool links_libraries) {
    libraries_ = links_libraries && rocm_.libraries
                     ? library_flags(*rocm_.libraries, target_, flags_, folder_.path())
                     : Flags{"-nogpulib"};
    includes_hip_ = contains(text_, "<hip/") || contains(text_, "\"hip/");
    // Without the headers, a test of their version would quietly choose other code.
    if (!includes_hip_ && !(rocm_.headers && contains(text_, "HIP_VERSION"))) {
      if (std::optional<std::string> output = without_headers()) return std::move(*output);
    }
    return with_headers();
  }

 private:
  std::optional<std::string> attempt(const Flags& environment) {
    // hipcc and CMake define the platform, and portable source chooses its code by it.
    const Flags common = {"-std=c++20", "-D__HIP_PLATFORM_AMD__"};
    try {
      return compile_device_code(source_, target_, common + environment + libraries_ + flags_);
    } catch (const TooLong& error) {
      rethrow(error, "{}: {}", source_.string(), error.what());
    } catch (const InputError& error) {
      error_ = error.what();
    }
    if (contains(error_, "undefined") && contains(error_, "symbol: __oc")) {
      throw ToolError(fmt::format(
          "{}: calls a function of ROCm's device libraries, {} ({}); install {}, or set ROCM_PATH to one",
          source_.string(),
          rocm_.libraries ? "which those in " + rocm_.libraries->string() + " lack" : "which are missing",
          split(error_, '\n').front(),
          rocm_.libraries ? "a newer ROCm" : "the package rocm-device-libs or a ROCm"));
    }
    return std::nullopt;
  }

  std::optional<std::string> without_headers() {
    // The file's own headers may include HIP's, which would compile to other code without clang's wrapper.
    fs::create_directories(folder_.path() / "guard/hip");
    for (const char* header :
         {"hip_runtime.h", "hip_runtime_api.h", "hip_common.h", "hip_fp16.h", "hip_bf16.h"})
      folder_.write(fmt::format("guard/hip/{}", header), fmt::format("#error \"{}\"\n", kIncludesHip));
    Flags bare = {"-nogpuinc", "-Wfatal-errors", "-I", folder_.path() / "guard"};
    if (rocm_.headers)
      bare.emplace_back("-nostdinc++");  // So would <cmath>, whose functions the wrapper replaces.
    Flags prelude = {"-fdeclspec", "-include", folder_.path() / "runtime.hip"};
    if (!rocm_.headers) {
      prelude.emplace_back("-DWAVESIM_OWN_VECTORS");
    } else if (Regex("(char|short|int|long|float|double)[1-4]\\b").find(text_)) {
      prelude = prelude + Flags{"-DWAVESIM_HIP_VECTORS", "-isystem", *rocm_.headers};
    }
    if (auto output = attempt(bare + prelude)) return output;
    includes_hip_ = contains(error_, kIncludesHip) || (rocm_.headers && contains(error_, kNotFound));
    if (includes_hip_) return std::nullopt;
    const std::string first_error = error_;
    std::optional<std::string> output = attempt(bare);  // It may define all that it needs by itself.
    error_ = first_error;
    return output;
  }

  std::string with_headers() {
    if (!rocm_.headers) {
      constexpr std::string_view kRemedy =
          "install the package libamdhip64-dev or a ROCm, or set ROCM_PATH to one";
      if (includes_hip_)
        throw ToolError(
            fmt::format("{}: includes HIP's headers, which are missing; {}", source_.string(), kRemedy));
      fail("{}\nif {} needs HIP's headers, {}", error_, source_.string(), kRemedy);
    }
    Flags headers = header_flags(*rocm_.headers, folder_.path()) +
                    Flags{"-include", folder_.path() / "compatibility.hip"};
    if (!rocm_.libraries) headers = headers + Flags{"-include", folder_.path() / "indices.hip"};
    if (includes_hip_) {
      if (auto output = attempt(headers)) return std::move(*output);
    }
    // As under nvcc, a file need not include the runtime's header.
    if (!includes_hip_ || (!contains(text_, "hip/hip_runtime.h") && !contains(error_, kNotFound))) {
      Flags implied = {"-include", "hip/hip_runtime.h"};
      if (Regex(R"(\b(__)?half2?\b|2half)").find(text_))
        implied = implied + Flags{"-include", "hip/hip_fp16.h"};
      if (contains(text_, "__hip_bfloat16")) implied = implied + Flags{"-include", "hip/hip_bf16.h"};
      if (auto output = attempt(headers + implied)) return std::move(*output);
    }
    explain_failure();
  }

  [[noreturn]] void explain_failure() {
    boost::replace_all(error_, (folder_.path() / "include").string(), rocm_.headers->string());
    if (const auto header = Regex(R"('(hip/[\w/.]+)' file not found)").find(error_, 1)) {
      throw ToolError(fmt::format(
          "{}: needs {}, which the HIP headers in {} lack; install a newer ROCm, or set ROCM_PATH to one",
          source_.string(), *header, rocm_.headers->string()));
    }
    if (contains(error_, kNotFound)) fail("{}; name its folder with -I, or in a launch's `flags`", error_);
    fail("{}\n{} was compiled with the HIP headers in {}", error_, source_.string(), rocm_.headers->string());
  }

  const fs::path source_;
  const std::string text_;
  const Target target_;
  const Flags flags_;
  const Rocm rocm_ = find_rocm();
  const TempDir folder_;
  Flags libraries_;
  bool includes_hip_ = false;  ///< or may do so through another header
  std::string error_;          ///< of the attempt that says most about the file
};

}  // namespace

std::string compile_hip(const fs::path& source, Target target, const Flags& flags) {
  return Compilation(source, target, flags + Flags{"-gline-tables-only"}).run(true);
}

std::string hip_debug_module(const fs::path& source, Target target, const Flags& flags) {
  const Flags front_end = {"-g", "-fstandalone-debug", "-S", "-emit-llvm", "-Xclang", "-disable-llvm-passes"};
  return Compilation(source, target, flags + front_end).run(false);
}

}  // namespace wavesim::isa
