#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "isa/loader/parameters.h"
#include "workflows/input/input.h"

namespace wavesim::workflows {

/// Someone's own kernel, and what the user says about it.
struct CodeRequest {
  std::filesystem::path path;
  std::optional<isa::Target> target;
  std::string kernel;
  std::optional<isa::Dim3> workgroup;
  std::optional<int> lds_bytes;
  std::vector<std::string> flags;  ///< compiler options for HIP source
  bool for_launch = false;         ///< asks for what only a launch needs to know
};

struct Code {
  isa::Launch launch;                       ///< one workgroup, without arguments
  std::vector<isa::Dim3> other_workgroups;  ///< that are also plausible, if its shape is a guess
  std::vector<std::string> assumptions;     ///< where its shape and LDS came from
  std::vector<std::string> warnings;
  // For a launch:
  std::vector<isa::Parameter> parameters;  ///< as isa::DeclaredKernel has them
  bool from_triton = false;
};

Code load_code(const CodeRequest& request);

// These are the two steps of `load_code`, for launches that share a kernel.
/// Compiles or reads the kernel. It ignores the request's workgroup and LDS.
Code load_unshaped_code(const CodeRequest& request);
/// Settles the workgroup and the LDS.
Code with_shape(Code code, const CodeRequest& request);

/// Spells a shape as --workgroup-size takes it, such as "256" or "16x16".
std::string shape_text(const isa::Dim3& shape);

/// The kernels of a file of code, or of a config's job.
std::vector<std::string> kernel_names(const InputRequest& request);

}  // namespace wavesim::workflows
