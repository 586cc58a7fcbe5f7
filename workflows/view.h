#pragma once

#include <span>
#include <vector>

#include "workflows/simulate.h"
#include "workflows/viewed_run.h"

namespace wavesim::workflows {

/// The runs for a page of one or two inputs. A thread trace is shown as measured; if it is the only input,
/// its simulation stands beside it. Anything else is simulated and checked.
std::vector<ViewedRun> view(std::span<const InputRequest> inputs, SimulateOptions options = {});

/// The same for a finished simulation of the file or folder `input`, run with SimulateOptions::spans.
std::vector<ViewedRun> view(const Simulation& simulation, const std::filesystem::path& input);

}  // namespace wavesim::workflows
