#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "isa/program.h"
#include "kernels/problem.h"
#include "kernels/tensile_name.h"
#include "support/integers.h"

namespace wavesim::workflows::tensile {

/// The argument that has this name in lower case, or null.
const isa::Argument* find_argument(const isa::Program& program, std::string_view name);

/// Whether the metadata names the arguments, so that a problem can fill them.
bool names_arguments(const isa::Program& program);

/// What the host library knows of a kernel from its solution.
struct Kernel {
  const isa::Program* program = nullptr;
  kernels::TensileName name;  ///< empty if the kernel has another kind of name
  std::int64_t tile_m = 0, tile_n = 0, depth = 0;
  std::array<isa::DataType, 2> stored{};  ///< the types of A and B in memory
  isa::DataType out_type{};
  // Classic Tensile builds these into the code, where TensileLite passes them.
  std::optional<std::int64_t> built_in_split, built_in_mapping;
  bool always_splits = false;  ///< it has no code for a workgroup that has a whole tile

  bool takes(std::string_view argument) const { return find_argument(*program, argument) != nullptr; }
  bool is_stream_k() const { return takes("skitersperwg"); }
  /// Its workgroups take whole tiles in turn.
  bool is_persistent() const { return !is_stream_k() && takes("magicshiftproblemnumgrouptiles0"); }
  /// The workgroups that share a tile can add up their parts themselves.
  bool sums_splits() const { return takes("synchronizer") && !is_stream_k(); }
  bool has_feature(std::string_view prefix) const;
};

/// A problem in a kernel's tiles.
struct Tiling {
  Tiling(const Kernel& kernel, const kernels::GemmProblem& problem)
      : along_m(ceil_div(problem.m, kernel.tile_m)),
        along_n(ceil_div(problem.n, kernel.tile_n)),
        tiles(along_m * along_n * problem.batch),
        iterations(std::max<std::int64_t>(1, ceil_div(problem.k, kernel.depth))) {}

  std::int64_t along_m, along_n, tiles;
  std::int64_t iterations;  ///< of one tile
};

/// Finds out what a kernel is by trial runs, and takes from its name what those do not show. Throws
/// InputError if it cannot compute the problem.
Kernel identify(const isa::Program& program, const kernels::GemmProblem& problem);

}  // namespace wavesim::workflows::tensile
