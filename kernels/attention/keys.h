#pragma once

#include "kernels/attention/options.h"
#include "kernels/attention/problem.h"
#include "support/json.h"

namespace wavesim::kernels::attention {

void read_problem_keys(JsonReader& reader, AttentionProblem& problem);
void write_problem_keys(const AttentionProblem& problem, Json& keys);

/// Throws InputError for an unknown key, suggesting the nearest, or a value out of range.
RequestedOptions read_options(JsonReader reader);

}  // namespace wavesim::kernels::attention
