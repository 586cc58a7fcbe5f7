#pragma once

#include "kernels/generate.h"
#include "kernels/reference.h"

namespace wavesim::kernels {

Choice choose_memset(const MemsetProblem& problem, const models::Device& device);

Reference memset_reference(const MemsetProblem& problem);

}  // namespace wavesim::kernels
