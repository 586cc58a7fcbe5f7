// Simulating a kernel is the cost, so each stage spends it where the last one found something: a shortlist is
// followed only while it keeps up, and a change that gained nothing on the leaders is not tried on the rest.

#include "workflows/commands/tune/ranking.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>
#include <span>

#include "support/error.h"
#include "support/parallel.h"
#include "workflows/input/build.h"

namespace wavesim::workflows {

namespace {

using kernels::Proposal;

/// A shortlist whose best kernel takes longer than this, relative to the best of all, is given up.
constexpr double kKeepingUp = 1.1;
constexpr std::size_t kImproved = 5;  ///< leaders whose neighbours each round tries
/// In each round, this many of those leaders get every change.
constexpr std::array<std::size_t, 4> kExplored = {4, 2, 1, 1};
constexpr double kLeastGain = 0.001;  ///< a change that gains this much is tried on the other leaders
constexpr std::size_t kSearched = 2;

/// A kernel with a schedule.
struct Candidate {
  Config config;
  Recipe recipe;
  kernels::KernelLabel label;
  // Timing sets the members below.
  Ranked result{.time_us = HUGE_VAL};  ///< without its `config`
  std::optional<Config> pinned;
  std::string fault;

  explicit Candidate(Config wanted)
      : config(std::move(wanted)), recipe(recipe_of(config)), label(recipe.choice.kernel->label()) {}
};

/// Returns nothing if the generator refuses every way of building the kernel.
std::optional<Candidate> first_that_fits(Config config, const Proposal& proposal) {
  for (const kernels::KernelRequest& kernel : proposal) {
    config.kernel = kernel;
    try {
      return Candidate(config);
    } catch (const InputError&) {
      continue;
    }
  }
  return std::nullopt;
}

void record(const sim::GpuResult& gpu, Candidate& candidate) {
  if (gpu.launches.empty()) fail("the problem is empty");
  candidate.result.time_us = gpu.time_us;
  candidate.result.tflops = kernels::operations(*candidate.config.problem) / gpu.time_us / 1e6;
  candidate.result.mfma_utilization = gpu.launches[gpu.main_launch()].mfma_utilization;
}

void time(Candidate& candidate) {
  const Config& config = candidate.config;
  try {
    const Build built = build(config, candidate.recipe);
    record(time_build(built, config, sim::kTrustingSamples), candidate);
    const scheduler::Options& schedule = built.recipe.schedule;
    candidate.result.kernel = candidate.label.shape;
    candidate.result.details = candidate.label.details;
    candidate.result.schedule = schedule.order.empty() ? name(schedule.policy) : "order";
    candidate.pinned = pinned(config, built);
  } catch (const InputError& error) {
    candidate.fault = error.what();
  }
}

class Tuner {
 public:
  Tuner(const Config& config, const Progress& progress) : own_(config), listed_(config), progress_(progress) {
    listed_.schedule.emplace();
  }

  Ranking run(std::size_t count) && {
    const Candidate own(own_);  // An error in its kernel is the user's to hear.
    try_own_and_default(own);
    const std::vector<Candidate*> first = timed_;
    follow_shortlists();
    improve_leaders();
    search_leaders();

    if (timed_.empty()) fail("no kernel could be timed: {}", candidates_.begin()->second.fault);
    Ranking ranking{.simulated = static_cast<int>(timed_.size())};
    confirm(leaders(count), first);
    const double own_time_us = candidates_.at(own.recipe.key).result.time_us;
    ranking.own_time_us = std::isfinite(own_time_us) ? own_time_us : 0;
    for (const Candidate* leader : leaders(count)) {
      ranking.kernels.push_back(leader->result);
      ranking.kernels.back().config = config_text(*leader->pinned);
    }
    return ranking;
  }

 private:
  void try_own_and_default(const Candidate& own) {
    Config open = own_;
    open.schedule.reset();
    try_candidates({own, first_that_fits(open, {kernels::KernelRequest()})});
  }

  /// Keeps only these kernels, with the times that `simulate` gives, which may run more than a sample.
  void confirm(std::vector<Candidate*> finalists, std::span<Candidate* const> others) {
    for (Candidate* other : others) {
      if (std::ranges::count(finalists, other) == 0) finalists.push_back(other);
    }
    parallel_for(finalists.size(), [&](std::size_t i) {
      const Config& config = *finalists[i]->pinned;
      record(time_build(build(config), config), *finalists[i]);
    });
    timed_ = std::move(finalists);
    sort_timed();
  }

  void sort_timed() {
    std::ranges::stable_sort(timed_, {},
                             [](const Candidate* candidate) { return candidate->result.time_us; });
  }

  void follow_shortlists() {
    const std::vector<kernels::Shortlist> lists = kernels::shortlists(*own_.problem, own_.device);
    std::vector<double> best(lists.size(), HUGE_VAL);
    for (std::size_t round = 0;; ++round) {
      std::vector<Proposal> proposals;
      std::vector<std::size_t> list_of;
      for (std::size_t i = 0; i < lists.size(); ++i) {
        if (std::isfinite(best[i]) && best[i] > kKeepingUp * timed_.front()->result.time_us) continue;
        const auto& [all, batch] = lists[i];
        for (std::size_t n = round * batch; n < std::min((round + 1) * batch, all.size()); ++n) {
          proposals.push_back(all[n]);
          list_of.push_back(i);
        }
      }
      if (proposals.empty()) return;
      const std::vector<double> times = try_kernels(proposals);
      for (std::size_t i = 0; i < times.size(); ++i) best[list_of[i]] = std::min(best[list_of[i]], times[i]);
    }
  }

  void improve_leaders() {
    /// One change that is made to a leader, with the time that it must beat.
    struct Attempt {
      std::size_t change;
      double from_us;
    };
    std::set<std::size_t> gainful;
    for (const std::size_t explored : kExplored) {
      std::vector<Proposal> proposals;
      std::vector<Attempt> attempts;
      const std::vector<Candidate*> best = leaders(kImproved);
      for (std::size_t rank = 0; rank < best.size(); ++rank) {
        const Candidate& leader = *best[rank];
        std::vector<Proposal> changed = leader.recipe.choice.kernel->neighbours(leader.config.kernel);
        for (std::size_t change = 0; change < changed.size(); ++change) {
          if (rank >= explored && !gainful.contains(change)) continue;
          proposals.push_back(std::move(changed[change]));
          attempts.push_back({change, leader.result.time_us});
        }
      }
      const std::vector<double> times = try_kernels(proposals);
      for (std::size_t i = 0; i < times.size(); ++i) {
        if (times[i] < attempts[i].from_us * (1 - kLeastGain)) gainful.insert(attempts[i].change);
      }
    }
  }

  void search_leaders() {
    const scheduler::Options asked = own_.schedule.value_or(scheduler::Options{});
    std::vector<std::optional<Candidate>> candidates;
    for (const Candidate* leader : leaders(kSearched)) {
      Config config = leader->config;
      config.kernel = leader->pinned->kernel;
      config.schedule = {
          .policy = scheduler::Policy::search, .seed = asked.seed, .evaluations = asked.evaluations};
      candidates.emplace_back(std::move(config));
    }
    try_candidates(std::move(candidates));
  }

  std::vector<double> try_kernels(std::span<const Proposal> proposals) {
    std::vector<std::optional<Candidate>> candidates(proposals.size());
    parallel_for(candidates.size(),
                 [&](std::size_t i) { candidates[i] = first_that_fits(listed_, proposals[i]); });
    return try_candidates(std::move(candidates));
  }

  /// Returns the time of each, which is infinite for one that is absent or fails. None is simulated twice.
  std::vector<double> try_candidates(std::vector<std::optional<Candidate>> candidates) {
    std::vector<const Candidate*> kept(candidates.size());
    std::vector<Candidate*> fresh;
    for (std::size_t i = 0; i < candidates.size(); ++i) {
      if (!candidates[i]) continue;
      std::string key = candidates[i]->recipe.key;
      const auto [entry, is_new] = candidates_.try_emplace(std::move(key), std::move(*candidates[i]));
      kept[i] = &entry->second;
      if (is_new) fresh.push_back(&entry->second);
    }
    parallel_for(fresh.size(), [&](std::size_t i) { time(*fresh[i]); });

    std::ranges::copy_if(fresh, std::back_inserter(timed_),
                         [](const Candidate* candidate) { return candidate->fault.empty(); });
    sort_timed();
    if (progress_ && !timed_.empty()) {
      progress_(fmt::format("tune: {} kernels simulated; the best takes {:.1f} us", timed_.size(),
                            timed_.front()->result.time_us));
    }
    std::vector<double> times;
    for (const Candidate* candidate : kept)
      times.push_back(candidate != nullptr ? candidate->result.time_us : HUGE_VAL);
    return times;
  }

  /// Returns the fastest of each shape, so that near copies of one kernel do not crowd out the rest.
  std::vector<Candidate*> leaders(std::size_t count) const {
    std::vector<Candidate*> result;
    std::set<std::string_view> shapes;
    for (Candidate* candidate : timed_) {
      if (result.size() < count && shapes.insert(candidate->label.shape).second) result.push_back(candidate);
    }
    return result;
  }

  const Config& own_;
  Config listed_;  ///< has the one policy that ranks the kernels; the search then tries them all
  const Progress& progress_;
  std::map<std::string, Candidate> candidates_;
  std::vector<Candidate*> timed_;  ///< those without a fault, fastest first
};

}  // namespace

Ranking rank_kernels(const Config& config, std::size_t count, const Progress& progress) {
  return Tuner(config, progress).run(count);
}

}  // namespace wavesim::workflows
