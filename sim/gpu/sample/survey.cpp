#include "sim/gpu/sample/survey.h"

#include <algorithm>
#include <functional>

#include "sim/gpu/sample/hottest_line.h"
#include "sim/gpu/sample/needs.h"
#include "support/error.h"
#include "support/integers.h"

namespace wavesim::sim {

namespace {

/// In wave instructions: a small job always runs whole, and none above the largest.
constexpr double kSmallJob = 150'000, kLargestWholeJob = 2e10;
/// In GpuOptions::whole_work, a line counts as this many instructions. A job with outliers may have this many
/// times as much, since one workgroup's luck decides its time.
constexpr double kLineWork = 3, kIrregularWork = 2;
/// A job may have this many times as much if it races for the HBM's lines, and memory needs the second factor
/// times as long as its arithmetic.
constexpr double kRacingWork = 5, kHardRace = 1.5;
/// Matrix work with this share of it runs whole anyway, since its few workgroups make the XCDs unlike.
constexpr double kSlightWork = 0.15;
/// Launches that a sample may not predict can have this share of a job's time.
constexpr double kDoubtfulShare = 0.15;
/// Hit rates hang on the exact order of accesses if both smaller and larger caches, by this factor, change
/// the time by the second.
constexpr double kOtherSize = 1.25, kDoubt = 1.04;
/// The Infinity Cache is fed further if the bytes in doubt keep the HBM busy for this share of the launch.
constexpr double kWorthFeeding = 0.2;
/// Units that mostly wait for memory or for each other vary, so more of them are timed.
constexpr double kCrowdedBudget = 250'000;
constexpr double kCrowded = 0.6;
/// One XCD runs whole if that is at most this many instructions, or in one round of mostly matrix work, half
/// as many.
constexpr double kWholeXcd = 3e6, kAnyBudget = 1e15;
/// With fewer rounds of uneven workgroups, chance decides how late the last long one starts.
constexpr int kFewRounds = 3;
/// The share of cycles in which the busiest unit is first taken to work.
constexpr double kGuessedUtilization = 0.8;

/// Whether workgroups share lines from the HBM, and memory takes over `times` as long as their matrix work.
/// How long each waits then depends on which is ahead.
bool races(const Needs& needs, double times) {
  return needs.matrix > 0 && needs.reads_hbm && !needs.streams &&
         needs.memory > times * std::max(needs.matrix, needs.issue);
}

/// A sample gives each instruction its mean hit rates. That serves a tiled kernel on the matrix cores, whose
/// waves move in step, unless it races; one that arithmetic bounds; and one that reads nothing twice and has
/// no atomics. In others, the time can hang on which accesses miss together, and on the unluckiest compute
/// unit.
bool is_doubtful(const FedLaunch& fed, const Needs& needs) {
  constexpr double kClearly = 2;
  if (needs.matrix > 0 && !races(needs, 1) && !fed.census->irregular && !fed.launch->follows_data)
    return false;
  const bool computes = needs.memory == 0 || needs.valu > kClearly * std::max(needs.memory, needs.waits);
  return !fed.census->even || !(computes || (needs.streams && needs.activity.atomics == 0));
}

/// A sample spreads a last, partial round evenly. But a unit whose workgroups end together takes several
/// more, and among few rounds that decides the time.
bool may_pile_up(const PreparedLaunch& launch, const models::Resources& resources) {
  const std::int64_t units = resources.compute_units / resources.xcds, room = launch.occupancy.workgroups;
  const std::int64_t on_xcd = ceil_div<std::int64_t>(launch.workgroups, resources.xcds),
                     rest = on_xcd % (units * room);
  const auto extra = static_cast<double>(std::min(room, rest) - ceil_div(rest, units));
  return on_xcd > rest && extra > kDoubtfulShare * static_cast<double>(ceil_div(on_xcd, units));
}

/// Surveys the launches of a job together, as they share its caches.
class Surveyor {
 public:
  Surveyor(const models::Device& device, const models::Conditions& conditions)
      : device_(device), conditions_(conditions) {}

  /// The survey must stay where it is.
  void add(const PreparedLaunch& launch, Survey& survey) {
    fed_.push_back({&launch, &survey.census});
    surveys_.push_back(&survey);
  }

  /// Returns false if the job had better run whole.
  bool complete(double whole_work) {
    for (std::size_t index = 0; index < fed_.size(); ++index) {
      const Census& census = surveys_[index]->census;
      choose(index, census.irregular || census.varies_by_simd ? kMostBudget : kLeastBudget);
    }
    ReachFinder finder(fed_, device_, conditions_);
    std::vector<LaunchReach> reach = finder.find();
    if (is_worth_running_whole(reach, whole_work)) return false;
    const int xcds = device_.resources().xcds;
    const bool affordable = work(reach) <= whole_work;
    const bool wants_whole_xcd = work(reach) <= whole_work * xcds / 2 && matters(reach, is_doubtful);
    if (feed_further(finder, reach)) reach = finder.find();
    if (affordable && least_cycles(reach) > kDoubt * least_cycles(finder.find(kOtherSize)) &&
        least_cycles(finder.find(1 / kOtherSize)) > kDoubt * least_cycles(reach))
      return false;
    for (std::size_t index = 0; index < fed_.size(); ++index) {
      const Needs own = needs(index, reach);
      widen(index, own, wants_whole_xcd);
      if (own.activity.atomics > 0) {
        surveys_[index]->hottest_line_share =
            hottest_line_share(*fed_[index].launch, device_, 1000 * own.most() / device_.chip().peak_mhz);
      }
      surveys_[index]->reach = std::move(reach[index]);
    }
    if (xcds > 1) return true;
    // The only L2 carries lines from launch to launch, so it has real tags for all of them or for none.
    if (std::ranges::all_of(surveys_, &Survey::whole_xcd)) return false;
    for (Survey* survey : surveys_) survey->whole_xcd = false;
    return true;
  }

 private:
  void choose(std::size_t index, double budget) {
    Survey& survey = *surveys_[index];
    survey.budget = budget;
    survey.sample = choose_sample(*fed_[index].launch, survey.census, device_.resources(), budget);
    fed_[index].xcd = survey.sample.xcd;
  }

  Needs needs(std::size_t index, std::span<const LaunchReach> reach) const {
    return {*fed_[index].launch, surveys_[index]->census, surveys_[index]->sample.occupied,
            reach[index].traffic, device_};
  }

  double least_cycles(std::span<const LaunchReach> reach) const {
    double cycles = 0;
    for (std::size_t index = 0; index < fed_.size(); ++index) cycles += needs(index, reach).most();
    return cycles;
  }

  double work(std::span<const LaunchReach> reach) const {
    double sum = 0;
    for (std::size_t index = 0; index < fed_.size(); ++index) {
      const Census& census = surveys_[index]->census;
      const auto [read, written] = reach[index].traffic[Level::fabric];
      const double lines = (read + written) / device_.chip().l1.line_bytes;
      sum += (census.instructions + kLineWork * lines) / (census.irregular ? kIrregularWork : 1);
    }
    return sum;
  }

  /// Whether the launches that pass a test have a part in the job's time.
  bool matters(std::span<const LaunchReach> reach,
               const std::function<bool(const FedLaunch&, const Needs&)>& test) const {
    double passing = 0, all = 0;
    for (std::size_t index = 0; index < fed_.size(); ++index) {
      const Needs own = needs(index, reach);
      const double cycles = std::max(own.most(), own.waits);
      all += cycles;
      if (test(fed_[index], own)) passing += cycles;
    }
    return passing > kDoubtfulShare * all;
  }

  /// The more a sample could mislead, the more work a job may have.
  bool is_worth_running_whole(std::span<const LaunchReach> reach, double whole_work) const {
    if (whole_work == 0) return false;
    const double share = work(reach) / whole_work;
    return matters(reach, [&](const FedLaunch& fed, const Needs& needs) {
      if (races(needs, kHardRace)) return share <= kRacingWork;
      // A sample sees neither the unit that loses even a mild race, nor when other XCDs raise their flags.
      if (is_doubtful(fed, needs) || races(needs, 0) || fed.census->waits) return share <= 1;
      return needs.matrix > 0 && share <= (may_pile_up(*fed.launch, device_.resources()) ? 1 : kSlightWork);
    });
  }

  bool feed_further(ReachFinder& finder, std::span<const LaunchReach> reach) const {
    const double bytes_per_cycle = device_.chip().hbm.read_gb_per_s * 1000 / device_.chip().peak_mhz;
    bool fed = false;
    for (std::size_t index = 0; index < fed_.size(); ++index) {
      if (reach[index].doubtful_bytes / bytes_per_cycle <= kWorthFeeding * needs(index, reach).most())
        continue;
      finder.feed_further(index);
      fed = true;
    }
    return fed;
  }

  void widen(std::size_t index, const Needs& needs, bool wants_whole_xcd) {
    Survey& survey = *surveys_[index];
    const PreparedLaunch& launch = *fed_[index].launch;
    const double rounds = launch.rounds(device_.resources());
    const bool crowded = needs.matrix * kCrowded <= needs.memory || needs.matrix <= needs.issue;
    const auto xcds =
        static_cast<double>(std::min<std::int64_t>(device_.resources().xcds, launch.workgroups));
    double affordable = crowded ? kWholeXcd : rounds <= 1 ? kWholeXcd / 2 : 0;
    if (needs.streams && needs.matrix == 0 && survey.census.even) affordable = kCrowdedBudget;
    survey.whole_xcd = wants_whole_xcd || survey.census.instructions / xcds <= affordable;
    if (!crowded && !survey.whole_xcd) return;
    survey.xcd_weight = xcd_weight(fed_[index], device_);
    const bool long_tail = !survey.census.even && rounds > 1 && rounds < kFewRounds;
    const double budget = survey.whole_xcd ? kAnyBudget : long_tail ? kMostBudget : kCrowdedBudget;
    if (survey.budget < budget) choose(index, budget);
  }

  const models::Device& device_;
  const models::Conditions& conditions_;
  std::vector<FedLaunch> fed_;
  std::vector<Survey*> surveys_;
};

}  // namespace

LaunchTiming guess_timing(const PreparedLaunch& launch, const Survey& survey, const models::Device& device) {
  Needs needs(launch, survey.census, survey.sample.occupied, survey.reach.traffic, device);
  return {needs.most() / kGuessedUtilization, survey.sample.occupied, std::move(needs.activity),
          survey.reach.traffic};
}

std::vector<std::optional<Survey>> survey_job(std::span<const std::unique_ptr<const PreparedLaunch>> launches,
                                              const models::Device& device,
                                              const models::Conditions& conditions,
                                              const GpuOptions& options) {
  std::vector<std::optional<Survey>> surveys(launches.size());
  Surveyor surveyor(device, conditions);
  double instructions = 0;
  bool depends_on_order = false;
  for (std::size_t index = 0; index < launches.size(); ++index) {
    if (!launches[index]) continue;
    Survey& survey = surveys[index].emplace(Census(*launches[index], device.resources()));
    surveyor.add(*launches[index], survey);
    instructions += survey.census.instructions;
    depends_on_order |= survey.census.chained || launches[index]->reads_own_stores;
  }
  if (options.exact || depends_on_order || instructions <= kSmallJob) {
    if (instructions <= kLargestWholeJob) return {};
    fail("the job runs about {:.2g} instructions, and {} stops at {:.2g}; {}shrink the problem", instructions,
         options.exact ? "--exact" : "one whose workgroups depend on each other runs whole, which",
         kLargestWholeJob, options.exact ? "leave it out, or " : "");
  }
  if (!surveyor.complete(options.whole_work)) surveys.clear();
  return surveys;
}

}  // namespace wavesim::sim
