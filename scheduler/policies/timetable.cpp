#include "scheduler/policies/timetable.h"

#include <algorithm>
#include <cmath>
#include <queue>

#include "scheduler/dependences.h"
#include "scheduler/split_writes.h"

namespace wavesim::scheduler {

namespace {

// These two are allowances for what depends on other waves and on the caches, which a plan cannot know.
constexpr int kBarrierCycles = 12;
constexpr int kLoadLatency = 300;  ///< about that of an L2 hit
// The plan leaves this many cycles between an MFMA and dependent vector work, so that few nops are needed.
// The nops themselves come later, from the hazard rules.
constexpr int kRoomBeforeMfma = 8, kRoomAfterMfma = 12;

/// A resource whose users take turns. A backward sweep counts in negated time from the end of the pass.
class Turns {
 public:
  Turns(bool forward, double period) : forward_(forward), free_(forward ? 0 : -period) {}

  /// When a turn of this length can start.
  double next(double cycles) const { return cycles == 0 ? -HUGE_VAL : free_ + (forward_ ? 0 : cycles); }
  void take(double start, double cycles) {
    if (cycles > 0) free_ = std::max(free_, start - (forward_ ? 0 : cycles)) + cycles;
  }

 private:
  bool forward_;
  double free_;
};

}  // namespace

Timetable::Timetable(const PolicyInput& input, const ListTuning& tuning)
    : graph_(input.graph), tuning_(tuning), entries_(graph_.vertices()) {
  set_costs(input);
  set_period();

  std::vector<double> latest(graph_.vertices(), period_);
  std::vector<double> earliest(graph_.vertices(), 0);
  double time = 0;
  for (const int mfma : graph_.of(Role::mfma)) {
    latest[mfma] = earliest[mfma] = time;
    time += slot_cycles(mfma);
  }
  // The first sweep gives the deadlines in the next pass, which bound those of the second.
  const std::vector<double> next_pass = sweep(false, latest);
  for (int vertex = 0; vertex < graph_.vertices(); ++vertex) {
    if (graph_.is(vertex, Role::mfma)) continue;
    for (const Edge& edge : graph_.successors(vertex)) {
      if (edge.distance == 0) continue;
      latest[vertex] = std::min(latest[vertex], period_ + std::max(next_pass[edge.to], 0.0) - latency(edge));
    }
  }
  latest = sweep(false, latest);
  for (int vertex = 0; vertex < graph_.vertices(); ++vertex) entries_[vertex].deadline = latest[vertex];
  set_releases(sweep(true, earliest));
}

double Timetable::latency(const Edge& edge) const {
  const Cost& from = entries_[edge.from].cost;
  const bool awaits = edge.kind == Edge::Kind::value || graph_.is_fence(edge.to);
  if (awaits && from.on(Resource::memory) > 0) return edge.distance == 0 ? kLoadLatency : 0;
  if (graph_.is_fence(edge.to)) return from.on(Resource::lds) > 0 ? tuning_.lds_latency : 0;
  if (edge.kind != Edge::Kind::value) return 0;
  if (from.on(Resource::lds) > 0) return tuning_.lds_latency;
  if (graph_.is(edge.from, Role::mfma))
    return graph_.is(edge.to, Role::mfma) ? 0 : from.on(Resource::matrix) + kRoomAfterMfma;
  return graph_.is(edge.from, Role::vector) && graph_.is(edge.to, Role::mfma) ? kRoomBeforeMfma : 0;
}

void Timetable::set_costs(const PolicyInput& input) {
  int shadow = 0;
  for (int vertex = 0; vertex < graph_.vertices(); ++vertex) {
    Cost& cost = entries_[vertex].cost;
    cost = graph_.is_fence(vertex) ? Cost{kBarrierCycles}
                                   : cost_of(graph_.operation(vertex), 1, input.device, input.waves);
    shadow = std::max(shadow, cost.on(Resource::matrix) - cost.issue);
  }
  // With a second wave on the SIMD, that wave's MFMAs run while a write holds this one.
  for (const int write : graph_.of(Role::lds_write)) {
    Entry& entry = entries_[write];
    const int most = input.only_reorders ? 1 : most_parts(graph_.operation(write));
    const auto too_wide = [&] {
      return tuning_.parts > 0 ? entry.parts < tuning_.parts : entry.parts < 2 && entry.cost.issue > shadow;
    };
    while (entry.parts < most && too_wide()) {
      entry.parts *= 2;
      entry.cost = cost_of(graph_.operation(write), entry.parts, input.device, input.waves);
    }
  }
}

void Timetable::set_period() {
  Cost all;
  Cost mfmas;
  for (int vertex = 0; vertex < graph_.vertices(); ++vertex) {
    const Entry& entry = entries_[vertex];
    all.add(entry.cost, entry.parts);
    if (graph_.is(vertex, Role::mfma)) mfmas.add(entry.cost);
  }
  // About every other result from memory needs a wait, which takes an issue slot too.
  const auto awaited = graph_.of(Role::lds_read).size() + graph_.of(Role::global_read).size();
  period_ = std::max(all.issue + static_cast<int>(awaited) * kIssueCycles / 2, std::ranges::max(all.busy));
  // Vector work comes in chains and in several lengths, so it cannot fill every slot.
  constexpr double kFullestValu = 0.9;
  if (all.on(Resource::valu) > mfmas.on(Resource::valu))
    period_ = std::max(period_, mfmas.on(Resource::valu) +
                                    (all.on(Resource::valu) - mfmas.on(Resource::valu)) / kFullestValu);
  stretch_ = period_ / std::max(all.on(Resource::matrix), 1);
  filler_stretch_ = period_ / std::max(period_ - mfmas.issue, 1.0);
  valu_stretch_ = period_ / std::max(period_ - mfmas.on(Resource::valu), 1.0);

  const auto pace = [&](Resource resource, double wanted) {
    constexpr double kFullest = 0.75;  // of a pass, as barriers close the rest
    return std::clamp(kFullest * period_ / std::max(all.on(resource), 1), 1.0, std::max(wanted, 1.0));
  };
  for (Entry& entry : entries_) {
    entry.lds_gap = entry.cost.on(Resource::lds) * pace(Resource::lds, tuning_.lds_pace);
    entry.memory_gap = entry.cost.on(Resource::memory) * pace(Resource::memory, tuning_.load_pace);
  }
}

/// The cycles for which the operation, or one part of a split write, keeps other work out of the MFMAs'
/// shadows.
double Timetable::issue_cycles(const Entry& entry) const {
  return std::max(entry.cost.issue * filler_stretch_, entry.cost.on(Resource::valu) * valu_stretch_);
}

/// Going forward, returns the earliest start of each vertex, and going backward the latest. Vertices that
/// share a resource take turns, and none passes its `bound`. MFMAs stay at their bounds.
std::vector<double> Timetable::sweep(bool forward, const std::vector<double>& bound) const {
  // Backwards, times are negated, so one rule serves both ways.
  const double sign = forward ? 1 : -1;
  const auto edges_of = [&](int vertex, bool onward) {
    return onward == forward ? graph_.successors_in_pass(vertex) : graph_.predecessors_in_pass(vertex);
  };
  std::vector<double> time(bound.size());
  std::vector<std::size_t> missing(bound.size());
  std::priority_queue<std::pair<double, int>, std::vector<std::pair<double, int>>, std::greater<>> ready;
  const auto offer = [&](int vertex) { ready.emplace(time[vertex], forward ? vertex : -vertex); };
  for (int vertex = 0; vertex < graph_.vertices(); ++vertex) {
    time[vertex] = sign * bound[vertex];
    missing[vertex] = edges_of(vertex, false).size();
    if (missing[vertex] == 0) offer(vertex);
  }

  Turns wave(forward, period_), lds(forward, period_), memory(forward, period_);
  while (!ready.empty()) {
    const int vertex = std::abs(ready.top().second);
    ready.pop();
    double length = 0;
    if (!graph_.is(vertex, Role::mfma)) {
      const Entry& entry = entries_[vertex];
      const double issue = issue_cycles(entry);
      const double in_wave = issue * entry.parts;
      const double in_lds = entry.lds_gap * entry.parts;
      const double in_memory = entry.memory_gap * entry.parts;
      length = (entry.parts - 1) * std::max(issue, entry.lds_gap) + issue;
      const double unhindered = time[vertex] + (forward ? 0 : length);
      time[vertex] = std::max({unhindered, wave.next(in_wave), lds.next(in_lds), memory.next(in_memory)});
      // Issue slots are shared with whatever is ready, so one that waits for the LDS holds up nothing else.
      wave.take(unhindered, in_wave);
      lds.take(time[vertex], in_lds);
      memory.take(time[vertex], in_memory);
    }
    for (const Edge& edge : edges_of(vertex, true)) {
      const int next = forward ? edge.to : edge.from;
      if (!graph_.is(next, Role::mfma)) {
        time[next] = std::max(time[next], time[vertex] + (forward ? length : 0) + latency(edge));
      }
      if (--missing[next] == 0) offer(next);
    }
  }
  for (double& value : time) value *= sign;
  return time;
}

/// The passes between a global read and this vertex, if it waits for one; else -1.
int Timetable::load_distance(int vertex) const {
  if (graph_.is_fence(vertex)) {
    const Handover& handover = graph_.handover_of(vertex);
    return graph_.is(handover.before[0], Role::global_read) ? handover.distance : -1;
  }
  for (const Edge& edge : graph_.predecessors(vertex)) {
    if (edge.kind == Edge::Kind::value && graph_.is(edge.from, Role::global_read)) return edge.distance;
  }
  return -1;
}

/// What waits for a global read of its own pass goes as late as it may. Refills whose loads have a whole pass
/// either way are spread over their window, which keeps the memory queues short.
void Timetable::set_releases(const std::vector<double>& earliest) {
  std::vector<int> refills;
  for (int vertex = 0; vertex < graph_.vertices(); ++vertex) {
    if (graph_.is(vertex, Role::mfma)) continue;
    const int distance = load_distance(vertex);
    const bool fills = graph_.is_fence(vertex) && graph_.handover_of(vertex).fills;
    const bool direct =
        graph_.is(vertex, Role::global_read) && graph_.stages() > 2 && loads_to_lds(graph_.operation(vertex));
    if (distance == 0 || fills) {
      entries_[vertex].release = entries_[vertex].deadline;
    } else if (distance > 0 || direct) {
      refills.push_back(vertex);
    }
  }
  for (std::size_t i = 0; i < refills.size(); ++i) {
    Entry& entry = entries_[refills[i]];
    const double share =
        tuning_.spread * (static_cast<double>(i) + 0.5) / static_cast<double>(refills.size());
    entry.release = std::min(std::lerp(earliest[refills[i]], entry.deadline, share), entry.deadline);
  }
}

}  // namespace wavesim::scheduler
