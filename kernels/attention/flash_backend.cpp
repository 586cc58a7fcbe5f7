// Which problems flash attention serves, and with which tiling.
#include <algorithm>

#include "isa/tables/features.h"
#include "kernels/attention/backends.h"
#include "kernels/attention/flash.h"
#include "kernels/attention/online_softmax.h"
#include "kernels/common/buffer.h"
#include "support/error.h"
#include "support/integers.h"

namespace wavesim::kernels::attention {
namespace {

int lds_bytes(const Request& request, const FlashTiling& tiling, int pad) {
  const Variant variant = request.variant();
  return tiling.lds_buffers * 2 * tiling.keys * (bytes_of(variant.head_dim, variant.type) + pad);
}

/// The workgroups for each compute unit, if each takes this many queries.
double rounds(const Request& request, int queries) {
  const AttentionProblem& p = request.problem;
  const double tiles = p.seq_q == 1 ? 1.0 * p.kv_heads * ceil_div(p.heads / p.kv_heads, queries)
                                    : 1.0 * p.heads * ceil_div(p.seq_q, queries);
  return p.batch * tiles / request.device.resources().compute_units;
}

/// More waves share the traffic of K and V, but need queries enough to fill the chip. A short walk over the
/// keys is mostly fill and drain, which small workgroups hide for each other. Without a unified register
/// file there are too few VGPRs for eight.
int default_waves(const Request& request) {
  constexpr int kShortWalk = 1024;
  const int most =
      isa::feature::kUnifiedRegisterFile.on(request.device.target()) ? 2 * isa::kSimds : isa::kSimds;
  if (const auto& tile = request.options.tile) return std::min((*tile)[0] / kBlock, most);
  if (request.waves_per_simd > 1) return most;
  const AttentionProblem& p = request.problem;
  const std::int64_t rows = p.seq_q == 1 ? p.heads / p.kv_heads : p.seq_q;
  const std::int64_t mean_keys = p.seq_kv - (p.causal ? std::min(p.seq_q, p.seq_kv) / 2 : 0);
  if (rounds(request, isa::kSimds * kBlock) <= 1) return isa::kSimds;
  if (rows <= kBlock) return 1;
  if (rows <= 2 * kBlock || mean_keys <= kShortWalk) return 2;
  return rows > isa::kSimds * kBlock && rounds(request, most * kBlock) >= 1 ? most : isa::kSimds;
}

FlashTiling tiling_of(const Request& request) {
  const RequestedOptions& options = request.options;
  const int room = request.device.resources().lds_bytes;
  FlashTiling tiling{.waves = options.waves.value_or(default_waves(request)),
                     .lds_buffers = options.lds_buffers.value_or(2),
                     .compute_units = request.device.resources().compute_units,
                     .xcds = request.device.resources().xcds};
  const auto [queries, keys] = options.tile.value_or(
      std::array{tiling.waves * kBlock, tiling.waves < isa::kSimds ? kBlock : 2 * kBlock});
  tiling.queries = queries;
  tiling.keys = keys;
  // Small workgroups fill a compute unit only if several fit its LDS.
  if (!options.lds_buffers && (tiling.waves < isa::kSimds || lds_bytes(request, tiling, 0) > room))
    tiling.lds_buffers = 1;
  tiling.pads_lds = lds_bytes(request, tiling, kLargestPad) <= room;

  if (tiling.query_blocks() < 1 || tiling.query_blocks() > 2) {
    fail("kernel.tile: a wave takes 32 or 64 queries, so {} waves take {} or {}, not {}", tiling.waves,
         tiling.waves * kBlock, 2 * tiling.waves * kBlock, tiling.queries);
  }
  if (lds_bytes(request, tiling, 0) > room) {
    fail(
        "kernel: {} buffers of K and V for {} keys take {} bytes of LDS, and {} has {}; set lds_buffers to 1",
        tiling.lds_buffers, tiling.keys, lds_bytes(request, tiling, 0), request.device.name(), room);
  }
  return tiling;
}

class ResolvedFlash final : public ResolvedKernel {
 public:
  ResolvedFlash(const Variant& variant, const FlashTiling& tiling) : variant_(variant), tiling_(tiling) {}

  Plan plan() const override { return flash_plan(variant_, tiling_); }

  KernelRequest pinned() const override {
    return KernelRequest(RequestedOptions{.backends = {Backend::flash},
                                          .tile = std::array{tiling_.queries, tiling_.keys},
                                          .waves = tiling_.waves,
                                          .lds_buffers = tiling_.lds_buffers});
  }

  std::vector<std::string> summary() const override {
    return {"backends flash", "tile " + label().shape, fmt::format("lds_buffers {}", tiling_.lds_buffers)};
  }

  KernelLabel label() const override {
    return {fmt::format("{}x{}, waves {}", tiling_.queries, tiling_.keys, tiling_.waves),
            fmt::format("buffers {}", tiling_.lds_buffers)};
  }

  std::optional<Amendment> amend(const KernelRequest& asked, Remedy remedy) const override {
    if (remedy != Remedy::drop_a_barrier) return std::nullopt;
    auto options = asked.get<RequestedOptions>();
    options.lds_buffers = 2;
    return Amendment{"kernel.lds_buffers=2", KernelRequest(options)};
  }

 private:
  Variant variant_;
  FlashTiling tiling_;
};

}  // namespace

std::string flash_refusal(const Request& request) {
  const AttentionProblem& p = request.problem;
  if (p.type != isa::DataType::f16 && p.type != isa::DataType::bf16)
    return fmt::format("serves f16 and bf16, not {}", name(p.type));
  if (p.head_dim != 64 && p.head_dim != 128)
    return fmt::format("serves head sizes 64 and 128, not {}", p.head_dim);
  return "";
}

bool flash_leaves_chip_idle(const Request& request) {
  constexpr int kLongWalk = 384;  // A shorter one takes less than the launches of another backend.
  constexpr int kFewQueries = 16;
  return request.problem.seq_kv >= kLongWalk && rounds(request, kFewQueries) <= 1;
}

Choice choose_flash(const Request& request) {
  constexpr int kStages = kOutputStage + 1;
  const FlashTiling tiling = tiling_of(request);
  return {.kernel = std::make_shared<ResolvedFlash>(request.variant(), tiling),
          .values = values_of(request.problem),
          .reduced = reduced_problem(request.problem, std::max(tiling.queries, kStages * tiling.keys))};
}

Shortlist flash_shortlist() {
  Shortlist list;
  for (const int waves : {1, 2, 4, 8}) {
    for (const int queries : {32, 64}) {
      for (const int keys : {32, 64, 128}) {
        for (const int buffers : {1, 2}) {
          list.proposals.emplace_back().emplace_back(RequestedOptions{
              .tile = std::array{waves * queries, keys}, .waves = waves, .lds_buffers = buffers});
        }
      }
    }
  }
  list.batch = list.proposals.size();
  return list;
}

}  // namespace wavesim::kernels::attention
