#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "workflows/viewed_run.h"

namespace wavesim::viewer {

/// A page shows this many instructions of one run. With more it would be slow to open.
inline constexpr std::int64_t kMaxPageIssues = 3'000'000;

/// A self-contained HTML page that shows one run, or two side by side. A timeline of more than `max_issues`
/// instructions is cut, and says so; the figures still cover the whole run.
std::string run_page(std::span<const workflows::ViewedRun> runs, std::int64_t max_issues = kMaxPageIssues);

}  // namespace wavesim::viewer
