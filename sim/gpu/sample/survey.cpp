#include "sim/gpu/sample/survey.h"

#include <algorithm>

#include "support/error.h"
#include "traces/activity.h"

namespace wavesim::sim {

namespace {

/// In wave instructions: a small job always runs whole, a modest one if its hit rates are in doubt, and none
/// above the largest.
constexpr double kSmallJob = 150'000, kModestJob = 8e6, kLargestWholeJob = 2e10;
/// Hit rates hang on the exact order of accesses if both smaller and larger caches, by this factor, change
/// the time by the second.
constexpr double kOtherSize = 1.25, kDoubt = 1.04;
/// The Infinity Cache is fed further if the bytes in doubt keep the HBM busy for this share of the launch.
constexpr double kWorthFeeding = 0.2;
/// Units that mostly wait for memory or for each other vary, so more of them are timed.
constexpr double kCrowdedBudget = 250'000;
constexpr double kCrowded = 0.6;
/// With fewer rounds of uneven workgroups, chance decides how late the last long one starts.
constexpr int kFewRounds = 3;
/// The share of cycles in which the busiest unit is first taken to work.
constexpr double kGuessedUtilization = 0.8;

/// The cycles that a launch's busiest units need, in the compute units and in the memory system.
struct Needs {
  Needs(const PreparedLaunch& launch, const Survey& survey, const Traffic& traffic,
        const models::Device& device)
      : activity(activity_of(launch, survey.census.visits)),
        memory(std::ranges::max(busy_cycles(traffic, device, device.chip().peak_mhz))) {
    const double simds = device.resources().compute_units * isa::kSimds * survey.sample.occupied;
    matrix = activity.mfma_cycles() / simds;
    issue = activity.instructions * traces::kSlot / simds / launch.occupancy.waves_per_simd;
  }

  double most() const { return std::max({matrix, issue, memory}); }

  Activity activity;
  double memory, matrix, issue;
};

}  // namespace

LaunchTiming guess_timing(const PreparedLaunch& launch, const Survey& survey, const models::Device& device) {
  Needs needs(launch, survey, survey.reach.traffic, device);
  return {needs.most() / kGuessedUtilization, survey.sample.occupied, std::move(needs.activity),
          survey.reach.traffic};
}

std::vector<std::optional<Survey>> survey_job(std::span<const std::unique_ptr<const PreparedLaunch>> launches,
                                              const models::Device& device,
                                              const models::Conditions& conditions, bool exact) {
  std::vector<std::optional<Survey>> by_launch(launches.size());
  std::vector<Survey*> surveys;
  std::vector<FedLaunch> fed;
  double instructions = 0;
  bool depends_on_order = false;
  for (std::size_t index = 0; index < launches.size(); ++index) {
    if (!launches[index]) continue;
    const Census& census = surveys.emplace_back(&by_launch[index].emplace(Census(*launches[index])))->census;
    fed.push_back({launches[index].get(), &census});
    instructions += census.instructions;
    depends_on_order |= census.chained || launches[index]->reads_own_stores;
  }
  if (exact || depends_on_order || instructions <= kSmallJob) {
    if (instructions <= kLargestWholeJob) return {};
    fail("the job runs about {:.2g} instructions, and {} stops at {:.2g}; {}shrink the problem", instructions,
         exact ? "--exact" : "one whose workgroups depend on each other runs whole, which", kLargestWholeJob,
         exact ? "leave it out, or " : "");
  }

  const auto choose = [&](std::size_t index, double budget) {
    Survey& survey = *surveys[index];
    survey.budget = budget;
    survey.sample = choose_sample(*fed[index].launch, survey.census, device.resources(), budget);
    fed[index].xcd = survey.sample.xcd;
  };
  for (std::size_t index = 0; index < fed.size(); ++index) {
    const Census& census = surveys[index]->census;
    choose(index, census.irregular || census.varies_by_simd ? kMostBudget : kLeastBudget);
  }

  ReachFinder finder(fed, device, conditions);
  const auto least_cycles = [&](std::span<const LaunchReach> reach) {
    double cycles = 0;
    for (std::size_t index = 0; index < fed.size(); ++index)
      cycles += Needs(*fed[index].launch, *surveys[index], reach[index].traffic, device).most();
    return cycles;
  };
  std::vector<LaunchReach> reach = finder.find();
  bool fed_further = false;
  for (std::size_t index = 0; index < fed.size(); ++index) {
    const double doubtful_cycles =
        reach[index].doubtful_bytes / device.chip().hbm.read_gb_per_s * device.chip().peak_mhz / 1000;
    if (doubtful_cycles <
        kWorthFeeding * Needs(*fed[index].launch, *surveys[index], reach[index].traffic, device).most())
      continue;
    finder.feed_further(index);
    fed_further = true;
  }
  if (fed_further) reach = finder.find();
  if (instructions <= kModestJob && least_cycles(reach) > kDoubt * least_cycles(finder.find(kOtherSize)) &&
      least_cycles(finder.find(1 / kOtherSize)) > kDoubt * least_cycles(reach))
    return {};

  for (std::size_t index = 0; index < fed.size(); ++index) {
    Survey& survey = *surveys[index];
    survey.reach = std::move(reach[index]);
    const Needs needs(*fed[index].launch, survey, survey.reach.traffic, device);
    if (needs.matrix * kCrowded > needs.memory && needs.matrix > needs.issue) continue;
    survey.xcd_weight = xcd_weight(fed[index], device);
    const double rounds = fed[index].launch->rounds(device.resources());
    const bool long_tail = !survey.census.even && rounds > 1 && rounds < kFewRounds;
    if (const double budget = long_tail ? kMostBudget : kCrowdedBudget; survey.budget < budget)
      choose(index, budget);
  }
  return by_launch;
}

}  // namespace wavesim::sim
