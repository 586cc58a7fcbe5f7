#pragma once

#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "kernels/hip/source.h"

namespace wavesim::kernels::hip {

/// The compiler's kernel is not the one that was simulated.
struct Mismatch : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Compiled {
  std::string code_object;
  /// Disassembled from the code object, one for each of the plan's kernels, with the generator's origins.
  std::vector<std::shared_ptr<const isa::Program>> programs;
};

/// Builds the plan's `source` with clang and verifies every kernel. Throws Mismatch, or ToolError.
Compiled compile(const Plan& plan, Programs programs, const SourceOptions& options = {});

/// Where the simulated program starts in the compiled one. Throws Mismatch unless the compiler added nothing
/// but moves before it and padding around it, kept every size and branch, and spilled nothing.
std::size_t find_body(const isa::Program& simulated, const isa::Program& compiled);

}  // namespace wavesim::kernels::hip
