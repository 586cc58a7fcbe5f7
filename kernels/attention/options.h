#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "kernels/gemm/options.h"
#include "support/json.h"

namespace wavesim::kernels::attention {

/// The backends in the usual order of preference. The last is the fallback.
enum class Backend : std::uint8_t { flash, math };
inline const std::vector<std::string> kBackendNames = {"flash", "math"};

inline const std::string& backend_name(Backend backend) { return kBackendNames[static_cast<int>(backend)]; }

/// What a config's `kernel` asks for; docs/attention.md explains each key. Each backend takes its own options
/// and ignores the other's.
struct RequestedOptions {
  std::vector<Backend> backends;  ///< empty if the order is left open

  // These are for flash, which resolves them to a FlashTiling.
  std::optional<std::array<int, 2>> tile;  ///< queries and keys
  std::optional<int> waves, lds_buffers;

  // These are for math.
  std::optional<gemm::RequestedOptions> scores_gemm, output_gemm;
};

/// Writes the options that are stated.
void write_keys(const RequestedOptions& options, Json& keys);

}  // namespace wavesim::kernels::attention
