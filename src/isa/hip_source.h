// Compiles a user's HIP file with the machine's HIP headers and device libraries. Nothing stands in for
// either: a file that needs what is missing is refused.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "isa/target.h"

namespace wavesim::isa {

/// The linked code object, with line tables. Throws InputError, or ToolError if a part of ROCm is missing.
std::string compile_hip(const std::filesystem::path& source, Target target,
                        const std::vector<std::string>& flags = {});

/// The text of the file's LLVM module before any optimisation, with its types as debug information.
std::string hip_debug_module(const std::filesystem::path& source, Target target,
                             const std::vector<std::string>& flags = {});

}  // namespace wavesim::isa
