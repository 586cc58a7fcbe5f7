// The search has two phases. The first times the policies under many settings, which finds the shape of a
// good order. The second mends details, in rounds: each round estimates a batch of moves near the stalls, in
// parallel, and keeps the best if its score agrees. Moves in different places seldom interfere,
// so the other good ones are tried again on top of it, together and singly. Moves that change nothing are
// kept too, which carries the search across plateaus.

#include "scheduler/search/search.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <optional>

#include "scheduler/search/moves.h"
#include "support/parallel.h"

namespace wavesim::scheduler {

namespace {

constexpr std::size_t kBatch = 12;
constexpr int kRoundsPerBlame = 8;
constexpr int kRoundsBeforeKick = 32;  ///< rounds without a gain
constexpr int kKickMoves = 6;
/// This many orders that led the search become finalists, and as many from the first phase.
constexpr std::size_t kFinalists = 4;
/// The first phase gets the budget divided by this, up to kMostVariants.
constexpr int kVariantsShare = 6;
constexpr std::int64_t kMostVariants = 200;
constexpr std::size_t kScoredVariants = 12;
/// After a gain of kLeastProgress, the search goes on for at least the budget divided by this.
constexpr int kPatienceShare = 8;
constexpr double kLeastProgress = 0.002;

struct Candidate {
  Order order;
  std::vector<Move> moves;  ///< those that turned the round's leader into this order
  double estimate = HUGE_VAL;
  std::optional<double> score;

  double cycles() const { return score.value_or(HUGE_VAL); }
};

bool holds(const std::vector<Candidate>& batch, const Order& order) {
  return std::ranges::find(batch, order, &Candidate::order) != batch.end();
}

template <typename T, std::size_t N>
T pick(Random& random, const std::array<T, N>& choices) {
  return choices[draw(random, N)];
}

ListTuning random_tuning(Random& random) {
  return {.parts = pick(random, std::array{1, 2, 4}),
          .lds_pace = pick(random, std::array{1.0, 1.25, 1.5, 2.0, 3.0}),
          .load_pace = pick(random, std::array{1.0, 1.5, 2.5}),
          .lds_latency = pick(random, std::array{48, 64, 96, 128, 192}),
          .grace = pick(random, std::array{0, 32, 64, 128}),
          .spread = pick(random, std::array{0.0, 0.5, 0.8, 1.0}),
          .share_barriers = draw(random, 3) != 0};
}

class Search {
 public:
  Search(const PolicyInput& input, const CostModel& cost_model, const SearchBudget& budget)
      : input_(input), cost_model_(cost_model), budget_(budget), random_(budget.seed) {}

  SearchResult run(std::vector<Order> starts) && {
    try_variants(std::move(starts));
    for (int round = 0; spent_ < budget_.evaluations && !has_stalled(); ++round) {
      if (stuck_rounds_ >= kRoundsBeforeKick) kick();
      if (round % kRoundsPerBlame == 0) weigh_places();
      std::vector<Candidate> batch = next_batch();
      if (batch.empty()) break;
      evaluate(batch, 1);
      learn(batch);
    }
    return {finalists(), spent_};
  }

 private:
  /// The longer a search has kept gaining, the likelier it is to gain again after a pause.
  bool has_stalled() const {
    const auto least =
        std::max<std::int64_t>(budget_.evaluations / kPatienceShare, kRoundsBeforeKick * kBatch);
    return spent_ - last_progress_ >= least + 2 * last_progress_;
  }

  /// Scores those that promise to match the leader, `shortlist` at most, and sorts the batch, best first.
  void evaluate(std::vector<Candidate>& batch, std::size_t shortlist) {
    parallel_for(batch.size(),
                 [&](std::size_t i) { batch[i].estimate = cost_model_.estimate(batch[i].order); });
    spent_ += std::ssize(batch);
    std::ranges::stable_sort(batch, {},
                             [](const Candidate& c) { return std::pair(c.estimate, -std::ssize(c.moves)); });
    parallel_for(std::min(shortlist, batch.size()), [&](std::size_t i) {
      if (batch[i].estimate <= leader_.estimate) batch[i].score = cost_model_.score(batch[i].order);
    });
    std::ranges::stable_sort(batch, {}, &Candidate::cycles);
  }

  void promote(const Candidate& candidate) {
    stuck_rounds_ = candidate.cycles() < leader_.cycles() ? 0 : stuck_rounds_ + 1;
    if (candidate.cycles() <= leader_.cycles()) leader_ = candidate;
    if (leader_.cycles() < best_.cycles()) history_.push_back(leader_.order);
    if (leader_.cycles() <= best_.cycles()) best_ = leader_;
    if (best_.cycles() < next_goal_) {
      next_goal_ = best_.cycles() * (1 - kLeastProgress);
      last_progress_ = spent_;
    }
    if (budget_.progress) budget_.progress(spent_, best_.cycles());
  }

  /// Leaves a local optimum: the search goes on from the best order with a few moves made, good or bad.
  void kick() {
    leader_ = {best_.order};
    for (int i = 0; i < kKickMoves; ++i)
      apply(input_.graph, propose(input_, leader_.order, draw_place(), random_), leader_.order);
    leader_.estimate = cost_model_.estimate(leader_.order);
    leader_.score = cost_model_.score(leader_.order);
    ++spent_;
    stuck_rounds_ = 0;
  }

  void try_variants(std::vector<Order> orders) {
    std::ranges::move(pingpong_variants(input_), std::back_inserter(orders));
    std::vector<ListTuning> tunings(std::min(budget_.evaluations / kVariantsShare, kMostVariants));
    for (ListTuning& tuning : tunings) tuning = random_tuning(random_);
    const std::size_t first = orders.size();
    orders.resize(first + tunings.size());
    parallel_for(tunings.size(), [&](std::size_t i) { orders[first + i] = list(input_, tunings[i]); });

    std::vector<Candidate> batch;
    for (Order& order : orders) {
      if (!holds(batch, order)) batch.push_back({std::move(order)});
    }
    evaluate(batch, kScoredVariants);
    promote(batch.front());
    for (std::size_t i = 0; i < batch.size() && variants_.size() < kFinalists; ++i) {
      if (i == 0 || batch[i].cycles() > batch[i - 1].cycles()) variants_.push_back(batch[i].order);
    }
  }

  /// Four moves in five are made where the matrix core idles.
  void weigh_places() {
    weights_ = cost_model_.blame(leader_.order);
    const double even = std::max(std::reduce(weights_.begin(), weights_.end()), 1.0) / 4 /
                        static_cast<double>(weights_.size());
    for (double& weight : weights_) weight += even;
    std::partial_sum(weights_.begin(), weights_.end(), weights_.begin());
  }

  int draw_place() {
    constexpr int kGrain = 1 << 30;
    const double point = weights_.back() * draw(random_, kGrain) / kGrain;
    const auto place = std::ranges::upper_bound(weights_, point) - weights_.begin();
    return static_cast<int>(std::min(place, std::ssize(leader_.order.steps) - 1));
  }

  void add(std::vector<Candidate>& batch, std::span<const Move> moves) const {
    Candidate candidate{leader_.order};
    for (const Move& move : moves) {
      if (apply(input_.graph, move, candidate.order)) candidate.moves.push_back(move);
    }
    if (!candidate.moves.empty() && !holds(batch, candidate.order)) batch.push_back(std::move(candidate));
  }

  std::vector<Candidate> next_batch() {
    const auto size = std::min<std::size_t>(kBatch, budget_.evaluations - spent_);
    std::vector<Candidate> batch;
    add(batch, gains_);
    add(batch, neutrals_);
    for (const Move& move : gains_) add(batch, {&move, 1});
    for (std::size_t tries = 0; batch.size() < size && tries < 8 * kBatch; ++tries) {
      const Move move = propose(input_, leader_.order, draw_place(), random_);
      add(batch, {&move, 1});
    }
    if (batch.size() > size) batch.resize(size);
    return batch;
  }

  void learn(const std::vector<Candidate>& batch) {
    gains_.clear();
    neutrals_.clear();
    for (const Candidate& candidate : std::span(batch).subspan(1)) {
      if (candidate.moves.size() > 1 || candidate.estimate > leader_.estimate) continue;
      if (candidate.score && candidate.cycles() > leader_.cycles()) continue;
      (candidate.estimate < leader_.estimate ? gains_ : neutrals_).push_back(candidate.moves[0]);
    }
    promote(batch.front());
  }

  /// The best, earlier bests at doubling distances, and the best variants, which differ from them more.
  std::vector<Order> finalists() const {
    std::vector<Order> orders = {best_.order};
    for (std::size_t back = 1; back <= history_.size() && orders.size() < kFinalists; back *= 2) {
      const Order& order = history_[history_.size() - back];
      if (order != orders.front()) orders.push_back(order);
    }
    for (const Order& order : variants_) {
      if (std::ranges::find(orders, order) == orders.end()) orders.push_back(order);
    }
    return orders;
  }

  const PolicyInput& input_;
  const CostModel& cost_model_;
  const SearchBudget& budget_;
  Random random_;
  Candidate leader_;  ///< where the search stands
  Candidate best_;
  int stuck_rounds_ = 0;
  std::vector<Order> history_;          ///< each order that was the best so far
  std::vector<Order> variants_;         ///< the best of the first phase
  std::vector<double> weights_;         ///< by place, cumulative
  std::vector<Move> gains_, neutrals_;  ///< moves of the last round, other than its winner
  std::int64_t spent_ = 0, last_progress_ = 0;
  double next_goal_ = HUGE_VAL;  ///< the score that would count as progress
};

}  // namespace

SearchResult search(const PolicyInput& input, std::vector<Order> starts, const CostModel& cost_model,
                    const SearchBudget& budget) {
  return Search(input, cost_model, budget).run(std::move(starts));
}

}  // namespace wavesim::scheduler
