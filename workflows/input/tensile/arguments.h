#pragma once

// Fills a kernel's arguments by the conventions of ContractionSolution.cpp in Tensile and TensileLite.

#include <array>
#include <cstdint>
#include <string_view>

#include "workflows/input/tensile/kernel.h"
#include "workflows/input/tensile/launch.h"

namespace wavesim::workflows::tensile {

/// The names of the argument whose low bits are the split-K factor, in one release or another.
inline constexpr std::array<std::string_view, 4> kSplitArguments = {"kernel info0", "kernel info",
                                                                    "internalargs", "gsu"};

/// Where the parts of a split tile go, if another kernel is to add them up.
struct Partials {
  isa::DataType type{};
  bool atomic = false;  ///< all parts are added to one copy of D
};

/// What the host library decides for one launch.
struct Choices {
  std::int64_t workgroups = 0;  ///< of a stream-K or persistent kernel
  std::int64_t split = 1;       ///< how many workgroups share each tile evenly along K
  std::optional<Partials> partials;
  bool adds_to_d = false;    ///< with atomics, once another kernel has put beta C there
  std::int64_t mapping = 1;  ///< the height of a band of tiles
  std::int64_t xcds = 1, xcd_group = 0;
};

TensileLaunch fill(const Kernel& kernel, const kernels::GemmProblem& problem, const Choices& choices);

/// The launch with nothing overridden. An argument without a value is zero.
isa::Launch dispatch_of(const TensileLaunch& launch, const isa::Program& program);

}  // namespace wavesim::workflows::tensile
