// Simulating a kernel is the cost, so each step spends it where the last one found something: a shortlist is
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
#include "workflows/commands/tune/proposals.h"
#include "workflows/input/build.h"

namespace wavesim::workflows {

namespace {

/// A shortlist whose best kernel takes longer than this, relative to the best of all, is given up.
constexpr double kKeepingUp = 1.1;
constexpr std::size_t kImproved = 5;  ///< leaders whose neighbours each round tries
/// By round, how many of those get every change.
constexpr std::array<std::size_t, 4> kExplored = {4, 2, 1, 1};
constexpr double kLeastGain = 0.001;  ///< for which a change is tried on the others
constexpr std::size_t kSearched = 2;

/// A kernel with a schedule.
struct Trial {
  Config config;
  Recipe recipe;
  KernelLabel label;
  // Once it is timed:
  Ranked result{.time_us = HUGE_VAL};  ///< without its `config`
  std::optional<Config> pinned;
  std::string fault;

  explicit Trial(Config wanted)
      : config(std::move(wanted)), recipe(recipe_of(config)), label(label_of(recipe.choice.pinned)) {}
};

/// Nothing if the generator refuses every way of building it.
std::optional<Trial> first_that_fits(Config config, const Proposal& proposal) {
  for (const Json& kernel : proposal) {
    config.kernel = std::make_shared<const Json>(kernel);
    try {
      return Trial(config);
    } catch (const InputError&) {
      continue;
    }
  }
  return std::nullopt;
}

void time(Trial& trial) {
  const Config& config = trial.config;
  try {
    const Build built = build(config, trial.recipe);
    const sim::GpuResult gpu = time_build(built, config);
    if (gpu.launches.empty()) fail("the problem is empty");
    const scheduler::Options& schedule = built.recipe.schedule;
    trial.result = {.kernel = trial.label.family,
                    .details = trial.label.details,
                    .schedule = std::string(schedule.order.empty() ? name(schedule.policy) : "order"),
                    .time_us = gpu.time_us,
                    .tflops = kernels::operations(*config.problem) / gpu.time_us / 1e6,
                    .mfma_utilization = gpu.launches[gpu.main_launch()].mfma_utilization};
    trial.pinned = pinned(config, built);
  } catch (const InputError& error) {
    trial.fault = error.what();
  }
}

class Tuner {
 public:
  Tuner(const Config& config, const Progress& progress) : own_(config), listed_(config), progress_(progress) {
    listed_.schedule.emplace();
  }

  Ranking run(std::size_t count) && {
    const double own_time_us = try_own_and_default();
    follow_shortlists();
    improve_leaders();
    search_leaders();

    if (timed_.empty()) fail("no kernel could be timed: {}", trials_.begin()->second.fault);
    Ranking ranking{.simulated = static_cast<int>(timed_.size()),
                    .own_time_us = std::isfinite(own_time_us) ? own_time_us : 0};
    for (const Trial* leader : leaders(count)) {
      ranking.kernels.push_back(leader->result);
      ranking.kernels.back().config = config_text(*leader->pinned);
    }
    return ranking;
  }

 private:
  /// Returns the time of the config as it stands. An error in its kernel is the user's to hear.
  double try_own_and_default() {
    Config open = own_;
    open.schedule.reset();
    return try_trials({Trial(own_), first_that_fits(open, {nullptr})}).front();
  }

  void follow_shortlists() {
    const std::vector<Shortlist> lists = shortlists(*own_.problem, own_.device);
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
    struct Step {
      std::size_t change;
      double from_us;
    };
    std::set<std::size_t> gainful;
    for (const std::size_t explored : kExplored) {
      std::vector<Proposal> proposals;
      std::vector<Step> steps;
      const std::vector<const Trial*> best = leaders(kImproved);
      for (std::size_t rank = 0; rank < best.size(); ++rank) {
        const Trial& leader = *best[rank];
        std::vector<Proposal> changed = neighbours(leader.config.kernel ? *leader.config.kernel : Json(),
                                                   leader.recipe.choice.pinned, *own_.problem, own_.device);
        for (std::size_t change = 0; change < changed.size(); ++change) {
          if (rank >= explored && !gainful.contains(change)) continue;
          proposals.push_back(std::move(changed[change]));
          steps.push_back({change, leader.result.time_us});
        }
      }
      const std::vector<double> times = try_kernels(proposals);
      for (std::size_t i = 0; i < times.size(); ++i) {
        if (times[i] < steps[i].from_us * (1 - kLeastGain)) gainful.insert(steps[i].change);
      }
    }
  }

  void search_leaders() {
    const scheduler::Options asked = own_.schedule.value_or(scheduler::Options{});
    std::vector<std::optional<Trial>> trials;
    for (const Trial* leader : leaders(kSearched)) {
      Config config = leader->config;
      config.kernel = leader->pinned->kernel;
      config.schedule = {
          .policy = scheduler::Policy::search, .seed = asked.seed, .evaluations = asked.evaluations};
      trials.emplace_back(std::move(config));
    }
    try_trials(std::move(trials));
  }

  std::vector<double> try_kernels(std::span<const Proposal> proposals) {
    std::vector<std::optional<Trial>> trials(proposals.size());
    parallel_for(trials.size(), [&](std::size_t i) { trials[i] = first_that_fits(listed_, proposals[i]); });
    return try_trials(std::move(trials));
  }

  /// The time of each, infinite for one that is absent or fails. None is simulated twice.
  std::vector<double> try_trials(std::vector<std::optional<Trial>> trials) {
    std::vector<const Trial*> kept(trials.size());
    std::vector<Trial*> fresh;
    for (std::size_t i = 0; i < trials.size(); ++i) {
      if (!trials[i]) continue;
      std::string key = trials[i]->recipe.key + trials[i]->recipe.choice.pinned;
      const auto [entry, is_new] = trials_.try_emplace(std::move(key), std::move(*trials[i]));
      kept[i] = &entry->second;
      if (is_new) fresh.push_back(&entry->second);
    }
    parallel_for(fresh.size(), [&](std::size_t i) { time(*fresh[i]); });

    std::ranges::copy_if(fresh, std::back_inserter(timed_),
                         [](const Trial* trial) { return trial->fault.empty(); });
    std::ranges::stable_sort(timed_, {}, [](const Trial* trial) { return trial->result.time_us; });
    if (progress_ && !timed_.empty()) {
      progress_(fmt::format("tune: {} kernels simulated; the best takes {:.1f} us", timed_.size(),
                            timed_.front()->result.time_us));
    }
    std::vector<double> times;
    for (const Trial* trial : kept) times.push_back(trial != nullptr ? trial->result.time_us : HUGE_VAL);
    return times;
  }

  /// The fastest of each family, so that near copies of one kernel do not crowd out the rest.
  std::vector<const Trial*> leaders(std::size_t count) const {
    std::vector<const Trial*> result;
    std::set<std::string_view> families;
    for (const Trial* trial : timed_) {
      if (result.size() < count && families.insert(trial->label.family).second) result.push_back(trial);
    }
    return result;
  }

  const Config& own_;
  Config listed_;  ///< with the one policy that ranks the kernels; the search then tries them all
  const Progress& progress_;
  std::map<std::string, Trial> trials_;
  std::vector<const Trial*> timed_;  ///< those without a fault, fastest first
};

}  // namespace

Ranking rank_kernels(const Config& config, std::size_t count, const Progress& progress) {
  return Tuner(config, progress).run(count);
}

}  // namespace wavesim::workflows
