#include "kernels/gemm/fit.h"

#include <algorithm>

#include "kernels/gemm/defaults.h"
#include "kernels/gemm/main_loop.h"
#include "kernels/gemm/output.h"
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
                *design.options.min_lds_bytes});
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

/// Sets an option below its value in `design`, unless it is not above `value` or may not be changed.
bool lower(std::optional<int> Options::* option, int value, Options& options, const Design& design,
           const Options& fixed) {
  if (fixed.*option || *(design.options.*option) <= value) return false;
  options.*option = value;
  return true;
}

/// Halves the tile's K, or its longer side, if the result still divides among the waves.
bool halve(int side, Options& options, const Design& design, const Options& fixed) {
  const FragmentShape& shape = design.tiles[side == 2 ? 0 : side].shape;
  const int least_depth = design.mfma->k * shape.depth_waves * std::max(fixed.prefetch_local.value_or(1), 1);
  const int units = side == 2 ? shape.depth / least_depth
                              : shape.rows.blocks / options.operands[side].interleave.value_or(1);
  if (fixed.tile || units <= 1) return false;
  int& length = (*options.tile)[side];
  length = length / units * (units / 2);
  return true;
}

/// One step towards needing less of a resource, the least harmful first. Options in `fixed` are left alone.
bool economize(Resource resource, Options& options, const Design& design, const Options& fixed) {
  const Options& now = design.options;
  const int longer = design.m().extent() > design.n().extent() ? 0 : 1;
  const auto set = [&](std::optional<int> Options::* option, int value) {
    return lower(option, value, options, design, fixed);
  };
  const auto shrink = [&](int side) { return halve(side, options, design, fixed); };
  const auto shrink_tile = [&] {
    constexpr int kShortLineBytes = 64, kCrowdingSums = 1536;
    const int sums = design.m().blocks * design.n().blocks * design.mfma->d_regs * design.waves();
    const bool depth_first =
        bytes_of(design.depth(), design.kind.type) > kShortLineBytes && sums <= kCrowdingSums;
    return (depth_first && shrink(2)) || shrink(longer) || shrink(1 - longer) || shrink(2);
  };
  if (resource == Resource::lds) {
    const bool direct_needs_two = fixed.prefetch_global == 2 && loads_to_lds(options);
    return set(&Options::min_lds_bytes, 0) || (!direct_needs_two && set(&Options::lds_buffers, 1)) ||
           (design.remap_bytes() > bytes_of(design.depth() * design.m().extent(), design.kind.type) &&
            set(&Options::store_remap, 0)) ||
           shrink_tile();
  }
  const int half_run = std::max(*now.k_run / 2, std::min(*now.k_run, per_lane(*design.mfma)));
  if (set(&Options::fragment_sets, even_fragment_sets(*now.prefetch_local + 1, design.steps())) ||
      set(&Options::k_run, half_run))
    return true;
  if (!fixed.fragment_sets && set(&Options::prefetch_local, *now.prefetch_local > 1 ? 1 : 0)) {
    options.fragment_sets.reset();
    return true;
  }
  return shrink_tile();
}

/// Economizes until the design fits, and returns it; or leaves the last shortage in `shortage`.
std::optional<Design> squeeze(const Kind& kind, Options& options, const Options& fixed,
                              const models::Device& device, Shortage& shortage) {
  while (true) {
    Design design = complete(kind, options, device);
    const std::optional<Shortage> found = find_shortage(design, device);
    if (!found) return design;
    shortage = *found;
    const auto tile = options.tile;
    if (!economize(found->resource, options, design, fixed)) return std::nullopt;
    if (options.tile == tile) continue;
    // Earlier sacrifices were made for the larger tile.
    for (const auto option : {&Options::fragment_sets, &Options::k_run, &Options::prefetch_local})
      options.*option = fixed.*option;
  }
}

/// The options that `fitting` has in place of those asked for, as members of a JSON object.
std::string changes(const Kind& kind, const Options& asked, const Options& fitting) {
  Options changed;
  for (const auto option :
       {&Options::lds_buffers, &Options::fragment_sets, &Options::k_run, &Options::prefetch_local,
        &Options::prefetch_global, &Options::store_remap, &Options::min_lds_bytes}) {
    if (asked.*option && asked.*option != fitting.*option) changed.*option = fitting.*option;
  }
  if (asked.tile != fitting.tile) changed.tile = fitting.tile;
  return to_json(kind.row_major ? transposed(changed) : changed);
}

std::string nearest_fit(const Kind& kind, const Options& shape, const models::Device& device) {
  constexpr std::string_view kNoAdvice = "use a smaller tile";
  Options options = shape;
  Shortage ignored;
  try {
    const std::optional<Design> design =
        squeeze(kind, options, {.prefetch_global = shape.prefetch_global}, device, ignored);
    return design ? "the nearest that fits has " + changes(kind, shape, design->options)
                  : std::string(kNoAdvice);
  } catch (const InputError&) {  // The other options do not suit a smaller kernel.
    return std::string(kNoAdvice);
  }
}

}  // namespace

Design fit(const Kind& kind, const Sizes& sizes, const Options& asked, const models::Device& device,
           std::vector<std::string>* concessions) {
  Options fixed = asked;
  if (concessions != nullptr) fixed.fragment_sets = fixed.prefetch_local = fixed.k_run = std::nullopt;
  const Options shape = best_shape(kind, sizes, asked, device);
  Options options = shape;
  Shortage shortage;
  std::optional<Design> design = squeeze(kind, options, fixed, device, shortage);
  if (!design)
    fail("the kernel does not fit {}: {}; {}", device.name(), shortage.breakdown,
         nearest_fit(kind, shape, device));
  if (concessions != nullptr && !shortage.breakdown.empty()) {
    if (const std::string changed = changes(kind, shape, design->options); changed != "{}")
      concessions->push_back("to fit the registers, it has " + changed);
  }
  return std::move(*design);
}

}  // namespace wavesim::kernels::gemm
