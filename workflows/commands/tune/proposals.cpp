#include "workflows/commands/tune/proposals.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "isa/tables/mfma.h"
#include "support/integers.h"
#include "support/text.h"

namespace wavesim::workflows {

namespace {

using kernels::GemmProblem;
using Grid = std::array<int, 2>;

constexpr std::array<Grid, 8> kWaveGrids = {{{2, 2}, {4, 1}, {1, 4}, {4, 2}, {2, 4}, {2, 1}, {1, 2}, {1, 1}}};
constexpr int kLongestEdge = 512;
constexpr int kBlockEdge = 16;
constexpr std::size_t kMostBatches = 2;  ///< of a shortlist

std::vector<const isa::Mfma*> shapes_for(const GemmProblem& problem, isa::Target target) {
  std::vector<const isa::Mfma*> shapes;
  for (const isa::Mfma& mfma : isa::mfmas(target)) {
    if (mfma.a_type == problem.type && mfma.b_type == problem.type && mfma.blocks == 1 && !mfma.sparse) {
      shapes.push_back(&mfma);
    }
  }
  return shapes;
}

struct Tiling {
  int m = 0, n = 0;
  Grid waves{};
  int local_split = 1;  ///< how many such grids share the tile's K
  double tiles = 0;
  double cost = 0;  ///< of one tile for each step along K
};

/// Decides only which tilings are simulated first: the time of the busiest of the matrix cores, the L2 and
/// the LDS, and a little for each.
double rough_cost(int m, int n, Grid waves, int simds, double element_bytes, double products_per_cycle) {
  constexpr double kL2BytesPerCycle = 32, kLdsBytesPerCycle = 128, kShareOfAll = 0.125, kFixedCycles = 1;
  const double matrix = m * n / products_per_cycle / simds;
  const double memory = (m + n) * element_bytes / kL2BytesPerCycle;
  const double lds = (m * (waves[1] + 1) + n * (waves[0] + 1)) * element_bytes / kLdsBytesPerCycle;
  return std::max({matrix, memory, lds}) + kShareOfAll * (matrix + memory + lds) + kFixedCycles;
}

/// Every tiling whose accumulators fit, and that overhangs the problem by less than a block for each wave.
/// With `split_locally`, only those that would leave SIMDs idle, and with K split among these.
std::vector<Tiling> tilings(const GemmProblem& problem, const models::Device& device, bool split_locally) {
  constexpr int kAccumulators = 256;  // registers of a lane
  double products_per_cycle = 1;
  for (const isa::Mfma* mfma : shapes_for(problem, device.target())) {
    products_per_cycle = std::max(products_per_cycle, 1.0 * mfma->m * mfma->n * mfma->k / mfma->cycles);
  }
  const double bytes = isa::bits(problem.type) / 8.0;
  const auto edges = [](std::int64_t size, int waves) {
    std::vector<int> all = {kBlockEdge * waves};
    while (all.back() < std::min<std::int64_t>(size, kLongestEdge)) all.push_back(all.back() + all.front());
    return all;
  };
  std::vector<Tiling> result;
  for (const Grid waves : kWaveGrids) {
    const int simds = std::min(waves[0] * waves[1], isa::kSimds);
    if (split_locally && simds == isa::kSimds) continue;
    const int local_split = split_locally ? isa::kSimds / simds : 1;
    const int most_sums = isa::kLanes * kAccumulators * simds / (problem.type == isa::DataType::f64 ? 2 : 1);
    for (const int m : edges(problem.m, waves[0])) {
      for (const int n : edges(problem.n, waves[1])) {
        if (m * n > most_sums) break;
        const double tiles = static_cast<double>(problem.batch) *
                             static_cast<double>(ceil_div(problem.m, m)) *
                             static_cast<double>(ceil_div(problem.n, n));
        const double cost = rough_cost(m, n, waves, simds * local_split, bytes, products_per_cycle);
        result.push_back({m, n, waves, local_split, tiles, cost});
      }
    }
  }
  return result;
}

/// One cache line along K, or half of one where K is too short to fill the pipeline.
int usual_depth(const GemmProblem& problem) {
  constexpr int kLineBits = 1024, kFewestIterations = 4;
  const int depth = kLineBits / isa::bits(problem.type);
  return problem.k < kFewestIterations * depth ? depth / 2 : depth;
}

/// The tiles in order of cost, each with its cheapest wave grid that fits. `rounds` gives the tiles that a
/// compute unit works through, and `distribution` the options that share them out.
Shortlist shortlist(std::vector<Tiling> all, const GemmProblem& problem, std::size_t batch,
                    const auto& rounds, const auto& distribution) {
  std::ranges::stable_sort(all, {}, [&](const Tiling& tiling) { return tiling.cost * rounds(tiling); });
  Shortlist list{.batch = batch};
  std::map<std::pair<int, int>, std::size_t> places;
  const int depth = usual_depth(problem);
  for (const Tiling& tiling : all) {
    const std::size_t place = places.try_emplace({tiling.m, tiling.n}, places.size()).first->second;
    if (place >= kMostBatches * batch) continue;
    list.proposals.resize(std::max(list.proposals.size(), place + 1));
    for (const int k : {depth, depth / 2, 2 * depth}) {
      Json kernel = {{"tile", {tiling.m, tiling.n, k * tiling.local_split}},
                     {"waves", tiling.waves},
                     {"local_split_k", tiling.local_split}};
      kernel.update(distribution(tiling));
      list.proposals[place].push_back(std::move(kernel));
    }
  }
  return list;
}

std::vector<Shortlist> gemm_shortlists(const GemmProblem& problem, const models::Device& device) {
  constexpr std::size_t kWholeBatch = 16, kStreamedBatch = 3, kSplitBatch = 6, kLocalBatch = 3;
  const double units = device.resources().compute_units;
  const std::vector<Tiling> all = tilings(problem, device, false);
  const auto splits = [&](const Tiling& tiling) {
    constexpr double kLeastDepth = 256, kMostSplits = 32;
    const double most = std::min(
        {units / std::max(tiling.tiles, 1.0), static_cast<double>(problem.k) / kLeastDepth, kMostSplits});
    return std::max(static_cast<int>(most), 1);
  };
  std::vector<Tiling> few_tiles;
  std::ranges::copy_if(all, std::back_inserter(few_tiles),
                       [&](const Tiling& tiling) { return splits(tiling) > 1; });
  const auto rounds = [&](const Tiling& t) { return std::ceil(t.tiles / units); };
  const auto whole = [](const Tiling&) { return Json{{"split_k", 1}}; };
  return {shortlist(all, problem, kWholeBatch, rounds, whole),
          shortlist(tilings(problem, device, true), problem, kLocalBatch, rounds, whole),
          shortlist(
              all, problem, kStreamedBatch, [](const Tiling& t) { return t.tiles; },
              [](const Tiling&) { return Json{{"stream_k", true}}; }),
          shortlist(
              few_tiles, problem, kSplitBatch, [&](const Tiling& t) { return 1.0 / splits(t); },
              [&](const Tiling& t) { return Json{{"split_k", splits(t)}}; })};
}

Shortlist attention_shortlist() {
  Shortlist list;
  for (const int waves : {1, 2, 4, 8}) {
    for (const int queries : {32, 64}) {
      for (const int keys : {32, 64, 128}) {
        for (const int buffers : {1, 2}) {
          list.proposals.emplace_back().push_back(
              {{"tile", {waves * queries, keys}}, {"waves", waves}, {"lds_buffers", buffers}});
        }
      }
    }
  }
  list.batch = list.proposals.size();
  return list;
}

/// Options whose values do not depend on the kernel that they change.
const Json& fixed_changes() {
  static const Json kChanges = parse_json(R"([
    {"prefetch_global": 1}, {"prefetch_global": 2}, {"prefetch_local": 0}, {"prefetch_local": 1},
    {"lds_buffers": 1}, {"lds_buffers": 2},
    {"direct_to_lds": []}, {"direct_to_lds": ["a", "b"]}, {"direct_to_vgpr": ["a"]}, {"direct_to_vgpr": ["b"]},
    {"stream_k": true, "split_k": 1}, {"stream_k": false, "split_k": 1},
    {"mapping": 1}, {"mapping": 4}, {"mapping": 8}, {"mapping": 16}
  ])");
  return kChanges;
}

std::string joined(const Json& numbers) {
  if (!numbers.is_array()) return numbers.dump();
  std::vector<std::string> texts;
  for (const Json& number : numbers)
    texts.push_back(number.is_string() ? number.get<std::string>() : number.dump());
  return join(texts, numbers.empty() || numbers[0].is_string() ? "" : "x");
}

}  // namespace

std::vector<Shortlist> shortlists(const kernels::Problem& problem, const models::Device& device) {
  if (const auto* gemm = std::get_if<GemmProblem>(&problem)) return gemm_shortlists(*gemm, device);
  if (std::holds_alternative<kernels::AttentionProblem>(problem)) return {attention_shortlist()};
  return {};
}

std::vector<Proposal> neighbours(const Json& kernel, const std::string& pinned,
                                 const kernels::Problem& problem, const models::Device& device) {
  const auto* gemm = std::get_if<GemmProblem>(&problem);
  if (gemm == nullptr) return {};
  const Json full = parse_json(pinned);
  Json base = kernel.is_object() ? kernel : Json::object();
  for (const char* key : {"tile", "waves", "local_split_k", "split_k", "stream_k"}) base[key] = full.at(key);

  Json changes = fixed_changes();
  const auto [m, n, k] = full.at("tile").get<std::array<int, 3>>();
  for (const int depth : {k / 2, 2 * k}) changes.push_back({{"tile", {m, n, depth}}});
  changes.push_back({{"tile", {n, m, k}}, {"waves", {full.at("waves")[1], full.at("waves")[0]}}});
  for (const Grid waves : kWaveGrids) changes.push_back({{"waves", waves}});
  for (const isa::Mfma* mfma : shapes_for(*gemm, device.target()))
    changes.push_back({{"mfma", {mfma->m, mfma->n, mfma->k}}});
  const int splits = full.at("split_k");
  for (const int other : {splits - 1, splits + 1, 2 * splits})
    changes.push_back({{"stream_k", false}, {"split_k", other}});

  std::vector<Proposal> result;
  for (const Json& change : changes) {
    Proposal& proposal = result.emplace_back();
    Json changed = full;
    changed.update(change);
    if (changed != full) proposal.emplace_back(base).update(change);
  }
  return result;
}

KernelLabel label_of(const std::string& pinned) {
  const Json kernel = parse_json(pinned);
  if (!kernel.contains("tile")) return {"default"};
  KernelLabel label{fmt::format("{}, waves {}", joined(kernel["tile"]), joined(kernel["waves"]))};
  if (kernel.value("stream_k", false)) label.family += ", stream-K";
  if (kernel.value("split_k", 1) > 1) label.family += fmt::format(", split {}", kernel.value("split_k", 1));
  if (const int groups = kernel.value("local_split_k", 1); groups > 1)
    label.family += fmt::format(", local split {}", groups);
  std::vector<std::string> details;
  for (const auto& [key, word] : {std::pair("mfma", "mfma"),
                                  {"prefetch_global", "prefetch"},
                                  {"lds_buffers", "buffers"},
                                  {"direct_to_lds", "to LDS"},
                                  {"direct_to_vgpr", "to VGPR"}}) {
    if (kernel.contains(key) && !kernel[key].empty())
      details.push_back(fmt::format("{} {}", word, joined(kernel[key])));
  }
  label.details = join(details, ", ");
  return label;
}

}  // namespace wavesim::workflows
