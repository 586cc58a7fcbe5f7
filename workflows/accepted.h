// Findings that the user knows of, by a comment in the kernel's source or by a baseline file.
#pragma once

#include <filesystem>
#include <string>

#include "workflows/check.h"

namespace wavesim::workflows {

/// Moves to `check.accepted` what has "wavesim: accept CAUSE" or "... KIND" in a comment on the line of one
/// of its instructions. Throws InputError for a name that is neither.
void accept_by_comments(Check& check);

/// Does the same with what a baseline file lists. Throws InputError if the file is none.
void accept_by_baseline(Check& check, const std::filesystem::path& file);

/// The baseline that accepts all findings and notes of a check. It keeps what `file`, which need not exist,
/// lists for other kernels.
std::string baseline_for(const Check& check, const std::filesystem::path& file);

}  // namespace wavesim::workflows
