#pragma once

#include <array>
#include <optional>
#include <string>

#include "kernels/common/tile_mover.h"
#include "support/json.h"

namespace wavesim::kernels::gemm {

inline constexpr int kLargestSide = 1024;  ///< of a tile

/// How A or B reaches the MFMAs. Widths count elements.
struct OperandOptions {
  std::optional<Path> path;
  std::optional<int> load_width, read_width, interleave;
  std::optional<FragmentReader::Source> lds_order;
  /// With neither padding nor a swizzle stated, the layout is searched for.
  std::optional<int> pad_bytes, pad_interval;
  std::optional<std::vector<Digit>> swizzle;
  bool choose_swizzle = false;  ///< even with padding stated
  CacheHint cache;
};

/// A config's `kernel` object; docs/gemm.md explains each key. What is absent is left to `complete`.
struct Options {
  std::optional<std::array<int, 3>> tile, mfma;
  std::optional<std::array<int, 2>> waves;
  std::optional<int> prefetch_global, prefetch_local, lds_buffers, fragment_sets, k_run;
  std::optional<int> local_split_k, split_k, stream_k_grid;
  std::optional<int> mapping, xcd_remap, xcd_group, stagger, stagger_step;
  std::optional<int> store_width, store_remap, idle_vectors, idle_setup, min_lds_bytes;
  std::optional<bool> stream_k, swap_operands, pack_ahead;
  std::array<OperandOptions, 2> operands;  ///< A and B
  CacheHint cache_c, cache_d;
  int waves_per_simd = 1;  ///< not a key: what `waves` aims at if it is absent
};

/// Throws InputError for an unknown key, suggesting the nearest, or a value out of range.
Options read_options(JsonReader reader);
/// Compact JSON text, without the options that are absent.
std::string to_json(const Options& options);

/// Of a workgroup, for options with `waves`.
inline int wave_count(const Options& options) {
  return (*options.waves)[0] * (*options.waves)[1] * options.local_split_k.value_or(1);
}

inline bool loads_to_lds(const Options& options) {
  return options.operands[0].path == Path::direct_to_lds || options.operands[1].path == Path::direct_to_lds;
}

/// The options for the transposed product: M and N, and A and B, change places.
Options transposed(Options options);

}  // namespace wavesim::kernels::gemm
