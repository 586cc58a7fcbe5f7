#pragma once

#include "isa/tables/data_type.h"
#include "kernels/problem.h"
#include "models/conditions.h"
#include "support/json.h"

namespace wavesim::workflows {

/// A config's `problem`. A GEMM's types and transposes default to those of `named`.
kernels::Problem read_problem(JsonReader reader, const kernels::GemmProblem& named = {});
Json to_json(const kernels::Problem& problem);

/// A config's `conditions`.
models::Conditions read_conditions(JsonReader reader);
Json to_json(const models::Conditions& conditions);

isa::DataType read_data_type(const JsonReader& reader);

}  // namespace wavesim::workflows
