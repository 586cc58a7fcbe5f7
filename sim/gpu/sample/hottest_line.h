#pragma once

#include "sim/gpu/prepared_job.h"

namespace wavesim::sim {

/// The share of a launch's atomic requests that go to the line that is busiest at the time. A sample cannot
/// show it, since that depends on which lines the absent workgroups go to. It may be too low if those
/// requests take under `least_ns`.
double hottest_line_share(const PreparedLaunch& launch, const models::Device& device, double least_ns);

}  // namespace wavesim::sim
