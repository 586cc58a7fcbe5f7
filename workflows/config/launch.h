// A config's `launch`: which kernel of which file to run, on what grid, and with what buffers and arguments.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "isa/launch.h"
#include "support/json.h"
#include "workflows/config/launch_buffer.h"

namespace wavesim::workflows {

struct ArgumentValue;
using ArgumentList = std::vector<ArgumentValue>;

/// The value of a kernel argument, or of a member of one. A string names a buffer and stands for its address.
/// A list holds the members of a struct or an array. A number is converted to the type of its parameter.
struct ArgumentValue {
  std::variant<std::int64_t, std::uint64_t, double, bool, std::string, ArgumentList> value;
};

struct KeyedArgument {
  std::string key;  ///< the name of an argument or a member, such as "p.n", or a byte offset, such as "0x10"
  ArgumentValue value;
};
using KeyedArguments = std::vector<KeyedArgument>;

/// Arguments are given either in the kernel's order or by key.
using ArgumentValues = std::variant<ArgumentList, KeyedArguments>;

/// A launch as the user states it. Whatever is absent is taken from the kernel's file, or for a Tensile
/// kernel from the config's problem.
///
///     LaunchConfig{.file = "saxpy.hip", .grid = isa::Dim3{4096, 1, 1}, .buffers = {{"x", 4 << 20}},
///                  .arguments = ArgumentList{{"x"}, {1 << 20}, {2.0}}}
struct LaunchConfig {
  std::filesystem::path file;          ///< A relative path starts at the config's folder.
  std::string kernel;                  ///< a regular expression that picks one of the file's kernels
  std::optional<isa::Dim3> grid;       ///< in workgroups
  std::optional<isa::Dim3> workgroup;  ///< in work-items
  std::optional<int> lds_bytes;
  std::vector<LaunchBuffer> buffers;
  std::optional<ArgumentValues> arguments;
  std::vector<std::string> flags;  ///< compiler options for HIP source, which are vetted when it is compiled
};

/// What messages call one of a config's `count` launches: "launch" if it is alone, and otherwise such as
/// "launch[2]".
std::string launch_place(std::size_t index, std::size_t count);

/// A buffer of a job, and the key at which it is first stated, such as "launch[2].buffers.x".
struct StatedBuffer {
  const LaunchBuffer* buffer;
  std::string place;
};

/// The buffers of all the launches, with each name once. Throws InputError if a launch states a buffer
/// otherwise than an earlier one, or if there are too many. The job has the `implied` buffers besides.
std::vector<StatedBuffer> distinct_buffers(std::span<const LaunchConfig> launches,
                                           std::span<const isa::Buffer> implied = {});

/// Throws InputError for a size out of range, for too many launches, and as `distinct_buffers` does.
void require_valid(std::span<const LaunchConfig> launches);

/// Reads the value of a config's `launch`, which is one launch or a list of them. Errors name the key.
std::vector<LaunchConfig> read_launches(const Json& value);
/// A value that `read_launches` turns into the same launches.
Json to_json(std::span<const LaunchConfig> launches);

/// The launch with its file and its buffers' files named so that they are found from any folder.
LaunchConfig with_absolute_paths(LaunchConfig launch, const std::filesystem::path& folder);

/// The value as a config spells it, for messages.
std::string to_text(const ArgumentValue& value);

}  // namespace wavesim::workflows
