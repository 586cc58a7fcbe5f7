#pragma once

#include "kernels/keys.h"
#include "models/conditions.h"
#include "support/json.h"

namespace wavesim::workflows {

// A config's `problem` and `kernel` are read and written by the problem's family.
using kernels::read_problem;
using kernels::to_json;

/// These read and write a config's `conditions`.
models::Conditions read_conditions(JsonReader reader);
Json to_json(const models::Conditions& conditions);

}  // namespace wavesim::workflows
