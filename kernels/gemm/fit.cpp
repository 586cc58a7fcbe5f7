#include "kernels/gemm/fit.h"

#include <algorithm>

#include "kernels/gemm/defaults.h"
#include "kernels/gemm/main_loop.h"
#include "kernels/gemm/output.h"
#include "kernels/keys.h"
#include "support/error.h"
#include "support/text.h"

namespace wavesim::kernels::gemm {
namespace {

enum class Resource : std::uint8_t { lds, registers };

struct Shortage {
  Resource resource = Resource::lds;
  std::string breakdown;
};

std::optional<Shortage> find_shortage(const Design& design, const models::Device& device) {
  MainLoop loop(design);
  const int lds =
      std::max({loop.lds_bytes(), design.remap_bytes() + Scaling::lds_bytes(design, design.size()),
                design.options.min_lds_bytes});
  Registers registers(design.kind.target, design.waves());
  const MainLoop::RegisterCounts counts = loop.count_registers(registers);
  const bool lacks_lds = lds > device.resources().lds_bytes;
  std::vector<std::string> needs;
  if (lacks_lds) {
    std::vector<std::string> parts;
    for (const TileMover& mover : loop.movers()) {
      const int buffers = mover.spec().lds_buffers;
      parts.push_back(fmt::format("{} x {} for {}", buffers, mover.lds_bytes() / buffers, mover.spec().name));
    }
    if (lds > loop.lds_bytes()) parts.emplace_back("more for store_remap or min_lds_bytes");
    needs.push_back(fmt::format("it needs {} bytes of LDS ({}), and there are {}", lds, join(parts, ", "),
                                device.resources().lds_bytes));
  }
  if (!registers.fits()) {
    needs.push_back(fmt::format(
        "it needs {} VGPRs and {} AGPRs ({} for accumulators, {} for addresses, {} for MFMA operands, {} "
        "for staging), and each of {} waves can have {} of either kind and {} in all",
        registers.vgprs(), registers.agprs(), counts.accumulators, counts.addresses, counts.fragments,
        counts.staging, design.waves(), registers.file_limit(), registers.total_limit()));
  }
  if (needs.empty()) return std::nullopt;
  return Shortage{lacks_lds ? Resource::lds : Resource::registers, join(needs, "; ")};
}

using Count = std::optional<int> RequestedOptions::*;

/// Halves a side of the tile, if that is not fixed and the result still divides among the waves.
bool halve(int side, Draft& draft, const Design& design, const RequestedOptions& fixed) {
  const FragmentShape& shape = design.tiles[side == 2 ? 0 : side].shape;
  const int least_depth = design.mfma->k * shape.depth_waves * std::max(fixed.prefetch_local.value_or(1), 1);
  const int units = side == 2 ? shape.depth / least_depth
                              : shape.rows.blocks / draft.options.operands[side].interleave.value_or(1);
  if (fixed.tile || units <= 1) return false;
  int& length = draft.shape.tile[side];
  length = length / units * (units / 2);
  return true;
}

/// Makes the least harmful change that needs less of a resource, and returns whether there was one. Options
/// that `fixed` states are left alone.
bool economize(Resource resource, Draft& draft, const Design& design, const RequestedOptions& fixed) {
  const ResolvedOptions& now = design.options;
  const RequestedOptions stated = pin(now);
  const int longer = design.m().extent() > design.n().extent() ? 0 : 1;
  const auto lower = [&](Count option, int value) {
    if (fixed.*option || stated.*option <= value) return false;
    draft.options.*option = value;
    return true;
  };
  const auto shrink = [&](int side) { return halve(side, draft, design, fixed); };
  const auto shrink_tile = [&] {
    constexpr int kShortLineBytes = 64, kCrowdingSums = 1536;
    const int sums = design.m().blocks * design.n().blocks * design.mfma->d_regs * design.waves();
    const bool depth_first =
        bytes_of(design.depth(), design.kind.type) > kShortLineBytes && sums <= kCrowdingSums;
    return (depth_first && shrink(2)) || shrink(longer) || shrink(1 - longer) || shrink(2);
  };
  if (resource == Resource::lds) {
    const bool direct_needs_two = fixed.prefetch_global == 2 && loads_to_lds(draft.options);
    return lower(&RequestedOptions::min_lds_bytes, 0) ||
           (!direct_needs_two && lower(&RequestedOptions::lds_buffers, 1)) ||
           (design.remap_bytes() > bytes_of(design.depth() * design.m().extent(), design.kind.type) &&
            lower(&RequestedOptions::store_remap, 0)) ||
           shrink_tile();
  }
  const int half_run = std::max(now.k_run / 2, std::min(now.k_run, per_lane(*design.mfma)));
  if (lower(&RequestedOptions::fragment_sets, even_fragment_sets(now.prefetch_local + 1, design.steps())) ||
      lower(&RequestedOptions::k_run, half_run))
    return true;
  if (!fixed.fragment_sets && lower(&RequestedOptions::prefetch_local, now.prefetch_local > 1 ? 1 : 0)) {
    draft.options.fragment_sets.reset();
    return true;
  }
  return shrink_tile();
}

/// Economizes until the design fits, and returns it. The last shortage is left in `shortage`.
std::optional<Design> squeeze(const Kind& kind, Draft draft, const RequestedOptions& fixed,
                              const models::Device& device, Shortage& shortage) {
  while (true) {
    Design design = complete(kind, draft.shape, draft.options, device);
    const std::optional<Shortage> found = find_shortage(design, device);
    if (!found) return design;
    shortage = *found;
    if (!economize(found->resource, draft, design, fixed)) return std::nullopt;
    if (draft.shape.tile == design.options.tile) continue;
    // Earlier sacrifices were made for the larger tile.
    for (const Count option :
         {&RequestedOptions::fragment_sets, &RequestedOptions::k_run, &RequestedOptions::prefetch_local})
      draft.options.*option = fixed.*option;
  }
}

/// Returns the options that the design has in place of those in the draft, as the user would state them.
RequestedOptions changes(const Draft& draft, const Design& design) {
  const RequestedOptions &asked = draft.options, fitting = pin(design.options);
  RequestedOptions changed;
  for (const Count option :
       {&RequestedOptions::lds_buffers, &RequestedOptions::fragment_sets, &RequestedOptions::k_run,
        &RequestedOptions::prefetch_local, &RequestedOptions::prefetch_global, &RequestedOptions::store_remap,
        &RequestedOptions::min_lds_bytes}) {
    if (asked.*option && asked.*option != fitting.*option) changed.*option = fitting.*option;
  }
  if (draft.shape.tile != fitting.tile) changed.tile = fitting.tile;
  return design.kind.oriented(changed);
}

std::string nearest_fit(const Kind& kind, const Draft& draft, const models::Device& device) {
  constexpr std::string_view kNoAdvice = "use a smaller tile";
  Shortage ignored;
  try {
    const std::optional<Design> design =
        squeeze(kind, draft, {.prefetch_global = draft.options.prefetch_global}, device, ignored);
    return design ? "the nearest that fits has " + json_text(KernelRequest(changes(draft, *design)))
                  : std::string(kNoAdvice);
  } catch (const InputError&) {  // The other options do not suit a smaller kernel.
    return std::string(kNoAdvice);
  }
}

}  // namespace

Design fit(const Kind& kind, const Sizes& sizes, const RequestedOptions& asked, const models::Device& device,
           int waves_per_simd, std::vector<std::string>* concessions) {
  RequestedOptions fixed = asked;
  if (concessions != nullptr) fixed.fragment_sets = fixed.prefetch_local = fixed.k_run = std::nullopt;
  const Draft draft = best_shape(kind, sizes, asked, device, waves_per_simd);
  Shortage shortage;
  std::optional<Design> design = squeeze(kind, draft, fixed, device, shortage);
  if (!design)
    fail("the kernel does not fit {}: {}; {}", device.name(), shortage.breakdown,
         nearest_fit(kind, draft, device));
  if (concessions != nullptr && !shortage.breakdown.empty()) {
    if (const RequestedOptions changed = changes(draft, *design); changed != RequestedOptions{})
      concessions->push_back("to fit the registers, it has " + json_text(KernelRequest(changed)));
  }
  return std::move(*design);
}

}  // namespace wavesim::kernels::gemm
