#pragma once

#include <memory>
#include <optional>

#include "workflows/input/build.h"

namespace wavesim::workflows {

struct FoundSchedule {
  std::shared_ptr<const isa::Program> program;
  scheduler::Options pinned;
  SearchGain gain;
};

/// Policy `search`, for one kernel of a job that is already scheduled some other way. Orders are scored on
/// one compute unit; the best few and every other policy are then timed on the whole GPU, and the fastest
/// wins. Nothing if the problem does not launch the kernel.
std::optional<FoundSchedule> search_schedule(const Config& config, const Recipe& recipe,
                                             const Kernels& kernels, std::size_t kernel,
                                             const Progress& progress);

}  // namespace wavesim::workflows
