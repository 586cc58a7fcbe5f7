#include "traces/main_loop.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace wavesim::traces {
namespace {

/// Marks the steady iterations among those of one pass through the loop.
void mark_steady(std::span<Iteration> iterations, const WeightedWave& wave) {
  const auto issues = [](const Iteration& iteration) { return iteration.end - iteration.begin; };
  std::size_t end = iterations.size();
  if (end >= 4 || (end >= 2 && issues(iterations[end - 1]) < issues(iterations[end - 2]))) --end;
  const std::size_t first = end >= 8 ? 2 : end >= 2 ? 1 : 0;
  const double plain_count = wave.count(iterations.back().begin);
  for (std::size_t i = 0; i < iterations.size(); ++i) {
    const bool stands_for_skipped = wave.count(iterations[i].begin) > plain_count;
    iterations[i].steady = (i >= first && i < end) || stands_for_skipped;
  }
}

class LoopProfiler {
 public:
  LoopProfiler(const Run& run, const isa::ControlFlow& flow, std::span<const WeightedWave> waves,
               std::span<const int> copies)
      : run_(run), waves_(waves), size_(run.program->instructions.size()), header_of_(size_, -1) {
    for (const int copy : copies) {
      const isa::Loop& loop = flow.loops[copy];
      loop_.headers.push_back(loop.header);
      for (const int block : loop.blocks) {
        std::fill(header_of_.begin() + flow.blocks[block].begin, header_of_.begin() + flow.blocks[block].end,
                  loop.header);
      }
    }
    loop_.header = loop_.headers.front();
  }

  MainLoop finish(std::span<const SimdActivity> simds) && {
    for (int wave = 0; wave < std::ssize(waves_); ++wave) find_iterations(wave);
    drop_lone_iterations();
    add_steady_iterations();
    for (const SimdActivity& simd : simds) {
      add_matrix_gaps(simd);
      for (const int wave : simd.waves) add_hidden(simd, wave);
    }
    total_iteration();
    total_matrix_core(std::ranges::any_of(simds, [&](const SimdActivity& simd) { return is_shared(simd); }));
    choose_typical();
    list_steps();
    return std::move(loop_);
  }

 private:
  void find_iterations(int number) {
    const WeightedWave& wave = waves_[number];
    auto& found = loop_.iterations;
    const std::size_t first_of_wave = found.size();
    for (int i = 0; i < wave.size();) {
      const int header = wave.instruction(i);
      if (header_of_[header] != header) {
        ++i;
        continue;
      }
      const std::size_t first_of_pass = found.size();
      while (i < wave.size() && wave.instruction(i) == header) {
        const int begin = i++;
        while (i < wave.size() && wave.instruction(i) != header && header_of_[wave.instruction(i)] == header)
          ++i;
        found.push_back({number, static_cast<int>(found.size() - first_of_wave), begin, i,
                         ready_at(wave.run(), i) - ready_at(wave.run(), begin)});
        loop_.trip_count += wave.count(begin);
      }
      mark_steady(std::span(found).subspan(first_of_pass), wave);
    }
    if (found.size() > first_of_wave) ++entered_;
  }

  bool is_shown(const Iteration& iteration) const {
    return waves_[iteration.wave].instruction(iteration.begin) == loop_.header;
  }

  /// A pass of one iteration is all warm-up, so it counts only if there is nothing better.
  void drop_lone_iterations() {
    const auto is_lone = [&](const Iteration& iteration) {
      const WeightedWave& wave = waves_[iteration.wave];
      const bool repeats = iteration.begin > 0 && header_of_[wave.instruction(iteration.begin - 1)] ==
                                                      wave.instruction(iteration.begin);
      return !repeats && wave.count(iteration.begin) == 1;
    };
    const auto is_better = [&](const Iteration& iteration) {
      return iteration.steady && is_shown(iteration) && !is_lone(iteration);
    };
    if (std::ranges::none_of(loop_.iterations, is_better)) return;
    for (Iteration& iteration : loop_.iterations) iteration.steady = iteration.steady && !is_lone(iteration);
  }

  void choose_typical() {
    const auto distance = [&](const Iteration& iteration) {
      return std::pair(!iteration.steady || !is_shown(iteration),
                       std::abs(static_cast<double>(iteration.cycles) - loop_.cycles_per_iteration));
    };
    loop_.typical =
        static_cast<int>(std::ranges::min_element(loop_.iterations, {}, distance) - loop_.iterations.begin());
  }

  void add_steady_iterations() {
    for (const WeightedWave& wave : waves_) steady_.emplace_back(wave.size(), false);
    for (const Iteration& iteration : loop_.iterations) {
      if (!iteration.steady) continue;
      const WeightedWave& wave = waves_[iteration.wave];
      const auto& issues = wave.run().issues;
      std::fill(steady_[iteration.wave].begin() + iteration.begin,
                steady_[iteration.wave].begin() + iteration.end, true);
      steady_iterations_ += wave.count(iteration.begin);
      if (is_shown(iteration)) shown_iterations_ += wave.count(iteration.begin);
      for (int i = iteration.begin; i < iteration.end; ++i) {
        const Issue& issue = issues[i];
        wave.charge(i, costs_[issue.instruction]);
        recorded_cycles_ +=
            wave.count(i) * static_cast<double>(issue.issue + kSlot - ready_at(wave.run(), i));
        if (issue.waited_for >= 0) {
          blocked_[{issue.instruction, issues[issue.waited_for].instruction}] +=
              wave.count(i) * static_cast<double>(issue.issue - issue.attempt);
        }
      }
    }
  }

  /// Each MFMA owns the gap before it, so that no idle cycle is charged twice.
  void add_matrix_gaps(const SimdActivity& simd) {
    for (std::size_t i = 0; i < simd.matrix.size(); ++i) {
      const MatrixSpan& span = simd.matrix[i];
      if (!steady_[span.wave][span.issue]) continue;
      const double count = waves_[span.wave].count(span.issue);
      busy_ += count * static_cast<double>(span.end - span.begin);
      recorded_busy_ += static_cast<double>(span.end - span.begin);
      charge_gap(span, i > 0 ? simd.matrix[i - 1].end : run_.waves[span.wave].begin, count);
    }
  }

  /// Walks back from the MFMA through what its wave did since `from`, as long as that was in the loop.
  void charge_gap(const MatrixSpan& span, Cycle from, double count) {
    const WaveRun& wave = run_.waves[span.wave];
    for (int i = span.issue; i >= 0 && wave.issues[i].issue + kSlot > from; --i) {
      const Issue& issue = wave.issues[i];
      if (header_of_[issue.instruction] < 0) break;
      const auto add = [&](Cause cause, Cycle begin, Cycle end) {
        const Cycle overlap = std::min(end, span.begin) - std::max(begin, from);
        if (overlap > 0) idle_[issue.instruction].cycles[cause] += count * static_cast<double>(overlap);
      };
      add(issue.idle, ready_at(wave, i), issue.attempt);
      add(issue.stall, issue.attempt, issue.issue);
      add(Cause::none, issue.issue, issue.issue + kSlot);
    }
  }

  void add_hidden(const SimdActivity& simd, int number) {
    const WeightedWave& wave = waves_[number];
    auto span = std::ranges::upper_bound(simd.matrix, wave.run().begin, {}, &MatrixSpan::end);
    for (int i = 0; i < wave.size(); ++i) {
      const Issue& issue = wave.run().issues[i];
      while (span != simd.matrix.end() && span->end <= issue.issue) ++span;
      if (span == simd.matrix.end()) return;
      if (steady_[number][i] && span->begin <= issue.issue) hidden_[issue.instruction] += wave.count(i);
    }
  }

  void total_iteration() {
    const auto matrix = matrix_cycles(*run_.program);
    for (std::size_t i = 0; i < size_; ++i) {
      const double executions = costs_[i].executions / steady_iterations_;
      loop_.stalls += costs_[i].cycles;
      loop_.instructions += executions;
      loop_.mfmas += matrix[i] > 0 ? executions : 0;
      loop_.mfma_cycles += executions * matrix[i];
      if (run_.program->instructions[i].unit() == isa::Unit::valu) {
        loop_.hidden_valu += hidden_[i] / steady_iterations_;
        loop_.exposed_valu += (costs_[i].executions - hidden_[i]) / steady_iterations_;
      }
    }
    loop_.stalls *= 1 / steady_iterations_;
    loop_.cycles_per_iteration = loop_.stalls.total();
    loop_.trip_count /= entered_;
  }

  /// Whether two workgroups were on the SIMD at once.
  bool is_shared(const SimdActivity& simd) const {
    const auto overlap = [&](int first, int second) {
      const WaveRun &a = run_.waves[first], &b = run_.waves[second];
      return a.workgroup != b.workgroup && a.begin < b.end && b.begin < a.end;
    };
    return std::ranges::adjacent_find(simd.waves, overlap) != simd.waves.end();
  }

  void total_matrix_core(bool shared) {
    if (busy_ == 0) return;
    for (const InstructionCost& cost : idle_) loop_.mfma_idle += cost.cycles;
    const double idle = loop_.mfma_idle.total();
    // Skipped iterations may be a little longer or shorter than the recorded ones that stand for them. On a
    // shared SIMD they differ because the oldest wave is favoured, which says nothing of how busy the matrix
    // core is.
    const double stretch = shared ? 1 : loop_.cycles_per_iteration * steady_iterations_ / recorded_cycles_;
    loop_.mfma_utilization = idle > 0 ? std::min(1.0, busy_ / (busy_ + idle) / stretch) : 1;
    if (shared && run_.skipped_mfma_utilization) {
      loop_.mfma_utilization = busy_ / (recorded_busy_ / loop_.mfma_utilization +
                                        (busy_ - recorded_busy_) / *run_.skipped_mfma_utilization);
    }
    const double scale = idle > 0 ? (1 - loop_.mfma_utilization) * loop_.cycles_per_iteration / idle : 0;
    loop_.mfma_idle *= scale;
    loop_.mfma_idle_by_instruction = rank_costs(std::move(idle_), scale, &Breakdown::total);
  }

  /// The typical iteration's order, with the instructions of other paths after their neighbours in the code.
  std::vector<int> issue_order() const {
    const Iteration& typical = loop_.iterations[loop_.typical];
    std::vector<int> place(size_, -1), order;
    for (int i = typical.end - 1; i >= typical.begin; --i) place[waves_[typical.wave].instruction(i)] = i;
    int last_place = typical.end;
    for (int i = 0; i < static_cast<int>(size_); ++i) {
      if (header_of_[i] != loop_.header || costs_[i].executions == 0) continue;
      if (place[i] < 0) place[i] = last_place;
      last_place = place[i];
      order.push_back(i);
    }
    std::ranges::stable_sort(order, {}, [&](int instruction) { return place[instruction]; });
    return order;
  }

  int longest_blocker(int wait) const {
    const auto first = blocked_.lower_bound({wait, 0}), last = blocked_.lower_bound({wait + 1, 0});
    const auto longest =
        std::ranges::max_element(first, last, {}, [](const auto& entry) { return entry.second; });
    return longest == last ? -1 : longest->first.second;
  }

  void list_steps() {
    std::vector<int> access_of(size_, -1);
    for (int i = 0; i < std::ssize(run_.lds_accesses); ++i) access_of[run_.lds_accesses[i].instruction] = i;
    double elapsed = 0;
    for (const int instruction : issue_order()) {
      const InstructionCost& cost = costs_[instruction];
      ListedInstruction step{.instruction = instruction,
                             .executions = cost.executions / shown_iterations_,
                             .cycles = cost.cycles,
                             .waited_for = longest_blocker(instruction),
                             .hidden = hidden_[instruction] / cost.executions,
                             .lds_access = access_of[instruction]};
      step.cycles *= 1 / shown_iterations_;
      step.issue = elapsed + step.cycles.total() - step.executions * kSlot;
      elapsed += step.cycles.total();
      loop_.steps.push_back(step);
    }
  }

  const Run& run_;
  std::span<const WeightedWave> waves_;
  std::size_t size_;
  std::vector<int> header_of_;  ///< by instruction: the header of its copy, or -1 outside the loop
  MainLoop loop_;
  int entered_ = 0;                        ///< waves
  std::vector<std::vector<char>> steady_;  ///< by wave and issue

  // Sums over the steady iterations. The vectors are indexed by instruction.
  double steady_iterations_ = 0, shown_iterations_ = 0, recorded_cycles_ = 0, busy_ = 0, recorded_busy_ = 0;
  std::vector<InstructionCost> costs_ = std::vector<InstructionCost>(size_);
  std::vector<InstructionCost> idle_ = std::vector<InstructionCost>(size_);
  std::vector<double> hidden_ = std::vector<double>(size_);
  std::map<std::pair<int, int>, double> blocked_;  ///< cycles, by wait and by what it waited for
};

}  // namespace

MainLoop profile_main_loop(const Run& run, const isa::ControlFlow& flow, std::span<const WeightedWave> waves,
                           std::span<const SimdActivity> simds, std::span<const int> copies) {
  return LoopProfiler(run, flow, waves, copies).finish(simds);
}

std::vector<InstructionCost> rank_costs(std::vector<InstructionCost> costs, double scale,
                                        double (Breakdown::*key)() const) {
  std::vector<std::pair<double, int>> order;
  for (int i = 0; i < std::ssize(costs); ++i) {
    costs[i].instruction = i;
    costs[i].executions *= scale;
    costs[i].cycles *= scale;
    if (costs[i].cycles.total() > 0) order.emplace_back(-(costs[i].cycles.*key)(), i);
  }
  std::ranges::sort(order);
  std::vector<InstructionCost> ranked;
  ranked.reserve(order.size());
  for (const auto& [size, instruction] : order) ranked.push_back(costs[instruction]);
  return ranked;
}

}  // namespace wavesim::traces
