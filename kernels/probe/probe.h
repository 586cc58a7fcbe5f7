#pragma once

#include "kernels/generate.h"
#include "kernels/reference.h"

namespace wavesim::kernels {

Choice choose_probe(const ProbeProblem& problem, const models::Device& device);

/// A probe's only output is each wave's count of trip_count.
Reference probe_reference(const ProbeProblem& problem);

}  // namespace wavesim::kernels
