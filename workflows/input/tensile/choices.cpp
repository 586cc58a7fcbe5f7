#include "workflows/input/tensile/choices.h"

#include <algorithm>
#include <cmath>

#include "models/occupancy.h"
#include "support/error.h"
#include "workflows/input/tensile/stream_k.h"
#include "workflows/input/tensile/trial.h"

namespace wavesim::workflows::tensile {
namespace {

using isa::DataType;
using std::int64_t;

class Chooser {
 public:
  Chooser(const Kernel& kernel, const kernels::GemmProblem& problem, const models::Device& device,
          std::optional<int64_t> workgroups)
      : kernel_(kernel), p_(problem), device_(device), wanted_(workgroups), tiling_(kernel, problem) {}

  Choices choose() {
    if (kernel_.is_stream_k()) {
      share_iterations();
    } else if (kernel_.is_persistent()) {
      share_tiles();
    } else {
      split_tiles();
    }
    choose_mapping();
    return choices_;
  }

 private:
  DataType sum_type() const {
    return p_.type == DataType::f64 ? DataType::f64 : p_.type == DataType::i8 ? DataType::i32 : DataType::f32;
  }

  void share_iterations() {
    if (static_cast<double>(tiling_.tiles) * static_cast<double>(tiling_.iterations) > INT32_MAX)
      fail("stream-K counts its iterations in 31 bits; use a smaller problem");
    if (!kernel_.takes("addressws")) {
      choices_.adds_to_d =
          std::ranges::any_of(kernel_.program->instructions, [](const isa::Instruction& each) {
            return each.has(isa::Trait::atomic) && each.unit() == isa::Unit::vmem;
          });
      if (!choices_.adds_to_d) return keep_tiles_whole();
    }
    const bool is_classic = kernel_.takes("numworkgroups0");
    if (wanted_ && wanted_ != tiling_.tiles && !is_classic && !divides_exactly(tiling_, *wanted_))
      fail(
          "stream-K gives a workgroup fewer than 2^16 iterations, and shares fewer than 2^24; enlarge or "
          "remove `grid`");
    choices_.workgroups = wanted_ ? *wanted_ : is_classic ? compute_units_ : hipblaslt_grid();
  }

  /// Some stream-K kernels have no way to add up the parts of a tile.
  void keep_tiles_whole() {
    choices_.workgroups = wanted_.value_or(tiling_.tiles);
    if (tiling_.tiles % choices_.workgroups != 0)
      fail("the kernel cannot share a tile among workgroups, so `grid` must divide its {} tiles",
           tiling_.tiles);
  }

  int64_t hipblaslt_grid() {
    const isa::Launch one = dispatch_of({}, *kernel_.program);
    const models::Demand demand = models::demand_of(*kernel_.program, one.waves(), one.lds_bytes);
    // hipBLASLt gives its rule the type of alpha for that of the inputs.
    const int64_t sum_bytes = isa::bits(sum_type()) / 8;
    const StreamKWork work{.tiling = tiling_,
                           .tile_bytes = kernel_.tile_m * kernel_.tile_n * sum_bytes,
                           .iteration_bytes = kernel_.depth * sum_bytes,
                           .compute_units = compute_units_,
                           .occupancy = std::max(models::occupancy(device_, demand).workgroups, 1)};
    // Hand-written kernels always add up their own tiles, and older ones pass the split in other ways.
    const bool parallel = wants_parallel_reduction(work) && !kernel_.program->name.starts_with("Custom") &&
                          kernel_.takes("sktiles") && !kernel_.takes("skextraiters") && !choices_.adds_to_d &&
                          Trials(*kernel_.program, p_).leaves_sums(kernel_);
    const int64_t grid = stream_k_grid(work, parallel);
    if (parallel && grid > tiling_.tiles) {
      choices_.split = grid / tiling_.tiles;
      choices_.partials = Partials{.type = sum_type()};
    }
    return grid;
  }

  void share_tiles() {
    if (kernel_.built_in_split > 1)
      fail("the kernel is persistent and splits K, which Tensile cannot launch");
    const bool along_batch = kernel_.takes("numworkgroups2");
    const int64_t layers = along_batch ? 1 : p_.batch, tiles = tiling_.tiles / layers;
    if (wanted_ && (*wanted_ % layers != 0 || *wanted_ > tiling_.tiles))
      fail("`grid` must be a multiple of {} workgroups, and at most {}", layers, tiling_.tiles);
    const int named = kernel_.name.find({"PK"}).value_or(1);
    const int64_t rounds = std::max<int64_t>(named < 0 ? 5 * (tiles / compute_units_) / 8 : named, 1);
    choices_.workgroups = wanted_ ? *wanted_ / layers : std::min(compute_units_ * rounds, tiles);
  }

  int64_t least_split() const { return kernel_.always_splits ? 2 : 1; }

  int64_t default_split() const {
    constexpr int64_t kLeastIterations = 3;
    const int named = kernel_.name.find({"GSU"}).value_or(1);
    const int64_t automatic =
        std::min(compute_units_ / tiling_.tiles, p_.k / kernel_.depth / kLeastIterations);
    return kernel_.built_in_split.value_or(std::max<int64_t>(named < 0 ? automatic : named, least_split()));
  }

  void split_tiles() {
    const int64_t split = choices_.split = wanted_ ? *wanted_ / tiling_.tiles : default_split();
    const auto refuse = [&](int64_t only) {
      fail("the kernel needs {} workgroups for this problem, and would get it wrong with {}; remove `grid`",
           tiling_.tiles * only, wanted_.value_or(tiling_.tiles * split));
    };
    const bool whole = !wanted_ || *wanted_ % tiling_.tiles == 0;
    if (kernel_.built_in_split && (!whole || split != kernel_.built_in_split))
      refuse(*kernel_.built_in_split);
    const int64_t most = kernel_.takes("kernel info0") ? 0x3fff : 0xff;
    if (!kernel_.built_in_split && (!whole || split < least_split() || split > most)) {
      fail("the problem has {} tiles, so `grid` must be that times a split-K factor from {} to {}",
           tiling_.tiles, least_split(), most);
    }
    if (split == 1) return;

    const Trial part = Trials(*kernel_.program, p_).first_part(kernel_, kernel_.built_in_split.value_or(2));
    if (!kernel_.built_in_split && part.split == 1) refuse(1);
    if (kernel_.sums_splits()) {
      // Earlier kernels lay their workspace out with the strides of D.
      const bool packed = p_.ldc.value_or(p_.m) == p_.m &&
                          (p_.batch == 1 || p_.stride_c.value_or(p_.m * p_.n) == p_.m * p_.n);
      if (part.tile && !packed) fail("the kernel splits K only for a packed D; remove `ldc` and `stride_c`");
      return;
    }
    const bool atomic = part.tile && part.tile->atomic;
    choices_.adds_to_d = atomic && part.tile->bits == isa::bits(kernel_.out_type);
    if (!choices_.adds_to_d) choices_.partials = Partials{sum_type(), atomic};
  }

  /// A mapping of 0, and -1 XCDs, leave the choice to the library.
  void choose_mapping() {
    constexpr int kHighestBand = 1023, kMostXcds = 63;
    const int xcds = device_.resources().xcds;
    const int named = std::clamp(kernel_.name.find({"WGM"}).value_or(1), -kHighestBand, kHighestBand);
    const auto square =
        static_cast<int64_t>(std::ceil(std::sqrt(std::max<int64_t>(compute_units_ / xcds, 1))));
    choices_.mapping = kernel_.built_in_mapping.value_or(named == 0 ? square : named);
    const int named_xcds = std::min(kernel_.name.find({"WGMXCC"}).value_or(1), kMostXcds);
    const int group = kernel_.name.find({"WGMXCCG"}).value_or(-1);
    choices_.xcds = named_xcds < 0 ? xcds : named_xcds;
    choices_.xcd_group = named_xcds < 0 ? 0 : group < 0 ? compute_units_ : group;
  }

  const Kernel& kernel_;
  const kernels::GemmProblem& p_;
  const models::Device& device_;
  std::optional<int64_t> wanted_;
  Tiling tiling_;
  int64_t compute_units_ = device_.resources().compute_units;
  Choices choices_;
};

}  // namespace

Choices choose(const Kernel& kernel, const kernels::GemmProblem& problem, const models::Device& device,
               std::optional<int64_t> workgroups) {
  return Chooser(kernel, problem, device, workgroups).choose();
}

}  // namespace wavesim::workflows::tensile
