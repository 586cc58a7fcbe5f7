#pragma once

#include <filesystem>

#include "cli/arguments.h"

namespace wavesim::cli {

/// Throws InputError if the path is one of the command's inputs.
void protect_inputs(const Arguments& arguments, const std::filesystem::path& output);

/// Refuses, before any work is done, outputs that would replace an input or each other, or have no folder.
void check_outputs(const Arguments& arguments);

}  // namespace wavesim::cli
