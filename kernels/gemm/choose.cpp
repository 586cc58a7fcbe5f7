#include "kernels/gemm/choose.h"

#include <algorithm>
#include <span>

#include "kernels/gemm/fit.h"
#include "kernels/gemm/plan.h"
#include "kernels/gemm/storage.h"
#include "kernels/gemm/tensile.h"
#include "kernels/gemm/tuning.h"
#include "support/error.h"
#include "support/text.h"

namespace wavesim::kernels::gemm {
namespace {

/// Writes sizes as in "256x256x64".
std::string crossed(std::span<const int> sizes) {
  std::vector<std::string> numbers;
  for (const int size : sizes) numbers.push_back(std::to_string(size));
  return join(numbers, "x");
}

class ResolvedGemm final : public ResolvedKernel {
 public:
  ResolvedGemm(Design design, std::vector<std::string> uncached)
      : design_(std::move(design)),
        stated_(design_.kind.oriented(design_.options)),
        uncached_(std::move(uncached)) {}

  const ResolvedOptions& stated() const { return stated_; }

  Plan plan() const override { return gemm_plan(design_, uncached_); }
  KernelRequest pinned() const override { return KernelRequest(pin(stated_)); }

  std::vector<std::string> summary() const override {
    std::vector<std::string> parts = {"tile " + crossed(stated_.tile), "waves " + crossed(stated_.waves),
                                      "mfma " + crossed(stated_.mfma),
                                      fmt::format("prefetch_global {}", stated_.prefetch_global),
                                      fmt::format("lds_buffers {}", stated_.lds_buffers)};
    add_path(parts, Path::direct_to_lds, "direct_to_lds", "+");
    add_path(parts, Path::direct_to_vgpr, "direct_to_vgpr", "+");
    if (stated_.split_k > 1) parts.push_back(fmt::format("split_k {}", stated_.split_k));
    if (stated_.stream_k) parts.emplace_back("stream_k");
    return parts;
  }

  KernelLabel label() const override {
    std::string shape = fmt::format("{}, waves {}", crossed(stated_.tile), crossed(stated_.waves));
    if (stated_.stream_k) shape += ", stream-K";
    if (stated_.split_k > 1) shape += fmt::format(", split {}", stated_.split_k);
    if (stated_.local_split_k > 1) shape += fmt::format(", local split {}", stated_.local_split_k);
    std::vector<std::string> details = {"mfma " + crossed(stated_.mfma),
                                        fmt::format("prefetch {}", stated_.prefetch_global),
                                        fmt::format("buffers {}", stated_.lds_buffers)};
    add_path(details, Path::direct_to_lds, "to LDS", "");
    add_path(details, Path::direct_to_vgpr, "to VGPR", "");
    return {shape, join(details, ", ")};
  }

  /// The neighbours of a named kernel keep only its shape, and leave the rest to the defaults.
  std::vector<Proposal> neighbours(const KernelRequest& asked) const override {
    const auto* options = asked.get_if<RequestedOptions>();
    return gemm::neighbours(design_.kind, options != nullptr ? *options : RequestedOptions{}, stated_);
  }

  /// A name has no options to change, so the options that it stands for are changed.
  std::optional<Amendment> amend(const KernelRequest& asked, Remedy remedy) const override {
    RequestedOptions options =
        asked.get_if<TensileName>() != nullptr ? pin(stated_) : asked.get<RequestedOptions>();
    switch (remedy) {
      case Remedy::even_out_work:
        options.stream_k = true;
        return Amendment{"kernel.stream_k=true", KernelRequest(options)};
      case Remedy::read_lds_earlier:
        options.prefetch_local = 1;
        return Amendment{"kernel.prefetch_local=1", KernelRequest(options)};
      case Remedy::prefetch_further:
        options.prefetch_global = 2;
        return Amendment{"kernel.prefetch_global=2", KernelRequest(options)};
      case Remedy::drop_a_barrier:
        options.lds_buffers = 2;
        return Amendment{"kernel.lds_buffers=2", KernelRequest(options)};
    }
    return std::nullopt;
  }

 private:
  /// Adds a part such as "direct_to_lds a+b", if an operand takes the path.
  void add_path(std::vector<std::string>& parts, Path path, std::string_view word,
                std::string_view separator) const {
    std::vector<std::string> operands;
    if (stated_.operands[0].path == path) operands.emplace_back("a");
    if (stated_.operands[1].path == path) operands.emplace_back("b");
    if (!operands.empty()) parts.push_back(fmt::format("{} {}", word, join(operands, separator)));
  }

  Design design_;
  ResolvedOptions stated_;  ///< the design's options, with M and N as the user has them
  std::vector<std::string> uncached_;
};

NamedKernel resolve(const GemmProblem& problem, const KernelRequest& request, const models::Device& device,
                    int waves_per_simd) {
  const Kind kind(problem, device.target());
  const Sizes sizes = sizes_of(problem);
  if (const auto* name = request.get_if<TensileName>()) return named_kernel(*name, kind, sizes, device);
  return {fit(kind, sizes, kind.oriented(request.get<RequestedOptions>()), device, waves_per_simd)};
}

/// This many iterations let the pipeline fill and go round, and give every part of a split K some work.
int iterations_to_check(const ResolvedOptions& options) {
  constexpr int kUnsplit = 5, kStreamed = 11, kMost = 64;
  return options.stream_k ? kStreamed : std::clamp(2 * options.split_k + 1, kUnsplit, kMost);
}

}  // namespace

Choice choose(const GemmProblem& problem, const KernelRequest& request, const models::Device& device,
              int waves_per_simd) {
  NamedKernel resolved = resolve(problem, request, device, waves_per_simd);
  const Kind& kind = resolved.design.kind;
  const auto kernel = std::make_shared<const ResolvedGemm>(resolved.design, problem.uncached);
  return {.kernel = kernel,
          .key = fmt::format("{} {} {:d}{:d}{:d}{:d}{:d} {}", isa::name(kind.type), isa::name(kind.out_type),
                             kind.k_contiguous[0], kind.k_contiguous[1], kind.row_major, kind.block_scaled,
                             kind.bias, join(problem.uncached, "")),
          .values = gemm_values(problem, resolved.design),
          .named_schedule = resolved.schedule,
          .approximations = std::move(resolved.approximations),
          .reduced = reduce(problem, kernel->stated().tile, iterations_to_check(kernel->stated()))};
}

}  // namespace wavesim::kernels::gemm
