#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "traces/thread_trace.h"
#include "workflows/input/build.h"

namespace wavesim::workflows {

enum class InputKind : std::uint8_t {
  config,
  code,  ///< assembly, a code object, an offload bundle or HIP source
  thread_trace,
  timings,
};

/// Goes by the extension where that is a usual one, else by the content. Throws InputError if the path does
/// not exist.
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

/// Someone's own kernels, each with a grid, buffers and arguments.
struct OwnLaunch {
  std::optional<kernels::Problem> problem;  ///< what the kernel computes, if the config says so
  std::filesystem::path config_file;        ///< empty if the config came from no file
  bool has_implied_buffers = false;  ///< Some buffers follow from the problem, as a Tensile kernel's do.
};

/// A kernel that Wavesim generated for a config's problem.
struct GeneratedKernel {
  Config config;
  Build built;

  const kernels::Problem& problem() const;
};

/// Code without a launch. The job is one workgroup with unknown arguments, and its `lds_bytes` is 0 if
/// unknown.
struct UnlaunchedCode {
  std::vector<isa::Dim3> other_workgroups;  ///< shapes that are also plausible, if the job's is a guess
};

/// A measured run. The job holds only the traced program.
struct TracedRun {
  std::shared_ptr<const traces::ThreadTrace> trace;
  std::filesystem::path folder;
  std::optional<isa::Dim3> workgroup;  ///< if the user gave it
};

/// A job that is ready to run, and where it came from.
struct Input {
  models::Device device;
  models::Conditions conditions;
  isa::Job job;
  std::variant<OwnLaunch, GeneratedKernel, UnlaunchedCode, TracedRun> source;
  std::vector<std::string> assumptions;
  std::vector<std::string> warnings;

  // Each of these is null unless the source is of its kind.
  const OwnLaunch* own_launch() const { return std::get_if<OwnLaunch>(&source); }
  const GeneratedKernel* generated() const { return std::get_if<GeneratedKernel>(&source); }
  const UnlaunchedCode* unlaunched() const { return std::get_if<UnlaunchedCode>(&source); }
  const TracedRun* traced() const { return std::get_if<TracedRun>(&source); }

  /// Whether the job has a grid and arguments, so that it can run on the whole GPU.
  bool launched() const { return own_launch() != nullptr || generated() != nullptr; }
  /// What the job computes, or null if nothing says so.
  const kernels::Problem* problem() const;
};

/// For InputKind::config and InputKind::code. Throws InputError, or ToolError if LLVM is needed and missing.
Input load_input(const InputRequest& request);
Input load_input(const Config& config, const Progress& progress = {});
/// Loads an InputKind::thread_trace. Throws InputError.
Input load_trace(const InputRequest& request);

/// The kernel's name, or else its file.
std::string title_of(const isa::Program& program);
/// The problem, or else the first kernel's title and how many launches follow.
std::string title_of(const Input& input);

/// What the search for a generated kernel's schedule won, or null if there was no search.
const SearchGain* search_gain(const Input& input);

/// The device for code of this target: the one that the user named, else the target's usual one.
models::Device device_for(isa::Target target, const Overrides& overrides);
/// The target of the device that the user named, if any.
std::optional<isa::Target> named_target(const Overrides& overrides);

}  // namespace wavesim::workflows
