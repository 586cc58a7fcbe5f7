// Finds HIP's headers and ROCm's device libraries, and hands them to clang.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "isa/tables/target.h"

namespace wavesim::isa {

/// Folders; docs/inputs.md gives the order in which places are tried.
struct Rocm {
  std::optional<std::filesystem::path> headers;    ///< holds hip/hip_runtime.h
  std::optional<std::filesystem::path> libraries;  ///< holds ocml.bc
};

Rocm find_rocm();

/// Clang's options for using each. They refer to links that these functions make in `scratch`.
std::vector<std::string> header_flags(const std::filesystem::path& headers,
                                      const std::filesystem::path& scratch);
std::vector<std::string> library_flags(const std::filesystem::path& libraries, Target target,
                                       const std::vector<std::string>& user_flags,
                                       const std::filesystem::path& scratch);

}  // namespace wavesim::isa
