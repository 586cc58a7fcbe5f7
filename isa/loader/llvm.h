// LLVM's tools. They run as child processes with a time limit, since bad input can crash or hang them.
#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "isa/tables/target.h"

namespace wavesim::isa {

/// Nothing if the environment variable is unset or empty.
std::optional<std::filesystem::path> folder_in_variable(const char* variable);

/// Finds a tool such as "clang++" or "llvm-mc". docs/inputs.md gives the order in which places are tried.
std::optional<std::filesystem::path> find_llvm_tool(const std::string& tool);

/// Runs a tool and returns its output. Throws ToolError if it is missing or too old, TooLong if it passes a
/// limit, and InputError, or its kind WrongTarget, with the tool's first diagnostics if it fails.
std::string run_llvm(const std::string& tool, const std::vector<std::string>& arguments,
                     std::chrono::seconds limit = std::chrono::seconds(10),
                     std::optional<std::uint64_t> memory_bytes = {});

/// What clang writes for the device side of a HIP file: a linked code object at -O3, unless `flags` say
/// otherwise.
std::string compile_device_code(const std::filesystem::path& source, Target target,
                                const std::vector<std::string>& flags);

/// The same for HIP text that needs neither headers nor device libraries.
std::string compile_freestanding(std::string_view source, Target target, std::vector<std::string> flags = {});

/// Turns a relocatable object into a code object.
std::string link_object(std::string_view object);

}  // namespace wavesim::isa
