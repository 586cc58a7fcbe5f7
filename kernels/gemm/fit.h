#pragma once

#include <string>
#include <vector>

#include "kernels/gemm/shape.h"

namespace wavesim::kernels::gemm {

/// Returns the design that has the options asked for, good choices for the rest, and fits the device. If
/// there is none, the InputError breaks down the LDS and registers needed and names the nearest options that
/// do fit. Given `concessions`, options that only cost registers may be overruled, which is noted there.
Design fit(const Kind& kind, const Sizes& sizes, const RequestedOptions& asked, const models::Device& device,
           int waves_per_simd = 1, std::vector<std::string>* concessions = nullptr);

}  // namespace wavesim::kernels::gemm
