// The options of a GEMM kernel, as they are requested and as they are resolved. docs/gemm.md explains each.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "kernels/common/tile_mover.h"
#include "support/json.h"

namespace wavesim::kernels::gemm {

inline constexpr int kLargestSide = 1024;  ///< the most rows, columns or depth that a tile can have

/// What is asked about the way that A or B reaches the MFMAs. Widths count elements.
struct RequestedOperand {
  std::optional<Path> path;
  std::optional<int> load_width, read_width, interleave;
  std::optional<FragmentReader::Source> lds_order;
  /// If neither padding nor a swizzle is stated, the layout is searched for.
  std::optional<int> pad_bytes, pad_interval;
  std::optional<std::vector<Digit>> swizzle;
  bool choose_swizzle = false;  ///< searches for a swizzle even if padding is stated
  CacheHint cache;

  bool operator==(const RequestedOperand&) const = default;
};

/// What a config's `kernel` asks for. `fit` decides the options that are absent.
struct RequestedOptions {
  std::optional<std::array<int, 3>> tile, mfma;
  std::optional<std::array<int, 2>> waves;
  std::optional<int> prefetch_global, prefetch_local, lds_buffers, fragment_sets, k_run;
  std::optional<int> local_split_k, split_k, stream_k_grid;
  std::optional<int> mapping, xcd_remap, xcd_group, stagger, stagger_step;
  std::optional<int> store_width, store_remap, idle_vectors, idle_setup, min_lds_bytes;
  std::optional<bool> stream_k, swap_operands, pack_ahead;
  std::array<RequestedOperand, 2> operands;  ///< A and B
  CacheHint cache_c, cache_d;

  /// A grid for stream-K implies stream-K, unless that is switched off.
  bool streams() const { return stream_k.value_or(stream_k_grid.has_value()); }
  bool operator==(const RequestedOptions&) const = default;
};

/// How a workgroup's tile is divided among its waves and their MFMAs. This is decided first.
struct Shape {
  std::array<int, 3> tile{}, mfma{};
  std::array<int, 2> waves{};
  int local_split_k = 1;  ///< how many such grids of waves share the tile's K

  int wave_count() const { return waves[0] * waves[1] * local_split_k; }
};

struct ResolvedOperand {
  Path path = Path::staged;
  int load_width = 1, read_width = 1, interleave = 1;
  FragmentReader::Source lds_order = FragmentReader::Source::k_contiguous;
  LdsLayout layout;
  CacheHint cache;
};

/// The options of a kernel, with every one decided.
struct ResolvedOptions : Shape {
  int prefetch_global = 0, prefetch_local = 0, lds_buffers = 1, fragment_sets = 1, k_run = 1;
  int split_k = 1;
  int stream_k_grid = 0;  ///< 0 if there is no stream-K and no grid was asked for
  int mapping = 1, xcd_remap = 1, xcd_group = 0, stagger = 0, stagger_step = 1;
  int store_width = 1, store_remap = 0, idle_vectors = 0, idle_setup = 0, min_lds_bytes = 0;
  bool stream_k = false, swap_operands = false, pack_ahead = false;
  std::array<ResolvedOperand, 2> operands;  ///< A and B
  CacheHint cache_c, cache_d;
};

/// Whether the options, requested or resolved, load A or B directly to LDS.
bool loads_to_lds(const auto& options) {
  return options.operands[0].path == Path::direct_to_lds || options.operands[1].path == Path::direct_to_lds;
}

/// Returns the request that states all of these options.
RequestedOptions pin(const ResolvedOptions& options);

/// Returns the options for the transposed product, in which M and N, and A and B, change places.
RequestedOptions transposed(RequestedOptions options);
ResolvedOptions transposed(ResolvedOptions options);

/// Writes the options that are stated.
void write_keys(const RequestedOptions& options, Json& keys);

}  // namespace wavesim::kernels::gemm
