#pragma once

namespace wavesim::workflows {

/// The `version` of configs and of JSON results.
inline constexpr int kFormatVersion = 1;

}  // namespace wavesim::workflows
