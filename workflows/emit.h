#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "workflows/input/build.h"

namespace wavesim::workflows {

struct EmitRequest {
  std::filesystem::path config;
  Overrides overrides;
  std::filesystem::path folder;
  bool compile = false;
  std::string name = "wavesim";  ///< the namespace of the host functions, and the start of the symbols
  Progress progress;
};

struct EmittedKernel {
  std::string symbol;
  std::size_t instructions = 0;
  isa::Descriptor descriptor;
};

struct Emitted {
  std::string problem;
  isa::Target target{};
  std::vector<EmittedKernel> kernels;
  std::uint64_t workspace_bytes = 0;  ///< what the config's problem needs
  std::vector<std::filesystem::path> files;
  bool compiled = false;
  std::vector<std::string> warnings;
};

/// Writes kernel.hip, the pinned config and the measuring kit, and kernel.hsaco if asked. Throws InputError,
/// ToolError, or kernels::hip::Mismatch if the compiler changed the kernel; then it has written nothing.
Emitted emit(const EmitRequest& request);

/// The build, with its programs replaced by those disassembled from its compiled code object.
/// Throws ToolError or kernels::hip::Mismatch.
Build compiled(const Build& built);

}  // namespace wavesim::workflows
