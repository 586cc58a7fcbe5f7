#pragma once

#include <optional>

#include "workflows/check.h"

namespace wavesim::workflows::tensile {

/// Runs the Tensile kernel that a config launches with numbers, on its problem or on a smaller one that is
/// shared out alike. Wrong numbers, or the reason why there are none, go into the verdict. Does nothing for
/// any other input.
std::optional<Numerics> check_numbers(const Input& input, sim::Verdict& verdict);

}  // namespace wavesim::workflows::tensile
