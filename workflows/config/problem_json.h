#pragma once

#include "isa/tables/data_type.h"
#include "support/json.h"
#include "kernels/problem.h"

namespace wavesim::workflows {

/// A config's `problem`. A GEMM's types and transposes default to those of `named`.
traces::Problem read_problem(JsonReader reader, const traces::GemmProblem& named = {});
Json to_json(const traces::Problem& problem);

/// A config's `conditions`.
traces::Conditions read_conditions(JsonReader reader);
Json to_json(const traces::Conditions& conditions);

isa::DataType read_data_type(const JsonReader& reader);

}  // namespace wavesim::workflows
