#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "workflows/input/build.h"

namespace wavesim::workflows {

enum class InputKind : std::uint8_t {
  config,
  code,  ///< assembly, a code object, an offload bundle or HIP source
  thread_trace,
  timings,
};

/// By extension where that is a usual one, else by content. Throws InputError if the path does not exist.
InputKind kind_of(const std::filesystem::path& path);

struct InputRequest {
  std::filesystem::path path;
  Overrides overrides;
  // For code:
  std::string kernel;  ///< a regular expression that picks one of the file's kernels
  std::optional<isa::Dim3> workgroup;
  std::optional<int> lds_bytes;
  Progress progress;
};

/// A config or code, ready to run.
struct Input {
  models::Device device;
  models::Conditions conditions;
  isa::Job job;
  /// Without a launch, the job is one workgroup whose arguments are unknown. Its `lds_bytes` is 0 if unknown.
  bool launched = true;
  std::vector<isa::Dim3> other_workgroups;  ///< that are also plausible, if the workgroup is a guess
  std::optional<Config> config;
  std::optional<Build> built;  ///< for a generated kernel
  std::vector<std::string> assumptions;
  std::vector<std::string> warnings;
};

/// For InputKind::config and InputKind::code. Throws InputError, or ToolError if LLVM is needed and missing.
Input load_input(const InputRequest& request);
Input load_input(const Config& config, const Progress& progress = {});

/// The problem, or else the kernel's name or file.
std::string title_of(const Input& input);

/// The device for code of this target: the one that the user named, else the target's usual one.
models::Device device_for(isa::Target target, const Overrides& overrides);
/// The target of the device that the user named, if any.
std::optional<isa::Target> named_target(const Overrides& overrides);

}  // namespace wavesim::workflows
