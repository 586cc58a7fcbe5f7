#pragma once

#include <optional>

#include "workflows/advice.h"
#include "workflows/simulate.h"

namespace wavesim::cli {

/// The answer of `simulate`, on one screen.
void print_report(const workflows::Simulation& simulation, const std::optional<workflows::Advice>& advice);

/// The main loop, an instruction to a line.
void print_instructions(const workflows::Simulation& simulation);

/// All of the above, and more, for scripts.
Json report_json(const workflows::Simulation& simulation, const std::optional<workflows::Advice>& advice);

}  // namespace wavesim::cli
