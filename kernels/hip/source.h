#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "kernels/plan.h"

namespace wavesim::kernels::hip {

/// The scheduled program of each of a plan's kernels.
using Programs = std::span<const std::shared_ptr<const isa::Program>>;

struct SourceOptions {
  /// The namespace of the host functions, and the start of each kernel's symbol.
  std::string name = "wavesim";
  /// Lines for the comment at the top of the file.
  std::vector<std::string> remarks;
  /// Shown beside the host function's arguments.
  Values example;
  /// Lines above those arguments, which say what is computed and how the data lies in memory.
  std::vector<std::string> contract;
};

/// The text of kernel.hip: the programs as inline assembly, and a host function that launches them.
/// Throws InputError if the name is no C++ identifier.
std::string source(const Plan& plan, Programs programs, const SourceOptions& options = {});

/// The symbol of the plan's `index`th kernel.
std::string symbol(const Plan& plan, std::size_t index, const SourceOptions& options);

/// Each body starts at a multiple of this, so that it lies in fetch blocks and cache lines as simulated.
inline constexpr int kBodyAlignment = 64;

/// The host function carves these buffers out of its one workspace, each at a multiple of the alignment.
constexpr bool is_workspace(isa::Buffer::Role role) {
  return role == isa::Buffer::Role::workspace || role == isa::Buffer::Role::zeroed;
}
inline constexpr int kWorkspaceAlignment = 256;

}  // namespace wavesim::kernels::hip
