#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "isa/launch.h"
#include "kernels/problem.h"
#include "models/device.h"

namespace wavesim::workflows {

/// How Tensile's host library would launch one of its own kernels.
struct TensileLaunch {
  isa::Dim3 grid = {1, 1, 1};
  std::vector<isa::Buffer> buffers;
  /// Bit patterns, by the lower-case name that the kernel's metadata gives an argument.
  std::map<std::string, std::uint64_t> arguments;
  std::vector<std::string> assumptions;
};

/// Whether its metadata or its name is that of a Tensile GEMM.
bool is_tensile_kernel(const isa::Program& program);

/// What the code shows of the kernel counts, and its name gives the rest. With a `grid`, the work is shared
/// among that many workgroups. Throws InputError for a problem or a grid that the kernel would get wrong.
TensileLaunch tensile_launch(const isa::Program& program, const kernels::GemmProblem& problem,
                             const models::Device& device, std::optional<isa::Dim3> grid = {});

/// Throws InputError if a kernarg `segment` has other sizes than `launch`, or shares the work out
/// differently.
void require_same_work(const TensileLaunch& launch, const isa::Program& program,
                       std::span<const std::uint8_t> segment);

}  // namespace wavesim::workflows
