#pragma once

#include <functional>
#include <string_view>

namespace wavesim::workflows {

/// Hears how a long job is going, in lines for a person. May be called from any thread, one call at a time.
using Progress = std::function<void(std::string_view)>;

}  // namespace wavesim::workflows
