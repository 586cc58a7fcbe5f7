#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kernels/gemm/shape.h"
#include "kernels/tensile_name.h"
#include "scheduler/options.h"

namespace wavesim::kernels::gemm {

struct NamedKernel {
  Design design;
  std::optional<scheduler::Options> schedule;  ///< none for a hand-written loop
  std::vector<std::string> approximations;
};

/// The kernel that comes closest to what Tensile generates for a name. Throws InputError if the name is for
/// other types or transposes than `kind`, says too little, or does not fit the device.
NamedKernel named_kernel(const TensileName& name, const Kind& kind, const Sizes& sizes,
                         const models::Device& device);

}  // namespace wavesim::kernels::gemm
