// Ping-pong, for two waves on each SIMD. The pass alternates memory phases and compute phases with a barrier
// after each, and half of the waves run one barrier behind: while one wave of a SIMD multiplies at raised
// priority, the other moves data. The longer of the two sets the pace, so the work is dealt out in many ways,
// and the most even is taken. The two barriers that a staggered handover needs lie between any two memory
// phases, so it only has to end in a later one than it starts in.

#include <algorithm>
#include <array>
#include <ranges>
#include <set>
#include <tuple>

#include "scheduler/costs.h"
#include "scheduler/policies/policies.h"
#include "scheduler/policies/target_slots.h"
#include "support/error.h"
#include "support/integers.h"

namespace wavesim::scheduler {

namespace {

constexpr std::array kClusterCounts = {1, 2, 3, 4, 6, 8};
/// How far a phase is filled, in percent of the time that its cluster's MFMAs take.
constexpr std::array kFillings = {50, 65, 80, 100, 125, 160, 200};
constexpr int kTurnCycles = 24;  ///< The matrix core idles this long at each barrier.
constexpr int kLdsLatency = 64;

/// How work is dealt out.
struct Dealing {
  int clusters = 1;
  int filling = 100;
  bool vectors_compute = false;  ///< vector work keeps to the compute phases, and not to the memory phases
};

/// The vertices of each phase. Cluster c is memory phase 2c and then compute phase 2c + 1. A fence lies in a
/// compute phase, and stands for the barrier that ends it; -1 is the last of the pass before.
class Phases {
 public:
  /// `costs` are those of half of the waves, by vertex.
  Phases(const Graph& graph, std::span<const Cost> costs, Dealing dealing)
      : graph_(&graph),
        costs_(costs),
        dealing_(dealing),
        earliest_(graph.vertices(), -1),
        latest_(graph.vertices(), 2 * dealing.clusters - 1),
        work_(2 * static_cast<std::size_t>(dealing.clusters)),
        members_(work_.size()) {
    place_mfmas();
    find_windows();
    deal();
  }

  /// Plans that fit come first, among them the faster, and then the more even.
  auto rank() const {
    int cycles = 0;
    int longest = 0;
    for (int c = 0; c < dealing_.clusters; ++c) {
      cycles += turn_cycles(c) + kTurnCycles;
      longest = std::max(longest, turn_cycles(c));
    }
    return std::tuple(!fits_, cycles, longest);
  }

  Order arrange() const;

 private:
  bool is_memory(int vertex) const {
    return graph_->is(vertex, Role::lds_read) || graph_->is(vertex, Role::lds_write) ||
           graph_->is(vertex, Role::global_read);
  }
  /// Whether the vertex may not lie in this kind of phase. Vector and scalar work may lie in either.
  bool is_barred(int vertex, int phase) const {
    if (phase % 2 == 0) return graph_->is_fence(vertex);
    return is_memory(vertex) || (phase < 0 && !graph_->is_fence(vertex));
  }
  int first_mfma(int cluster) const {
    return ceil_div(cluster * static_cast<int>(graph_->of(Role::mfma).size()), dealing_.clusters);
  }

  void place_mfmas() {
    for (int c = 0; c < dealing_.clusters; ++c) {
      for (int i = first_mfma(c); i < first_mfma(c + 1); ++i) {
        const int mfma = graph_->of(Role::mfma)[i];
        earliest_[mfma] = latest_[mfma] = 2 * c + 1;
        work_[2 * c + 1].add(costs_[mfma]);
      }
    }
  }

  void find_windows() {
    for (const int vertex : graph_->sequence() | std::views::reverse) {
      if (graph_->is(vertex, Role::mfma)) continue;
      for (const Edge& edge : graph_->successors_in_pass(vertex))
        latest_[vertex] = std::min(latest_[vertex], latest_[edge.to]);
      if (is_barred(vertex, latest_[vertex])) --latest_[vertex];
    }
    for (const int vertex : graph_->sequence()) {
      if (graph_->is(vertex, Role::mfma)) continue;
      for (const Edge& edge : graph_->predecessors_in_pass(vertex))
        earliest_[vertex] = std::max(earliest_[vertex], earliest_[edge.from]);
      if (is_barred(vertex, earliest_[vertex])) ++earliest_[vertex];
      fits_ &= earliest_[vertex] <= latest_[vertex];
      if (awaits_load(vertex)) earliest_[vertex] = latest_[vertex];
    }
  }

  /// What waits for a global read that may be under way for less than a pass goes as late as it may.
  bool awaits_load(int vertex) const {
    if (graph_->is_fence(vertex)) return graph_->is(graph_->handover_of(vertex).before[0], Role::global_read);
    return std::ranges::any_of(graph_->predecessors_in_pass(vertex), [&](const Edge& edge) {
      return edge.kind == Edge::Kind::value && graph_->is(edge.from, Role::global_read);
    });
  }

  /// How long the work takes when it has the wave to itself.
  static int cycles_of(const Cost& work) {
    const int lds = work.on(Resource::lds);
    // Global reads come last, when the LDS is about halfway through its work.
    return std::max({work.issue, lds > 0 ? lds + kLdsLatency : 0, lds / 2 + work.on(Resource::memory)});
  }

  /// The time from one barrier to the next, with half of the waves in each phase of the cluster.
  int turn_cycles(int cluster) const {
    const Cost& moving = work_[2 * cluster];
    const Cost& compute = work_[2 * cluster + 1];
    // Vector work yields to the other wave's, and all that follows it in the phase waits too.
    const int valu = compute.on(Resource::valu) + (moving.on(Resource::valu) > 0 ? moving.issue : 0);
    return std::max({compute.on(Resource::matrix), compute.issue, cycles_of(moving), valu});
  }

  bool goes_in(int vertex, int phase) const {
    if (latest_[vertex] <= phase) return true;
    if (earliest_[vertex] > phase || is_barred(vertex, phase)) return false;
    if (graph_->is_fence(vertex) || graph_->is(vertex, Role::scalar)) return true;
    if (graph_->is(vertex, Role::vector)) {
      if ((phase % 2 != 0) != dealing_.vectors_compute) return false;
      if (latest_[vertex] == phase + 1) return true;
    }
    Cost more = work_[phase];
    more.add(costs_[vertex]);
    const int room = work_[phase | 1].on(Resource::matrix) * dealing_.filling / 100;
    return cycles_of(more) <= std::max(room, cycles_of(work_[phase]));
  }

  /// Fills the phases in turn, the nearest deadline first.
  void deal() {
    std::vector<std::size_t> missing(graph_->vertices());
    std::set<std::pair<int, int>> ready;
    for (int vertex = 0; vertex < graph_->vertices(); ++vertex) {
      missing[vertex] = graph_->predecessors_in_pass(vertex).size();
      if (missing[vertex] == 0) ready.emplace(latest_[vertex], vertex);
    }
    for (int phase = -1; phase < 2 * dealing_.clusters; ++phase) {
      std::set<std::pair<int, int>> left;
      while (!ready.empty()) {
        auto node = ready.extract(ready.begin());
        const int vertex = node.value().second;
        if (!goes_in(vertex, phase)) {
          left.insert(std::move(node));
          continue;
        }
        if (!graph_->is(vertex, Role::mfma)) {
          members_[std::max(phase, 0)].push_back(vertex);
          work_[std::max(phase, 0)].add(costs_[vertex]);
        }
        for (const Edge& edge : graph_->successors_in_pass(vertex)) {
          if (--missing[edge.to] == 0) ready.emplace(latest_[edge.to], edge.to);
        }
      }
      ready = std::move(left);
    }
  }

  const Graph* graph_;
  std::span<const Cost> costs_;
  Dealing dealing_;
  std::vector<int> earliest_, latest_;
  std::vector<Cost> work_;                 ///< by phase
  std::vector<std::vector<int>> members_;  ///< by phase, without the MFMAs; those of -1 count to 0
  bool fits_ = true;                       ///< no operation is forced into the wrong kind of phase
};

Order Phases::arrange() const {
  // The order within the slot between two compute phases.
  constexpr double kFiller = 0.05, kLower = 0.1, kClose = 0.2, kReads = 0.3, kWrites = 0.4, kLoads = 0.5,
                   kVector = 0.6, kOpen = 0.8, kRaise = 0.9;
  TargetSlots targets(*graph_);
  for (int c = 0; c < dealing_.clusters; ++c) {
    const int before = first_mfma(c) - 1;
    const int last = first_mfma(c + 1) - 1;
    targets.add(before + kClose, OrderEntry::barrier());
    for (const int vertex : members_[2 * c]) {
      if (graph_->is_fence(vertex)) targets.set(vertex, before + kClose);
      if (graph_->is(vertex, Role::lds_read)) targets.set(vertex, before + kReads);
      if (graph_->is(vertex, Role::lds_write)) targets.set(vertex, before + kWrites);
      if (graph_->is(vertex, Role::global_read)) targets.set(vertex, before + kLoads);
      if (graph_->is(vertex, Role::vector)) targets.set(vertex, before + kVector);
    }
    targets.add(before + kOpen, OrderEntry::barrier());
    targets.add(before + kRaise, OrderEntry::priority(1));
    int fillers = 0;
    for (const int vertex : members_[2 * c + 1]) fillers += costs_[vertex].issue;
    int issued = 0;
    for (const int vertex : members_[2 * c + 1]) {
      const int slot = first_mfma(c) + issued * (last - before) / std::max(fillers, 1);
      if (graph_->is_fence(vertex)) targets.set(vertex, last + kClose);
      if (graph_->is(vertex, Role::vector)) targets.set(vertex, slot + kFiller);
      issued += costs_[vertex].issue;
    }
    targets.add(last + kLower, OrderEntry::priority(0));
  }
  return std::move(targets).arrange(true);
}

std::vector<Cost> costs_of_half(const PolicyInput& input) {
  std::vector<Cost> costs(input.graph.vertices());
  for (int operation = 0; operation < input.graph.operations(); ++operation)
    costs[operation] = cost_of(input.graph.operation(operation), 1, input.device, input.waves / 2);
  return costs;
}

/// For each number of clusters, the best plan.
std::vector<Phases> plans(const Graph& graph, std::span<const Cost> costs) {
  std::vector<Phases> best;
  for (const int clusters : kClusterCounts) {
    if (clusters > 1 && clusters > std::ssize(graph.of(Role::mfma))) break;
    std::vector<Phases> filled;
    for (const int filling : kFillings) {
      filled.emplace_back(graph, costs, Dealing{clusters, filling});
      if (!graph.of(Role::vector).empty())
        filled.emplace_back(graph, costs, Dealing{clusters, filling, true});
    }
    best.push_back(std::move(*std::ranges::min_element(filled, {}, &Phases::rank)));
  }
  return best;
}

}  // namespace

Order pingpong(const PolicyInput& input) {
  if (!input.can_stagger) {
    fail(
        "schedule.policy: pingpong needs two waves on each SIMD, but the workgroup has {} in all; use 8 "
        "waves",
        input.waves);
  }
  const std::vector<Cost> costs = costs_of_half(input);
  return std::ranges::min(plans(input.graph, costs), {}, &Phases::rank).arrange();
}

std::vector<Order> pingpong_variants(const PolicyInput& input) {
  if (!input.can_stagger) return {};
  const std::vector<Cost> costs = costs_of_half(input);
  std::vector<Order> orders;
  for (const Phases& plan : plans(input.graph, costs)) orders.push_back(plan.arrange());
  return orders;
}

}  // namespace wavesim::scheduler
