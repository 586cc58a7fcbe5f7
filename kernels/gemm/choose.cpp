#include "kernels/gemm/choose.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "kernels/gemm/fit.h"
#include "kernels/gemm/plan.h"
#include "kernels/gemm/storage.h"
#include "kernels/gemm/tensile.h"
#include "support/error.h"
#include "support/text.h"

namespace wavesim::kernels::gemm {
namespace {

/// Options as the user states them and as the generator takes them; it works both ways.
Options oriented(const Kind& kind, const Options& options) {
  return kind.row_major ? transposed(options) : options;
}

NamedKernel resolve(const GemmProblem& problem, const JsonReader& kernel, const models::Device& device,
                    int waves_per_simd) {
  const Kind kind(problem, device.target());
  Sizes sizes{problem.m,
              problem.n,
              problem.k,
              problem.batch,
              {storage_of_a(problem).ld, storage_of_b(problem).ld, storage_of_c(problem).ld}};
  if (kind.row_major) {
    std::swap(sizes.m, sizes.n);
    std::swap(sizes.ld[0], sizes.ld[1]);
  }
  if (kernel.is_string()) return named_kernel(parse_tensile_name(kernel.string()), kind, sizes, device);
  Options options = kernel.value().is_null() ? Options{} : oriented(kind, read_options(kernel));
  options.waves_per_simd = waves_per_simd;
  return {fit(kind, sizes, options, device)};
}

/// Enough for the pipeline to fill and go round, and for every part of a split K to have work.
int iterations_to_check(const Options& options) {
  constexpr int kUnsplit = 5, kStreamed = 11, kMost = 64;
  return *options.stream_k ? kStreamed : std::clamp(2 * *options.split_k + 1, kUnsplit, kMost);
}

}  // namespace

Choice choose(const GemmProblem& problem, const Json& kernel, const models::Device& device,
              int waves_per_simd) {
  NamedKernel resolved = resolve(problem, JsonReader(kernel, "kernel"), device, waves_per_simd);
  const Design& design = resolved.design;
  const Kind& kind = design.kind;
  const Options stated = oriented(kind, design.options);
  Choice choice{.pinned = to_json(stated),
                .values = gemm_values(problem, design),
                .named_schedule = resolved.schedule,
                .approximations = std::move(resolved.approximations),
                .reduced = reduce(problem, *stated.tile, iterations_to_check(stated)),
                .plan = [design, uncached = problem.uncached] { return gemm_plan(design, uncached); }};
  choice.key = fmt::format("gemm {} {} {:d}{:d}{:d}{:d}{:d} {}", isa::name(kind.type),
                           isa::name(kind.out_type), kind.k_contiguous[0], kind.k_contiguous[1],
                           kind.row_major, kind.block_scaled, kind.bias, join(problem.uncached, ""));
  return choice;
}

}  // namespace wavesim::kernels::gemm
