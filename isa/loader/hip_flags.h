// The compiler options that a user may give for HIP source. A config may be someone else's, so these are only
// options that shape the code: none loads a plugin, picks a program or writes a file.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace wavesim::isa {

/// The options as clang is to get them, with relative paths taken from `folder`. Throws InputError for any
/// that is not allowed.
std::vector<std::string> checked_flags(const std::vector<std::string>& flags,
                                       const std::filesystem::path& folder);

}  // namespace wavesim::isa
