// List scheduling around the MFMAs, which keep their order. It steps through one wave's pass with a clock,
// and fills each MFMA's shadow with the ready operations that fit there, the nearest deadline first. One that
// is past its deadline goes in even if it does not fit. Deadlines and release times come from the timetable.

#include <algorithm>
#include <limits>

#include "models/core_timing.h"
#include "scheduler/dependences.h"
#include "scheduler/policies/policies.h"
#include "scheduler/policies/timetable.h"

namespace wavesim::scheduler {

namespace {

constexpr double kUnready = std::numeric_limits<double>::infinity();

/// A counter of loads in flight, which return in order, so a wait for one covers all before it.
struct Counter {
  int issued = 0;
  int awaited = 0;
};

class ListScheduler {
 public:
  ListScheduler(const PolicyInput& input, const ListTuning& tuning)
      : graph_(input.graph),
        table_(input, tuning),
        share_barriers_(tuning.share_barriers),
        grace_(tuning.grace),
        valu_to_memory_(input.device.core().interlocks.valu_to_memory),
        state_(graph_.vertices()),
        order_{.early_waits = !input.only_reorders} {
    for (int vertex = 0; vertex < graph_.vertices(); ++vertex) {
      state_[vertex].missing = static_cast<int>(graph_.predecessors_in_pass(vertex).size());
      if (state_[vertex].missing == 0) offer(vertex);
    }
  }

  Order run() && {
    for (const int mfma : graph_.of(Role::mfma)) {
      while (fill_before(mfma)) {
      }
      issue_mfma(mfma);
    }
    while (!ready_.empty()) fill_before(-1);
    add_missing_barriers(graph_, order_);
    return std::move(order_);
  }

 private:
  struct State {
    int missing = 0;   ///< predecessors yet to issue
    double ready = 0;  ///< when its inputs arrive
    int part = 0;      ///< how many have issued; 1 for a fence that a barrier has served
    int ticket = 0;    ///< its place on its counter
  };

  void offer(int vertex) {
    if (graph_.is(vertex, Role::mfma)) return;
    const auto key = [&](int v) { return std::pair(table_[v].deadline, v); };
    ready_.insert(std::ranges::lower_bound(ready_, key(vertex), {}, key), vertex);
  }

  Counter* counter_of(int vertex) {
    const Cost& cost = table_[vertex].cost;
    return cost.on(Resource::memory) > 0 ? &loads_ : cost.on(Resource::lds) > 0 ? &lds_ : nullptr;
  }

  /// The cycles of the s_waitcnt that the vertex will need; with `commit`, it is issued.
  int wait_cycles(int vertex, bool commit) {
    int cycles = 0;
    for (const Edge& edge : graph_.predecessors(vertex)) {
      Counter* counter = counter_of(edge.from);
      if (counter == nullptr || (edge.kind != Edge::Kind::value && !graph_.is_fence(vertex))) continue;
      // Of the last pass only global reads are still in flight, and a write's first part waits for them.
      const bool arrived = edge.distance > 0 ? state_[vertex].part > 0 || counter == &lds_
                                             : state_[edge.from].ticket <= counter->awaited;
      if (arrived) continue;
      cycles = kIssueCycles;
      if (commit && edge.distance == 0) counter->awaited = state_[edge.from].ticket;
    }
    return cycles;
  }

  /// Returns wait_cycles, or 0 if the wait will move to the slot before.
  int own_wait(int vertex, bool commit) {
    const int cycles = wait_cycles(vertex, commit);
    const bool hoisted =
        order_.early_waits && slot_empty_ && (graph_.is_fence(vertex) || graph_.is(vertex, Role::lds_write));
    return hoisted ? 0 : cycles;
  }

  /// When the vertex could start without stalling its wave or crowding a queue.
  double free_start(int vertex) const {
    const Timetable::Entry& entry = table_[vertex];
    double start = std::max({now_, state_[vertex].ready, entry.release + delay_});
    if (entry.lds_gap > 0) start = std::max({start, lds_free_, valu_clear_});
    if (entry.memory_gap > 0) start = std::max({start, memory_free_, valu_clear_});
    if (entry.cost.on(Resource::valu) > 0) start = std::max(start, valu_free_);
    return share_barriers_ && graph_.is_fence(vertex) ? std::max(start, twins_ready(vertex)) : start;
  }

  /// The time from which this fence can share a barrier with its twins, which hand over in the same
  /// direction.
  double twins_ready(int fence) const {
    double time = 0;
    for (const int twin : graph_.fences()) {
      if (state_[twin].part > 0 || graph_.handover_of(twin).fills != graph_.handover_of(fence).fills)
        continue;
      time = std::max(time, state_[twin].missing > 0 ? table_[fence].deadline + delay_ : state_[twin].ready);
    }
    return time;
  }

  /// Issues one operation before `mfma`, which is -1 after the last. False if none should go there.
  bool fill_before(int mfma) {
    const bool blocked = mfma < 0 || state_[mfma].missing > 0;
    const double close =
        blocked ? kUnready : std::max(matrix_free_, state_[mfma].ready) - wait_cycles(mfma, false);
    const double due = mfma < 0 ? kUnready : table_[mfma].deadline;
    int best = -1;
    double best_start = kUnready;
    for (const int vertex : ready_) {
      const Timetable::Entry& entry = table_[vertex];
      const bool overdue = entry.deadline + state_[vertex].part * entry.lds_gap + grace_ < due;
      double start = free_start(vertex);
      if (overdue) start = std::min(start, std::max(now_, state_[vertex].ready));
      if (start >= best_start || start > close) continue;
      const bool fits = !slot_closed_ && start + entry.cost.issue + own_wait(vertex, false) <= close;
      // What is too long for any shadow costs least in an empty one.
      if (!fits && !overdue && !blocked && !(slot_empty_ && start <= now_)) continue;
      best = vertex;
      best_start = start;
      if (start <= now_) break;
    }
    if (best >= 0) issue(best, best_start);
    return best >= 0;
  }

  void issue_mfma(int mfma) {
    const Timetable::Entry& entry = table_[mfma];
    const double start = std::max({now_ + wait_cycles(mfma, true), matrix_free_, state_[mfma].ready});
    delay_ = start - entry.deadline;
    now_ = start + entry.cost.issue;
    matrix_free_ = start + table_.slot_cycles(mfma);
    valu_free_ = std::max(start, valu_free_) + entry.cost.on(Resource::valu);
    slot_empty_ = true;
    slot_closed_ = false;
    order_.steps.push_back({mfma});
    finish(mfma);
  }

  void issue(int vertex, double start) {
    const Timetable::Entry& entry = table_[vertex];
    start += own_wait(vertex, true);
    now_ = start + entry.cost.issue;
    slot_empty_ = false;
    if (graph_.is_fence(vertex)) return issue_barrier(vertex);

    if (entry.lds_gap > 0) lds_free_ = start + entry.lds_gap;
    if (entry.memory_gap > 0) memory_free_ = start + entry.memory_gap;
    if (entry.cost.on(Resource::valu) > 0) {
      valu_free_ = std::max(start, valu_free_) + entry.cost.on(Resource::valu);
      valu_clear_ = now_ - kIssueCycles + valu_to_memory_;
    }
    if (Counter* counter = counter_of(vertex)) state_[vertex].ticket = ++counter->issued;
    order_.steps.push_back(OrderEntry::part_of(vertex, state_[vertex].part, entry.parts));
    if (++state_[vertex].part == entry.parts) retire(vertex);
  }

  /// One barrier serves every fence that is ready for it, unless that would cut short a global read's time.
  void issue_barrier(int fence) {
    slot_closed_ = true;
    if (order_.steps.empty() || !order_.steps.back().is_barrier())
      order_.steps.push_back(OrderEntry::barrier());
    for (const int other : std::vector(ready_)) {
      if (!graph_.is_fence(other)) continue;
      const bool twin = share_barriers_ && graph_.handover_of(other).fills == graph_.handover_of(fence).fills;
      if (other != fence && !twin && std::max(state_[other].ready, table_[other].release + delay_) > now_)
        continue;
      state_[other].part = 1;
      retire(other);
    }
  }

  void retire(int vertex) {
    std::erase(ready_, vertex);
    finish(vertex);
  }

  void finish(int vertex) {
    for (const Edge& edge : graph_.successors_in_pass(vertex)) {
      State& next = state_[edge.to];
      next.ready = std::max(next.ready, now_ + table_.latency(edge));
      if (--next.missing == 0) offer(edge.to);
    }
  }

  const Graph& graph_;
  Timetable table_;
  bool share_barriers_;
  int grace_;
  int valu_to_memory_;
  std::vector<State> state_;
  std::vector<int> ready_;  ///< by deadline, without MFMAs
  Order order_;
  Counter lds_, loads_;
  double now_ = 0;
  double delay_ = 0;  ///< how far the MFMAs lag the timetable
  double matrix_free_ = 0, valu_free_ = 0, lds_free_ = 0, memory_free_ = 0;
  double valu_clear_ = 0;  ///< when an LDS or memory instruction may follow the last vector one
  bool slot_empty_ = false;
  bool slot_closed_ = false;  ///< A barrier closes a slot, since all waves would then crowd the same unit.
};

}  // namespace

ListTuning usual_tuning(const Graph& graph) {
  // A load direct to LDS cannot start until its buffer has been read, so each operand is freed on its own.
  const auto is_direct = [&](int load) { return loads_to_lds(graph.operation(load)); };
  if (std::ranges::any_of(graph.of(Role::global_read), is_direct))
    return {.lds_pace = 1.2, .share_barriers = false};
  return {};
}

Order list(const PolicyInput& input, const ListTuning& tuning) { return ListScheduler(input, tuning).run(); }

}  // namespace wavesim::scheduler
