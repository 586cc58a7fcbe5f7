// Tensile's parameters in terms of this generator's options. "Classic" is the Tensile of rocBLAS, and "Lite"
// the TensileLite of hipBLASLt.

#include "kernels/gemm/tensile.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "isa/tables/features.h"
#include "kernels/gemm/defaults.h"
#include "kernels/gemm/fit.h"
#include "support/error.h"
#include "support/integers.h"
#include "support/text.h"

namespace wavesim::kernels::gemm {
namespace {

using Source = FragmentReader::Source;

/// The grid that hipBLASLt picks for stream-K: with more tiles than compute units, the largest that gives
/// each workgroup a whole number of tiles plus a simple fraction; with fewer, an even split of each tile.
std::int64_t stream_k_grid(std::int64_t tiles, std::int64_t iterations, int units) {
  constexpr int kFewestIterations = 8;
  if (tiles > units) {
    const std::int64_t whole = tiles / units;
    for (const double fraction : {0.0, 1 / 2.0, 1 / 8.0, 1 / 5.0, 1 / 4.0, 1 / 3.0}) {
      if (const std::int64_t grid = std::llround(tiles / (whole + fraction)); grid <= units) return grid;
    }
  }
  for (const int parts : {16, 12, 8, 6, 4, 3, 2}) {
    if (tiles * parts <= units && iterations / parts >= kFewestIterations) return tiles * parts;
  }
  return tiles;
}

class Translation {
 public:
  Translation(const TensileName& name, const Kind& kind, const models::Device& device)
      : name_(name), kind_(kind), device_(device), lite_(is_lite(name)), size_(bytes_of(1, kind.type)) {}

  NamedKernel translate(const Sizes& sizes) && {
    read_shape();
    read_lds_reads();
    options_.swap_operands = get({"SS"}, lite_ ? 1 : 0, 1) != 0;
    read_prefetch();
    for (const int operand : {0, 1}) read_operand(operand);
    read_distribution(sizes);
    read_stores();
    note_omissions();
    Design design = fit(kind_, sizes, options_, device_, 1, &approximations_);
    reserve_lds(design);
    return {std::move(design), schedule(), std::move(approximations_)};
  }

 private:
  static bool is_lite(const TensileName& name) {
    const auto mfma = name.parameters.find("MI");
    return (mfma != name.parameters.end() && mfma->second.size() == 3) || name.find({"WGMXCC"});
  }

  /// Reads a parameter from 0 to `most`. Tensile's -1, for automatic, counts as absent.
  std::optional<int> find(std::initializer_list<std::string_view> keys, int most) const {
    const std::optional<int> value = name_.find(keys);
    if (value > most)
      fail("the name's {} is {}; the most that is supported is {}", *keys.begin(), *value, most);
    return value >= 0 ? value : std::nullopt;
  }
  int get(std::initializer_list<std::string_view> keys, int otherwise, int most) const {
    return find(keys, most).value_or(otherwise);
  }
  /// Reads a list of positive sizes, which is empty unless there are at least `count`.
  std::vector<int> list(std::string_view key, std::size_t count) const {
    const auto found = name_.parameters.find(key);
    if (found == name_.parameters.end() || found->second.size() < count) return {};
    if (std::ranges::any_of(found->second, [](double size) { return size < 1 || size > kLargestSide; }))
      fail("the name's {} must hold sizes from 1 to {}", key, kLargestSide);
    return {found->second.begin(), found->second.end()};
  }

  /// Returns nothing if the name's MFMA is unknown or not the target's. `depth` is a wave's share of K.
  std::optional<std::array<int, 3>> read_mfma(int depth) {
    const std::vector<int> shape = list("MI", 3);
    if (shape.empty() && !name_.truncated)
      fail("the name has no MI: only kernels that use matrix instructions can be generated");
    if (shape.empty()) return std::nullopt;
    for (const isa::Mfma* mfma : kind_.mfmas()) {
      const bool same_k = shape.size() == 3 ? depth % mfma->k == 0 : shape[2] == mfma->k;
      if (mfma->m == shape[0] && mfma->n == shape[1] && same_k && shape.back() == 1)
        return std::array{mfma->m, mfma->n, mfma->k};
    }
    approximations_.emplace_back("its MFMA is replaced by a single-block one of this target");
    return std::nullopt;
  }

  void read_shape() {
    const std::vector<int> tile = list("MT", 3), workgroup = list("WG", 3), blocks = list("MIWT", 2);
    if (tile.empty())
      fail("the name does not state its tile (MT){}", name_.truncated ? ": it was cut short" : "");
    const int local_split = workgroup.empty() ? 1 : workgroup[2];
    options_.tile = {tile[0], tile[1], tile[2]};
    options_.local_split_k = local_split;
    options_.mfma = read_mfma(tile[2] / local_split);
    if (options_.mfma) {
      const int edge = (*options_.mfma)[0];
      if (!blocks.empty())
        options_.waves = {tile[0] / edge / blocks[0], tile[1] / edge / blocks[1]};
      else if (!workgroup.empty() && workgroup[0] >= edge)
        options_.waves = {workgroup[0] / edge, workgroup[1] * edge / isa::kLanes};
      if (options_.waves && (*options_.waves)[0] * (*options_.waves)[1] == 0)
        fail("the name's MT, MIWT and WG disagree");
    }
    shape_ = best_shape(kind_, {}, options_, device_).shape;
    options_.mfma = shape_.mfma;
    options_.waves = shape_.waves;
  }

  FragmentShape fragments(int operand) const { return fragment_shape(kind_, shape_, k_run_, operand); }

  void read_lds_reads() {
    const int order = get({"TLDS"}, lite_ ? 1 : 0, 2);
    for (const int i : {0, 1}) {
      const bool along_k =
          get({i == 0 ? "UMLDSA" : "UMLDSB"}, order == 2 || (order == 1 && kind_.k_contiguous[i]), 1) != 0;
      const bool transposing = get({"LDSTI"}, 0, 1) != 0 && kind_.can_read_transposed();
      options_.operands[i].lds_order = along_k       ? Source::k_contiguous
                                       : transposing ? Source::transposing
                                                     : Source::rows_contiguous;
    }
    const int widest = kWidestAccess / size_;
    k_run_ = std::min(per_lane(kind_.mfma(shape_.mfma)), widest);
    if (options_.operands[0].lds_order == Source::k_contiguous ||
        options_.operands[1].lds_order == Source::k_contiguous)
      k_run_ = std::clamp(get({"LRVW"}, lite_ ? widest : 1, 32), k_run_, widest);
    while (fragments(0).mfmas_per_step() > 1 && shape_.tile[2] % fragments(0).step_depth() != 0) k_run_ /= 2;
    check_shape(kind_, shape_, k_run_);
    options_.k_run = k_run_;
  }

  /// Classic counts PLR in MFMAs along K, and past a whole tile it asks for registers for all of them.
  void read_prefetch() {
    const FragmentShape shape = fragments(0);
    const int steps = shape.steps(), per_step = shape.mfmas_per_step(), asked = get({"PLR"}, 1, 256);
    const int ahead = lite_ ? asked % steps : ceil_div(asked % (steps * per_step), per_step);
    const bool clustered = lite_ ? get({"CLR"}, 1, 1) != 0 && ahead > 0 : asked >= steps * per_step;
    options_.prefetch_local = ahead;
    options_.fragment_sets = even_fragment_sets(std::max(ahead + 1, clustered ? steps : 1), steps);
    options_.pack_ahead = (get({"UPLRP"}, 0, 1) != 0 || name_.parameters.contains("CMS")) && ahead == 1 &&
                          options_.fragment_sets == 2;

    const int global = get({"PGR"}, lite_ ? 2 : 1, 16);
    if (global > 2) approximations_.push_back(fmt::format("PGR{} is generated as PGR2", global));
    options_.prefetch_global = std::min(global, 2);
    if (const auto single = find({"LDSB", "1LDSB"}, 1)) options_.lds_buffers = *single != 0 ? 1 : 2;
    if (global == 0 || name_.find({"SIA"}) == 2) options_.lds_buffers = 1;
  }

  CacheHint hint(std::string_view key) const {
    const int bits = get({key}, 0, 7);
    const bool scoped = isa::feature::kScopeBits.on(kind_.target);
    return {.sc0 = (bits & 1) != 0, .sc1 = scoped && (bits & 2) != 0, .nt = (bits & (scoped ? 4 : 2)) != 0};
  }

  void read_operand(int operand) {
    RequestedOperand& own = options_.operands[operand];
    const std::string letter = operand == 0 ? "A" : "B";
    const int widest = kWidestAccess / size_;
    own.path = get({"DTV" + letter}, 0, 1) != 0          ? Path::direct_to_vgpr
               : get({"DTL" + letter, "DTL"}, 0, 1) != 0 ? Path::direct_to_lds
                                                         : Path::staged;
    if (const auto width = find({"GRVW" + letter, "GLVW" + letter, "GRVW"}, 32); width > 0)
      own.load_width = std::min(*width, widest);
    own.read_width = widest;
    own.cache = hint("NT" + letter);

    const int vector_width = std::max(operand == 0 ? get({"VWA", "VW"}, 1, 16) : get({"VWB"}, 1, 16), 1);
    const bool interleaves =
        (lite_ || options_.swap_operands == true) && own.lds_order != Source::transposing;
    const int interleave = interleaves ? std::gcd(vector_width, fragments(operand).rows.blocks) : 1;
    own.interleave = interleave;

    // Where the padding is automatic or not stated, Tensile too aims at reads without conflicts.
    if (const auto pad = find({"LP" + letter}, 256); pad && own.path != Path::direct_to_vgpr) {
      own.pad_bytes = round_up(*pad * size_, 4);
      own.pad_interval = get({"LBSPP" + letter, "LBSPP"}, 0, kLongestStride);
      // Where lanes of a direct load's reader lie closer than the pads, Tensile rotates each row's chunks.
      const int lane_stride = interleave * shape_.tile[2] * size_;
      own.choose_swizzle = own.path == Path::direct_to_lds && kind_.k_contiguous[operand] && size_ == 2 &&
                           own.load_width == widest && lane_stride < own.pad_interval;
    }
  }

  void read_distribution(const Sizes& sizes) {
    const int depth = shape_.tile[2];
    const int units = device_.resources().compute_units, mode = get({"SK"}, 0, 5);
    options_.stream_k = mode != 0;
    options_.split_k = mode != 0 ? 1 : std::max(get({"GSU"}, 1, 1024), 1);
    if (mode != 0) {
      const double tiles = sizes.tiles(shape_.tile);
      options_.stream_k_grid = stream_k_grid(std::llround(std::clamp(tiles, 1.0, 1.0 * (1 << 24))),
                                             ceil_div(sizes.k, depth), units);
      if (mode != 3) approximations_.push_back(fmt::format("stream-K mode {} is generated as mode 3", mode));
    }
    if (options_.split_k > 1 && !lite_)
      approximations_.emplace_back(
          "the parts of K are summed by a second kernel, where Tensile may use atomics");
    options_.mapping = std::clamp(name_.find({"WGM"}).value_or(lite_ ? 8 : 1), -1024, 1024);
    options_.xcd_remap = std::max(get({"SKXCCM"}, 0, 64), std::max(get({"WGMXCC"}, 1, 64), 1));
    options_.xcd_group = get({"WGMXCCG"}, units, 1 << 16);
    options_.stagger = std::bit_floor<unsigned>(get({"SU"}, 0, 256));
    options_.stagger_step = std::clamp(get({"SUS"}, 0, 1 << 16) / (depth * size_), 1, 256);
  }

  void read_stores() {
    if (const auto width = find({"SVW"}, 16); width > 0) options_.store_width = width;
    const auto offers = [&](std::string_view feature) {
      return std::ranges::any_of(name_.features, [&](const std::string& word) {
        return to_lower(word).find(feature) != std::string::npos;
      });
    };
    options_.idle_vectors = (offers("bias") && !kind_.bias ? 1 : 0) + (offers("sav") ? 1 : 0);
    options_.cache_c = hint("NTC");
    options_.cache_d = hint("NTD");
    int remap = get({"SRVW"}, 0, 16);
    const bool wanted = remap != 0;
    const ResultOrder order{options_.swap_operands == true, options_.operands[1].interleave > 1,
                            options_.split_k > 1};
    while (!remap_obstacle(kind_, shape_, order, remap).empty()) remap /= 2;
    options_.store_remap = remap;
    if (wanted && remap == 0)
      approximations_.emplace_back("results are stored directly, not through LDS (SRVW)");
  }

  void note_omissions() {
    std::vector<std::string> missing;
    for (const char* key : {"MI", "PGR", "PLR", "SIA", "WG", "WGM"}) {
      if (!name_.parameters.contains(key)) missing.emplace_back(key);
    }
    if (!missing.empty())
      approximations_.push_back("the name leaves out " + join(missing, ", ") + "; usual values stand in");
    if (!name_.features.empty())
      approximations_.push_back(
          "of these features, only the cost of the bias and scale vectors is generated: " +
          join(name_.features, "_"));
    if (name_.parameters.contains("CMS"))
      approximations_.emplace_back(
          "the hand-written loop (CMS) is replaced by the best policy that needs no search");
    if (name_.target && name_.target != kind_.target)
      approximations_.push_back(fmt::format("the kernel was built for {}", isa::name(*name_.target)));
  }

  /// Tensile puts the second buffer at a power of two, where that fits, which can cost occupancy.
  void reserve_lds(Design& design) const {
    if (design.options.lds_buffers != 2) return;
    unsigned buffer = 0;
    for (const TileSpec& tile : design.tiles) {
      if (tile.path != Path::direct_to_vgpr)
        buffer += tile.layout.footprint(tile.lines() * tile.line_bytes());
    }
    const int bytes = static_cast<int>(std::bit_ceil(buffer) + buffer);
    if (bytes <= device_.resources().lds_bytes) design.options.min_lds_bytes = bytes;
  }

  std::optional<scheduler::Options> schedule() const {
    using enum scheduler::Policy;
    constexpr std::array kPolicies = {sia0, sia1, sia2, sia3};
    if (name_.parameters.contains("CMS")) return std::nullopt;
    const auto rate = [&](std::string_view key) -> std::optional<double> {
      const auto found = name_.parameters.find(key);
      if (found == name_.parameters.end() || found->second.empty() || found->second[0] <= 0)
        return std::nullopt;
      return found->second[0];
    };
    return scheduler::Options{.policy = kPolicies[get({"SIA"}, 3, 3)],
                              .global_reads_per_mfma = rate("GRPM"),
                              .local_writes_per_mfma = rate("LWPM")};
  }

  const TensileName& name_;
  const Kind& kind_;
  const models::Device& device_;
  bool lite_;
  int size_;  ///< the bytes of an element
  Shape shape_;
  int k_run_ = 1;
  RequestedOptions options_;
  std::vector<std::string> approximations_;
};

}  // namespace

NamedKernel named_kernel(const TensileName& name, const Kind& kind, const Sizes& sizes,
                         const models::Device& device) {
  const GemmProblem& named = name.problem;
  if (const std::string reason = unsupported_operands(name.text); !reason.empty()) fail("{}", reason);
  if (named.type != kind.type || named.out_type != kind.out_type || kind.block_scaled ||
      kind.k_contiguous != std::array{named.trans_a, !named.trans_b}) {
    fail("the name is for {} to {}, column-major {}{}, and the problem is not", isa::name(named.type),
         isa::name(named.out_type), named.trans_a ? 'T' : 'N', named.trans_b ? 'T' : 'N');
  }
  return Translation(name, kind, device).translate(sizes);
}

}  // namespace wavesim::kernels::gemm
