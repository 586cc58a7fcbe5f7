#pragma once

#include "kernels/gemm/options.h"
#include "kernels/gemm/problem.h"
#include "support/json.h"

namespace wavesim::kernels::gemm {

void read_problem_keys(JsonReader& reader, GemmProblem& problem);
void write_problem_keys(const GemmProblem& problem, Json& keys);

/// Throws InputError for an unknown key, suggesting the nearest, or a value out of range.
RequestedOptions read_options(JsonReader reader);
/// Whether `read_options` would accept the tile and the counts in these options.
bool is_in_range(const RequestedOptions& options);

}  // namespace wavesim::kernels::gemm
