#pragma once

#include <optional>

#include "workflows/advice.h"
#include "workflows/simulate.h"

namespace wavesim::cli {

/// Prints the answer of `simulate`, on one screen.
void print_report(const workflows::Simulation& simulation, const std::optional<workflows::Advice>& advice);

/// Prints the main loop, an instruction to a line.
void print_instructions(const workflows::Simulation& simulation);

}  // namespace wavesim::cli
