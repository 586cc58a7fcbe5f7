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

/// A buffer as the user asks for it. It gets its address when the launch is loaded.
struct LaunchBuffer {
  std::string name;
  std::uint64_t bytes = 0;
  isa::DataType type = isa::DataType::f32;
  isa::Buffer::Role role = isa::Buffer::Role::input;
  bool uncached = false;
};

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

/// Throws InputError for a size out of range, or for two buffers of one name. The job has the `implied`
/// buffers besides those that the launch states.
void require_valid(const LaunchConfig& launch, std::span<const isa::Buffer> implied = {});

/// Reads the value of a config's `launch`. Errors name the key.
LaunchConfig read_launch(const Json& value);
/// A value that `read_launch` turns into the same launch.
Json to_json(const LaunchConfig& launch);

/// The value as a config spells it, for messages.
std::string to_text(const ArgumentValue& value);

}  // namespace wavesim::workflows
