#include "isa/loader/rocm.h"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <span>

#include "isa/loader/llvm.h"

namespace wavesim::isa {
namespace {

namespace fs = std::filesystem;

// Where ROCm, conda-forge and Linux distributions put things, under their root.
constexpr std::array kHeaderPlaces = {"include", "lib/python3*/site-packages/triton/backends/amd/include"};
constexpr std::array kLibraryPlaces = {"amdgcn/bitcode",
                                       "lib/amdgcn/bitcode",
                                       "lib/llvm/lib/clang/*/lib/amdgcn/bitcode",
                                       "lib/llvm-*/lib/clang/*/amdgcn/bitcode",
                                       "lib/*-linux-gnu/amdgcn/bitcode",
                                       "lib64/amdgcn/bitcode"};

/// The folders under `root` that a pattern with asterisks names, the highest version first.
std::vector<fs::path> expand(const fs::path& root, const fs::path& pattern) {
  std::vector<fs::path> found = {root};
  for (const fs::path& part : pattern) {
    std::vector<fs::path> next;
    for (const fs::path& folder : found) {
      if (part.native().find('*') == std::string::npos) {
        next.push_back(folder / part);
        continue;
      }
      std::error_code ignored;
      for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
        if (fnmatch(part.c_str(), entry.path().filename().c_str(), 0) == 0) next.push_back(entry.path());
      }
    }
    found = std::move(next);
  }
  std::ranges::sort(found, std::greater());
  return found;
}

std::optional<fs::path> find_folder(std::span<const char* const> places, const char* file) {
  for (const std::optional<fs::path>& root :
       {folder_in_variable("ROCM_PATH"), folder_in_variable("CONDA_PREFIX"),
        std::optional<fs::path>("/opt/rocm"), std::optional<fs::path>("/usr")}) {
    if (!root) continue;
    for (const char* place : places) {
      for (const fs::path& folder : expand(fs::absolute(*root), place)) {
        if (std::error_code ignored; fs::exists(folder / file, ignored)) return folder;
      }
    }
  }
  return std::nullopt;
}

/// Whether the last of the options -fNAME and -fno-NAME is the first.
bool is_on(const std::vector<std::string>& flags, const std::string& name, bool by_default) {
  for (const std::string& flag : flags) {
    if (flag == "-f" + name || flag == "-fno-" + name) by_default = flag == "-f" + name;
  }
  return by_default;
}

}  // namespace

Rocm find_rocm() {
  return {find_folder(kHeaderPlaces, "hip/hip_runtime.h"), find_folder(kLibraryPlaces, "ocml.bc")};
}

std::vector<std::string> header_flags(const fs::path& headers, const fs::path& scratch) {
  // Clang searches ROCm's folder last, so a link puts HIP's own headers ahead of any in /usr/include.
  const fs::path first = scratch / "include";
  fs::create_directory(first);
  fs::create_directory_symlink(headers / "hip", first / "hip");
  // From version 3.6 on, clang includes its own wrapper of the headers; no later version changes anything.
  return {"--rocm-path=" + headers.parent_path().string(), "--hip-version=5.0.0", "-isystem", first};
}

std::vector<std::string> library_flags(const fs::path& libraries, Target target,
                                       const std::vector<std::string>& user_flags, const fs::path& scratch) {
  const fs::path links = scratch / "bitcode";
  fs::create_directory(links);
  for (const fs::directory_entry& entry : fs::directory_iterator(libraries))
    fs::create_symlink(entry.path(), links / entry.path().filename());
  // Each of these files holds one constant. Libraries that predate a value treat it as they do the one
  // before.
  const std::string processor = fmt::format("oclc_isa_version_{}.bc", name(target).substr(3));
  const std::pair<std::string, std::string> predecessors[] = {
      {processor, "oclc_isa_version_942.bc"},
      {processor, "oclc_isa_version_940.bc"},
      {"oclc_abi_version_600.bc", "oclc_abi_version_500.bc"}};
  for (const auto& [wanted, older] : predecessors) {
    if (!fs::exists(links / wanted) && fs::exists(libraries / older))
      fs::create_symlink(libraries / older, links / wanted);
  }
  std::vector<std::string> flags = {"--rocm-device-lib-path=" + links.string()};
  // Older libraries read two constants that newer compilers no longer link.
  for (const auto& [constant, on] :
       {std::pair("daz_opt", is_on(user_flags, "gpu-flush-denormals-to-zero", false)),
        std::pair("correctly_rounded_sqrt",
                  is_on(user_flags, "hip-fp32-correctly-rounded-divide-sqrt", true))}) {
    const fs::path file = links / fmt::format("oclc_{}_{}.bc", constant, on ? "on" : "off");
    if (fs::exists(file)) flags.insert(flags.end(), {"-Xclang", "-mlink-builtin-bitcode", "-Xclang", file});
  }
  return flags;
}

}  // namespace wavesim::isa
