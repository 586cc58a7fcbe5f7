#include "isa/loader/llvm.h"

#include <cstdlib>

#include "isa/text/text.h"
#include "support/error.h"
#include "support/files.h"
#include "support/process.h"
#include "support/text.h"

namespace wavesim::isa {

namespace {

namespace fs = std::filesystem;

/// gfx942 came with the oldest version, and gfx950 with the first that is complete.
constexpr int kOldestVersion = 17, kCompleteVersion = 20, kNewestVersion = 30;
constexpr std::string_view kRemedy =
    "install ROCm 7, or LLVM 22 (the packages llvm-22, lld-22, clang-22 and clang-tools-22), or set "
    "WAVESIM_LLVM to the folder that holds its tools";

std::optional<fs::path> in_folder(const fs::path& folder, const std::string& tool) {
  std::error_code ignored;
  return fs::is_regular_file(folder / tool, ignored) ? std::optional(folder / tool) : std::nullopt;
}

std::optional<fs::path> in_rocm(const fs::path& root, const std::string& tool) {
  if (auto path = in_folder(root / "lib/llvm/bin", tool)) return path;
  return in_folder(root / "llvm/bin", tool);
}

/// By Debian's names, such as "llvm-mc-22". Those are links, and a tool started through one does not find the
/// others of its version.
std::optional<fs::path> newest_on_path(const std::string& tool, int newest, int oldest) {
  for (int version = newest; version >= oldest; --version) {
    const std::optional<fs::path> path = find_program(fmt::format("{}-{}", tool, version));
    if (!path) continue;
    return fs::is_symlink(*path) ? in_folder(fs::canonical(*path).parent_path(), tool).value_or(*path)
                                 : *path;
  }
  return std::nullopt;
}

std::optional<std::int64_t> major_version(const fs::path& tool) {
  constexpr std::string_view kLead = "version ";
  const std::string text = run_process(tool, {"--version"}).out;
  const std::size_t lead = text.find(kLead);
  if (lead == std::string::npos) return std::nullopt;
  return parse_integer(split(std::string_view(text).substr(lead + kLead.size()), '.').front());
}

/// An assembler that does not know the GPU only warns.
bool is_too_old(const fs::path& tool, const ProcessResult& result) {
  if (contains(result.err, "is not a recognized processor") || contains(result.err, "invalid target ID"))
    return true;
  return !result.ok() && major_version(tool).value_or(kOldestVersion) < kOldestVersion;
}

/// The first few lines that report errors, without the source excerpts between them.
std::string diagnostics(std::string_view output) {
  constexpr std::size_t kMostLines = 3, kMostCharacters = 300;
  std::vector<std::string> lines;
  for (const std::string_view line : split(output, '\n')) {
    const bool wanted = contains(line, "error: ") || (!lines.empty() && contains(line, "while in macro"));
    if (wanted && lines.size() < kMostLines) lines.emplace_back(line.substr(0, kMostCharacters));
  }
  return lines.empty() ? std::string(trim(output.substr(0, kMostCharacters))) : join(lines, "\n");
}

}  // namespace

std::optional<fs::path> folder_in_variable(const char* variable) {
  const char* value = std::getenv(variable);
  return value == nullptr || *value == '\0' ? std::nullopt : std::optional<fs::path>(value);
}

std::optional<fs::path> find_llvm_tool(const std::string& tool) {
  if (const auto folder = folder_in_variable("WAVESIM_LLVM")) return in_folder(*folder, tool);
  if (const auto rocm = folder_in_variable("ROCM_PATH")) {
    if (auto path = in_rocm(*rocm, tool)) return path;
  }
  if (auto path = newest_on_path(tool, kNewestVersion, kCompleteVersion)) return path;
  if (auto path = in_rocm("/opt/rocm", tool)) return path;
  if (auto path = newest_on_path(tool, kCompleteVersion - 1, kOldestVersion)) return path;
  return find_program(tool);
}

std::string run_llvm(const std::string& tool, const std::vector<std::string>& arguments,
                     std::chrono::seconds limit, std::optional<std::uint64_t> memory_bytes) {
  const std::optional<fs::path> path = find_llvm_tool(tool);
  if (!path) {
    const auto folder = folder_in_variable("WAVESIM_LLVM");
    throw ToolError(fmt::format("cannot find LLVM's {}{}; {}", tool,
                                folder ? " in " + folder->string() : std::string(), kRemedy));
  }
  ProcessResult result = run_process(*path, arguments, limit, memory_bytes);
  if (result.timed_out || (!result.ok() && contains(result.err, "LLVM ERROR: out of memory"))) {
    const std::string cause =
        result.timed_out ? fmt::format("did not finish within {} s", limit.count()) : "ran out of memory";
    throw TooLong(fmt::format("{} {}; look for something that repeats without end", tool, cause));
  }
  if (is_too_old(*path, result))
    throw ToolError(fmt::format("{} is too old for this code; {}", path->string(), kRemedy));
  if (result.crashed) fail("{} crashed on this input, which is probably damaged", tool);
  if (result.ok()) return std::move(result.out);
  const std::string message = diagnostics(result.err);
  if (contains(message, "on this GPU")) throw WrongTarget(message);
  throw InputError(message);
}

std::string compile_device_code(const fs::path& source, Target target,
                                const std::vector<std::string>& flags) {
  constexpr std::chrono::seconds kLimit(120);
  const TempDir folder;
  const fs::path output = folder.path() / "kernel.hsaco";
  std::vector<std::string> arguments = {"-x",
                                        "hip",
                                        fmt::format("--offload-arch={}", name(target)),
                                        "--cuda-device-only",
                                        "--no-gpu-bundle-output",
                                        "-O3",
                                        "-o",
                                        output};
  arguments.insert(arguments.end(), flags.begin(), flags.end());
  arguments.push_back(fs::absolute(source));
  run_llvm("clang++", arguments, kLimit);
  return read_file(output);
}

std::string compile_freestanding(std::string_view source, Target target, std::vector<std::string> flags) {
  const TempDir folder;
  flags.insert(flags.end(), {"-nogpulib", "-nogpuinc"});
  return compile_device_code(folder.write("kernel.hip", source), target, flags);
}

std::string link_object(std::string_view object) {
  const TempDir folder;
  const fs::path output = folder.path() / "kernel.hsaco";
  run_llvm("ld.lld",
           {"-shared", "-Bsymbolic", "--threads=1", folder.write("kernel.o", object), "-o", output});
  return read_file(output);
}

}  // namespace wavesim::isa
