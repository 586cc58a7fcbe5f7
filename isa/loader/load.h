// Reads kernels from assembly, code objects, offload bundles and HIP source.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "isa/loader/parameters.h"
#include "isa/program.h"

namespace wavesim::isa {

struct LoadOptions {
  /// A file for another target is refused. Without it the file decides, and gfx942 where it leaves a choice.
  std::optional<Target> target;
  /// A kernel's name, or a regular expression that is found in just one. Empty if the file has only one.
  std::string kernel;
  std::vector<std::string> flags;  ///< compiler options for HIP source
};

/// Throws InputError, or ToolError if LLVM is needed and missing. Plain assembly needs no LLVM.
Program load_kernel(const std::filesystem::path& path, const LoadOptions& options = {});

struct DeclaredKernel {
  Program program;
  std::vector<Parameter> parameters;  ///< empty unless HIP source or a mangled name declares them
};

/// As load_kernel, with what a launch needs to know.
DeclaredKernel load_declared_kernel(const std::filesystem::path& path, const LoadOptions& options = {});

/// Goes by the file's extension.
bool is_hip_source(const std::filesystem::path& path);

/// As load_kernel, from the bytes of an assembly file. `path` only says where its includes are, and names it.
Program load_assembly(std::string bytes, const std::filesystem::path& path, const LoadOptions& options = {});

/// The names that match `options.kernel`, in order of address.
std::vector<std::string> list_kernels(const std::filesystem::path& path, const LoadOptions& options = {});

/// A C++ kernel's name as its author wrote it; any other symbol as it is.
std::string demangled(std::string symbol);

/// As load_kernel, from the bytes of a code object.
Program load_code_object(std::string bytes, const LoadOptions& options = {});

}  // namespace wavesim::isa
