// Compiles a user's HIP file with the machine's HIP headers and device libraries. A file that needs more than
// they and the shims have is refused, since any stand-in would be other code.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "isa/tables/target.h"

namespace wavesim::isa {

/// The linked code object, with line tables. Throws InputError, or ToolError if a part of ROCm is missing.
std::string compile_hip(const std::filesystem::path& source, Target target,
                        const std::vector<std::string>& flags = {});

/// The text of the file's LLVM module before any optimisation, with its types as debug information.
std::string hip_debug_module(const std::filesystem::path& source, Target target,
                             const std::vector<std::string>& flags = {});

}  // namespace wavesim::isa
