#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "isa/tables/target.h"
#include "kernels/gemm/problem.h"
#include "support/json.h"

namespace wavesim::kernels {

/// A kernel or solution name of Tensile (rocBLAS) or TensileLite (hipBLASLt), taken apart.
struct TensileName {
  std::string text;
  /// The name gives types and transposes. Sizes are zero, and `bias` is off: a kernel that can add one need
  /// not.
  GemmProblem problem;
  std::vector<std::string> features;      ///< the words between the types and the tile, such as "Bias"
  std::vector<isa::DataType> bias_types;  ///< empty for the usual ones: those of the inputs, the sums and D
  /// "MT256x128x64" is MT: {256, 128, 64}, "WGMn8" is WGM: {-8} and "CMS" is CMS: {}.
  std::map<std::string, std::vector<double>, std::less<>> parameters;
  std::optional<isa::Target> target;
  bool truncated = false;  ///< a profiler cut it short

  /// The first value of the first of these keys that the name has; 1 for a key without a value.
  std::optional<int> find(std::initializer_list<std::string_view> keys) const;
};

/// Whether the text names a Tensile GEMM, as opposed to a helper kernel or anything else.
bool is_tensile_gemm(std::string_view name);

/// Throws InputError if the name is not a Tensile GEMM's, or has types that no generator serves.
TensileName parse_tensile_name(std::string_view name);

/// Says why no generated kernel has the operands of the named one. It is empty if one does, or if the text
/// does not name a Tensile GEMM. The code of such a kernel can still be launched.
std::string unsupported_operands(std::string_view name);

/// Writes the name as a config's `kernel`.
void write_keys(const TensileName& name, Json& keys);

}  // namespace wavesim::kernels
