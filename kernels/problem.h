#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "kernels/attention/problem.h"
#include "kernels/gemm/problem.h"
#include "kernels/memset/problem.h"
#include "kernels/microbenchmark/problem.h"

namespace wavesim::kernels {

/// This is the one list of the operations that Wavesim generates kernels for; kernels/family.h says what each
/// provides. The first is the one that a config without an `op` means.
using Problem = std::variant<GemmProblem, AttentionProblem, MemsetProblem, MicrobenchmarkProblem>;

/// A problem, as far as the calibrated range of a device tells problems apart.
struct Extent {
  std::string kind;  ///< such as "bf16 GEMM"; device files store it
  std::vector<std::pair<std::string, std::int64_t>> dimensions;
};

/// Describes the problem in one line, such as "bf16 TN 8192x8192x8192".
std::string describe(const Problem& problem);
/// Counts the useful floating-point or integer operations.
double operations(const Problem& problem);
/// Counts the bytes that are moved, for a problem whose speed is stated in GB/s.
std::optional<std::int64_t> bytes_moved(const Problem& problem);
/// Counts the bytes of the output buffer that hold results, for a problem that may leave gaps in it.
std::optional<std::int64_t> result_bytes(const Problem& problem);
Extent extent(const Problem& problem);
/// Whether the problem exists to measure one part of the chip, so that a calibration cannot do without it.
bool isolates_parameter(const Problem& problem);
/// Tells the caller of an emitted kernel what it computes and how its buffers are laid out, a sentence or
/// two to a line.
std::vector<std::string> contract(const Problem& problem);

}  // namespace wavesim::kernels
