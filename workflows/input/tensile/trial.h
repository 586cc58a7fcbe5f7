#pragma once

// A kernel's name may leave out, or misstate, what was built into it. A trial runs one workgroup on a made-up
// problem, without numbers, and reads that off the addresses that it reaches.

#include <array>
#include <cstdint>
#include <memory>
#include <optional>

#include "workflows/input/tensile/arguments.h"

namespace wavesim::sim {
struct Executable;
}

namespace wavesim::workflows::tensile {

/// What a trial has shown. A kernel that has been edited, or that reads a swizzled matrix, may show less.
struct Trial {
  struct Tile {
    std::int64_t rows = 0, columns = 0;
    int bits = 0;  ///< of an element
    bool atomic = false;
  };
  struct Input {
    int bits = 0;
    bool k_contiguous = false;
    std::int64_t reach = 0;  ///< along K, in elements
  };

  std::optional<Tile> tile;  ///< that it wrote to D
  std::array<std::optional<Input>, 2> inputs;
  std::optional<std::int64_t> depth;
  std::optional<std::int64_t> split;  ///< the workgroup takes one iteration in so many
  bool synchronises = false;          ///< it counted itself among the workgroups that share its tile
  bool lost = false;                  ///< it wrote nothing to D, and something outside every buffer
};

class Trials {
 public:
  /// The problem gives only its types and transposes.
  Trials(const isa::Program& program, const kernels::GemmProblem& problem);

  /// This trial needs no knowledge of the kernel's tile.
  Trial first_tile(Kernel kernel) const;
  /// The first of the workgroups that share a tile, if a launch asks for `split` of them.
  Trial first_part(Kernel kernel, std::int64_t split) const;
  /// Whether a stream-K kernel can leave the sums of split tiles to another kernel.
  bool leaves_sums(const Kernel& kernel) const;
  /// The height of the bands in which classic Tensile's workgroups take their tiles.
  std::optional<std::int64_t> mapping(const Kernel& kernel) const;

 private:
  class Sightings;
  Sightings run(const TensileLaunch& launch, std::int64_t workgroup) const;

  const isa::Program& program_;
  kernels::GemmProblem problem_;
  std::shared_ptr<const sim::Executable> executable_;  ///< null if the kernel cannot be tried
};

}  // namespace wavesim::workflows::tensile
