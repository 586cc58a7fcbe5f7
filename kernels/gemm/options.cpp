#include "kernels/gemm/options.h"

#include <utility>

namespace wavesim::kernels::gemm {
namespace {

RequestedOperand pin_operand(const ResolvedOperand& operand) {
  return {.path = operand.path,
          .load_width = operand.load_width,
          .read_width = operand.read_width,
          .interleave = operand.interleave,
          .lds_order = operand.lds_order,
          .pad_bytes = operand.layout.pad,
          .pad_interval = operand.layout.pad_interval,
          .swizzle = operand.layout.swizzle,
          .cache = operand.cache};
}

}  // namespace

RequestedOptions pin(const ResolvedOptions& options) {
  return {.tile = options.tile,
          .mfma = options.mfma,
          .waves = options.waves,
          .prefetch_global = options.prefetch_global,
          .prefetch_local = options.prefetch_local,
          .lds_buffers = options.lds_buffers,
          .fragment_sets = options.fragment_sets,
          .k_run = options.k_run,
          .local_split_k = options.local_split_k,
          .split_k = options.split_k,
          .stream_k_grid = options.stream_k_grid == 0 ? std::nullopt : std::optional(options.stream_k_grid),
          .mapping = options.mapping,
          .xcd_remap = options.xcd_remap,
          .xcd_group = options.xcd_group,
          .stagger = options.stagger,
          .stagger_step = options.stagger_step,
          .store_width = options.store_width,
          .store_remap = options.store_remap,
          .idle_vectors = options.idle_vectors,
          .idle_setup = options.idle_setup,
          .min_lds_bytes = options.min_lds_bytes,
          .stream_k = options.stream_k,
          .swap_operands = options.swap_operands,
          .pack_ahead = options.pack_ahead,
          .operands = {pin_operand(options.operands[0]), pin_operand(options.operands[1])},
          .cache_c = options.cache_c,
          .cache_d = options.cache_d};
}

RequestedOptions transposed(RequestedOptions options) {
  if (options.tile) std::swap((*options.tile)[0], (*options.tile)[1]);
  if (options.waves) std::swap((*options.waves)[0], (*options.waves)[1]);
  if (options.mapping) options.mapping = -*options.mapping;
  std::swap(options.operands[0], options.operands[1]);
  return options;
}

ResolvedOptions transposed(ResolvedOptions options) {
  std::swap(options.tile[0], options.tile[1]);
  std::swap(options.waves[0], options.waves[1]);
  options.mapping = -options.mapping;
  std::swap(options.operands[0], options.operands[1]);
  return options;
}

}  // namespace wavesim::kernels::gemm
