#include "kernels/gemm/tuning.h"

#include <algorithm>
#include <array>
#include <functional>
#include <map>

#include "kernels/gemm/keys.h"
#include "kernels/gemm/rough_cost.h"

namespace wavesim::kernels::gemm {
namespace {

using Grid = std::array<int, 2>;

constexpr std::array<Grid, 8> kWaveGrids = {{{2, 2}, {4, 1}, {1, 4}, {4, 2}, {2, 4}, {2, 1}, {1, 2}, {1, 1}}};
constexpr int kLongestEdge = 512;
constexpr std::size_t kMostBatches = 2;  ///< a shortlist holds this many batches at most

/// A shape with a way of sharing out the work, and its rough cost.
struct Tiling {
  Shape shape;
  int split_k = 1;
  bool stream_k = false;
  double cycles = 0;
};

/// Lists the shapes for a column-major product, and ranks them by RoughCost.
class Shortlister {
 public:
  Shortlister(const GemmProblem& problem, const models::Device& device)
      : kind_(problem, device.target()),
        sizes_(sizes_of(problem)),
        device_(device),
        mfma_(*kind_.mfmas().front()) {}

  std::vector<Shortlist> run() const {
    constexpr std::size_t kWholeBatch = 16, kStreamedBatch = 3, kSplitBatch = 6, kLocalBatch = 3;
    std::vector<Tiling> whole, local, streamed, split;
    for (const Shape& shape : shapes(false)) {
      const RoughCost cost = cost_of(shape);
      whole.push_back({shape, 1, false, cost.split(1)});
      streamed.push_back({shape, 1, true, cost.streamed(device_.resources().compute_units)});
      if (const int parts = splits(shape); parts > 1)
        split.push_back({shape, parts, false, cost.split(parts)});
    }
    for (const Shape& shape : shapes(true)) local.push_back({shape, 1, false, cost_of(shape).split(1)});
    return {shortlist(std::move(whole), kWholeBatch), shortlist(std::move(local), kLocalBatch),
            shortlist(std::move(streamed), kStreamedBatch), shortlist(std::move(split), kSplitBatch)};
  }

 private:
  /// A tile is one cache line deep, or half of one where K is too short to fill the pipeline.
  int usual_depth() const {
    constexpr int kLineBytes = 128, kFewestIterations = 4;
    const int depth = elements_in(kLineBytes, kind_.type);
    return sizes_.k < kFewestIterations * depth ? depth / 2 : depth;
  }

  /// Lists the sides that give each wave whole blocks, up to the first that covers the size.
  std::vector<int> edges(std::int64_t size, int waves) const {
    std::vector<int> all = {mfma_.m * waves};
    while (all.back() < std::min<std::int64_t>(size, kLongestEdge)) all.push_back(all.back() + all.front());
    return all;
  }

  /// Lists every shape whose accumulators fit. With `split_locally`, it lists only those that would leave
  /// SIMDs idle, and splits K among these.
  std::vector<Shape> shapes(bool split_locally) const {
    std::vector<Shape> result;
    for (const Grid waves : kWaveGrids) {
      const int simds = std::min(waves[0] * waves[1], isa::kSimds);
      if (split_locally && simds == isa::kSimds) continue;
      const int local_split = split_locally ? isa::kSimds / simds : 1;
      const int most_sums = elements_in(4 * isa::kLanes * kNameableRegisters * simds, mfma_.d_type);
      for (const int m : edges(sizes_.m, waves[0])) {
        for (const int n : edges(sizes_.n, waves[1])) {
          if (m * n > most_sums) break;
          result.push_back(
              {{m, n, usual_depth() * local_split}, {mfma_.m, mfma_.n, mfma_.k}, waves, local_split});
        }
      }
    }
    return result;
  }

  RoughCost cost_of(const Shape& shape) const { return {kind_, {shape}, sizes_, device_}; }

  /// Counts the parts into which K must be split to fill the chip, as far as K is deep enough.
  int splits(const Shape& shape) const {
    constexpr double kLeastDepth = 256, kMostSplits = 32;
    const double most = std::min({device_.resources().compute_units / std::max(sizes_.tiles(shape.tile), 1.0),
                                  static_cast<double>(sizes_.k) / kLeastDepth, kMostSplits});
    return std::max(static_cast<int>(most), 1);
  }

  /// Proposes the tiles in order of cost, each with the cheapest wave grid and the nearest depth that fit.
  Shortlist shortlist(std::vector<Tiling> tilings, std::size_t batch) const {
    std::ranges::stable_sort(tilings, {}, &Tiling::cycles);
    Shortlist list{.batch = batch};
    std::map<std::pair<int, int>, std::size_t> places;
    for (const Tiling& tiling : tilings) {
      const auto [m, n, depth] = tiling.shape.tile;
      const std::size_t place = places.try_emplace({m, n}, places.size()).first->second;
      if (place >= kMostBatches * batch) continue;
      list.proposals.resize(std::max(list.proposals.size(), place + 1));
      for (const int k : {depth, depth / 2, 2 * depth}) {
        const RequestedOptions options{.tile = std::array{m, n, k},
                                       .waves = tiling.shape.waves,
                                       .local_split_k = tiling.shape.local_split_k,
                                       .split_k = tiling.split_k,
                                       .stream_k = tiling.stream_k};
        if (is_in_range(options)) list.proposals[place].emplace_back(kind_.oriented(options));
      }
    }
    return list;
  }

  Kind kind_;
  Sizes sizes_;
  const models::Device& device_;
  const isa::Mfma& mfma_;
};

/// Sends the chosen operands along a path. The others are staged, unless they take another direct path.
void route(RequestedOptions& options, Path path, std::array<bool, 2> chosen) {
  for (const int operand : {0, 1}) {
    std::optional<Path>& own = options.operands[operand].path;
    if (chosen[operand])
      own = path;
    else if (!own || own == path)
      own = Path::staged;
  }
}

}  // namespace

std::vector<Shortlist> shortlists(const GemmProblem& problem, const models::Device& device) {
  return Shortlister(problem, device).run();
}

std::vector<Proposal> neighbours(const Kind& kind, RequestedOptions asked, const ResolvedOptions& resolved) {
  // The shape and the split of K are stated, so that a change of another option leaves them as they are.
  asked.tile = resolved.tile;
  asked.waves = resolved.waves;
  asked.local_split_k = resolved.local_split_k;
  asked.split_k = resolved.split_k;
  asked.stream_k = resolved.stream_k;

  const RequestedOptions pinned = pin(resolved);
  std::vector<Proposal> proposals;
  const auto propose = [&](const std::function<void(RequestedOptions&)>& change) {
    RequestedOptions effect = pinned, request = asked;
    change(effect);
    change(request);
    Proposal& proposal = proposals.emplace_back();
    if (effect != pinned && is_in_range(request)) proposal.emplace_back(std::move(request));
  };
  const auto propose_split = [&](bool stream_k, int parts) {
    propose([&](RequestedOptions& o) {
      o.stream_k = stream_k;
      o.split_k = parts;
    });
  };
  const std::array<int, 3>& tile = resolved.tile;

  for (const int stages : {1, 2}) propose([&](RequestedOptions& o) { o.prefetch_global = stages; });
  for (const int steps : {0, 1}) propose([&](RequestedOptions& o) { o.prefetch_local = steps; });
  for (const int buffers : {1, 2}) propose([&](RequestedOptions& o) { o.lds_buffers = buffers; });
  for (const bool both : {false, true})
    propose([&](RequestedOptions& o) { route(o, Path::direct_to_lds, {both, both}); });
  for (const bool a : {true, false})
    propose([&](RequestedOptions& o) { route(o, Path::direct_to_vgpr, {a, !a}); });
  for (const bool stream_k : {true, false}) propose_split(stream_k, 1);
  for (const int band : {1, 4, 8, 16}) propose([&](RequestedOptions& o) { o.mapping = band; });
  for (const int depth : {tile[2] / 2, 2 * tile[2]})
    propose([&](RequestedOptions& o) { o.tile = {tile[0], tile[1], depth}; });
  propose([&](RequestedOptions& o) {
    o.tile = {tile[1], tile[0], tile[2]};
    o.waves = {resolved.waves[1], resolved.waves[0]};
  });
  for (const Grid& waves : kWaveGrids) propose([&](RequestedOptions& o) { o.waves = waves; });
  for (const isa::Mfma* mfma : kind.mfmas())
    propose([&](RequestedOptions& o) { o.mfma = {mfma->m, mfma->n, mfma->k}; });
  for (const int parts : {resolved.split_k - 1, resolved.split_k + 1, 2 * resolved.split_k})
    propose_split(false, parts);
  return proposals;
}

}  // namespace wavesim::kernels::gemm
