#include "sim/gpu/sample/sample.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "sim/exec/executable.h"
#include "sim/gpu/sample/rough_dispatch.h"
#include "support/integers.h"

namespace wavesim::sim {

namespace {

/// A long loop is taken to cost this many iterations to time.
constexpr double kTimedIterations = 32;
/// Workgroups that share a unit drift against each other, so their pace takes more rounds to show.
constexpr std::int64_t kLeastRounds = 4, kLeastSharedRounds = 8, kStretches = 4;
/// Units are added only once the budget allows this many rounds on each.
constexpr double kWantedRounds = 24;
constexpr int kLeastUnevenUnits = 3;
/// A wait may decide a launch's time if the work before and after it is this share of the longest unit's.
constexpr double kLongChain = 0.9;
constexpr int kTimeBins = 1024;

/// The workgroups of the chosen units, before any are left out.
struct Roster {
  std::int64_t count = 0;
  std::function<Sample::Member(std::int64_t turn)> at;
  double busy = 0;
};

/// The instructions that timing one workgroup takes.
double timed_instructions(const PreparedLaunch& launch, const Census& census) {
  const double waves = static_cast<double>(launch.workgroups) * launch.launch.waves();
  const isa::ControlFlow& flow = launch.executable->flow;
  double instructions = 0;
  for (std::size_t block = 0; block < flow.blocks.size(); ++block) {
    const int loop = flow.loop_of[block];
    double most = 1;
    for (int around = loop; around >= 0; around = flow.loops[around].parent)
      most *= !launch.executable->loops[around].is_skippable() ? HUGE_VAL
              : around == loop                                 ? kTimedIterations
                                                               : 4;
    instructions +=
        std::min(census.visits[block] / waves, most) * (flow.blocks[block].end - flow.blocks[block].begin);
  }
  return instructions * launch.launch.waves();
}

/// Even workgroups go round the units. The chosen ones take theirs from all over each row.
Roster even_roster(const PreparedLaunch& launch, const Census& census, const models::Resources& resources,
                   int chosen, Sample& sample) {
  const int xcd = sample.xcd = census.busiest_xcd;
  const std::int64_t xcds = resources.xcds, all = resources.compute_units / xcds;
  const std::int64_t on_xcd = ceil_div(launch.workgroups - xcd, xcds), rows = on_xcd / all,
                     rest = on_xcd % all;
  const std::int64_t units = std::min<std::int64_t>(chosen, on_xcd), room = launch.occupancy.workgroups;
  const std::int64_t chosen_rest = rows == 0 ? units : ceil_div(rest * units, all),
                     count = rows * units + chosen_rest;
  for (int unit = 0; unit < units; ++unit) sample.units.push_back(xcd + unit * resources.xcds);
  sample.last_unit = xcd;
  sample.occupied = static_cast<double>(launch.workgroups) / resources.compute_units /
                    static_cast<double>(ceil_div(on_xcd, all)) / census.xcd_load;
  const double xcds_in_use =
      static_cast<double>(launch.workgroups) / static_cast<double>(on_xcd) / census.xcd_load;
  const auto at = [=](std::int64_t turn) {
    const std::int64_t row = turn / units, in_row = row < rows ? all : rest,
                       taken = row < rows ? units : chosen_rest;
    const auto turned = row < room ? 0 : static_cast<std::int64_t>(mix_bits(row) % (in_row / taken));
    const std::int64_t column = turn % units * in_row / taken + turned;
    const std::int64_t ended_rows = row / room * room;
    const double crowd = static_cast<double>(std::min(on_xcd - ended_rows * all, all * room)) /
                         static_cast<double>(std::min(count - ended_rows * units, units * room));
    return Sample::Member{xcd + (row * all + column) * xcds, {crowd, crowd * xcds_in_use}};
  };
  return {
      count, at,
      static_cast<double>(count) * census.xcd_load * census.busy / static_cast<double>(launch.workgroups)};
}

/// How many accesses some workgroups have made by each time, if each spreads its own over its stay.
class AccessCurve {
 public:
  explicit AccessCurve(double end) : bins_per_cycle_(kTimeBins / end), sums_(kTimeBins + 3) {}

  void add(const RoughStay& stay, double accesses) {
    const double begin = stay.begin * bins_per_cycle_,
                 end = std::max(stay.end * bins_per_cycle_, begin + 1e-6);
    bend(begin, accesses / (end - begin));
    bend(end, -accesses / (end - begin));
  }
  void finish() {
    for (int pass = 0; pass < 2; ++pass) std::partial_sum(sums_.begin(), sums_.end(), sums_.begin());
  }
  /// From the start of the bin of `begin` to the end of that of `end`.
  double between(double begin, double end) const {
    return sums_[static_cast<std::size_t>(end * bins_per_cycle_) + 1] -
           sums_[static_cast<std::size_t>(begin * bins_per_cycle_)];
  }

 private:
  void bend(double at, double slope) {
    const auto bin = static_cast<std::size_t>(at);
    const double fraction = at - static_cast<double>(bin);
    sums_[bin + 1] += slope * (1 - fraction);
    sums_[bin + 2] += slope * fraction;
  }

  double bins_per_cycle_;
  std::vector<double> sums_;  ///< second differences, until `finish`
};

/// The unit that ends last, and others from all ranks. Waiting for flags adds the unit that raises one last,
/// and the one that has most to do after it has waited.
void choose_units(std::span<const RoughStay> stays, std::span<const float> ends, const Census& census,
                  int chosen, Sample& sample) {
  std::vector<int> ranked;
  for (std::size_t at = 0; at < stays.size() && (at == 0 || stays[at].unit != stays[0].unit); ++at)
    ranked.push_back(stays[at].unit);
  std::ranges::sort(ranked);
  ranked.erase(std::ranges::unique(ranked).begin(), ranked.end());
  std::ranges::stable_sort(ranked, std::greater(), [&](int unit) { return ends[unit]; });
  sample.last_unit = ranked.front();
  const std::size_t count = std::min<std::size_t>(chosen, ranked.size());
  for (std::size_t rank = 0; rank < count; ++rank)
    sample.units.push_back(ranked[rank * ranked.size() / count]);
  if (census.waits) {
    const auto time_at = [&](const RoughStay& stay, std::int64_t span) {
      const double share =
          static_cast<double>(span) / static_cast<double>(census.of(stay.workgroup).work.span);
      return stay.begin + share * (stay.end - stay.begin);
    };
    const auto raises = [&](const RoughStay& stay) {
      const std::int64_t raised = census.of(stay.workgroup).raised;
      return raised < 0 ? 0 : time_at(stay, raised);
    };
    const auto follows = [&](const RoughStay& stay) {
      const std::int64_t awaited = census.of(stay.workgroup).awaited;
      return awaited < 0 ? 0 : stay.end - time_at(stay, awaited);
    };
    const RoughStay &raiser = *std::ranges::max_element(stays, {}, raises),
                    &follower = *std::ranges::max_element(stays, {}, follows);
    const double chain = raises(raiser) + follows(follower);
    if (chain > kLongChain * ends[sample.last_unit])
      sample.units.insert(sample.units.end(), {raiser.unit, follower.unit});
  }
  std::ranges::sort(sample.units);
  sample.units.erase(std::ranges::unique(sample.units).begin(), sample.units.end());
}

Roster uneven_roster(const PreparedLaunch& launch, const Census& census, const models::Resources& resources,
                     int chosen, Sample& sample) {
  std::vector<std::vector<RoughStay>> stays;
  std::vector<float> ends(resources.compute_units);
  for (int xcd = 0; xcd < resources.xcds; ++xcd) {
    for (const RoughStay& stay :
         stays.emplace_back(rough_dispatch(launch, census, resources, xcd, launch.workgroups)))
      ends[stay.unit] = std::max(ends[stay.unit], stay.end);
  }
  const auto last = std::ranges::max_element(ends);
  sample.xcd = static_cast<int>((last - ends.begin()) % resources.xcds);
  sample.occupied = std::accumulate(ends.begin(), ends.end(), 0.0) / resources.compute_units / *last;
  choose_units(stays[sample.xcd], ends, census, chosen, sample);

  AccessCurve on_chip(*last), on_xcd(*last), own(*last);
  std::vector<Sample::Member> members;
  std::vector<float> member_ends;
  Roster roster;
  for (int xcd = 0; xcd < resources.xcds; ++xcd) {
    for (const RoughStay& stay : stays[xcd]) {
      const Census::Class& kind = census.of(stay.workgroup);
      const auto accesses = static_cast<double>(kind.work.accesses);
      on_chip.add(stay, accesses);
      if (xcd != sample.xcd) continue;
      on_xcd.add(stay, accesses);
      if (!std::ranges::binary_search(sample.units, stay.unit)) continue;
      own.add(stay, accesses);
      members.push_back({stay.workgroup});
      member_ends.push_back(stay.end);
      roster.busy += kind.busy;
    }
  }
  for (AccessCurve* curve : {&on_chip, &on_xcd, &own}) curve->finish();
  std::ranges::sort(member_ends);
  Crowd crowd;
  for (std::size_t at = 0; at < members.size(); ++at) {
    const double begin = at == 0 ? 0 : member_ends[at - 1], end = member_ends[at];
    // Members that end together keep the crowd that they ran in.
    if (const double accesses = own.between(begin, end);
        accesses > 1e-3 && (at == 0 || end - begin > *last / kTimeBins || members.size() > kTimeBins / 4))
      crowd = {std::max(on_xcd.between(begin, end) / accesses, 1.0),
               std::max(on_chip.between(begin, end) / accesses, 1.0)};
    members[at].crowd = crowd;
  }
  roster.count = std::ssize(members);
  roster.at = [members = std::move(members)](std::int64_t turn) { return members[turn]; };
  return roster;
}

/// Keeps about `rounds` whole rounds, and what does not fill one at the end.
void thin(const Roster& roster, const Census& census, std::int64_t round, std::int64_t rounds,
          Sample& sample) {
  const auto keep = [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t turn = begin; turn < end; ++turn) sample.members.push_back(roster.at(turn));
  };
  const std::int64_t all = roster.count / round;
  // An outlier outlives the rounds beside it, so their time cannot be added to its own.
  if (all <= rounds || census.irregular) return keep(0, roster.count);
  const std::int64_t head = std::max<std::int64_t>(rounds / 3, 1), tail = 1,
                     middle = (rounds - head - tail) & ~1;
  keep(0, head * round);
  sample.middle_begin = sample.members.size();
  const std::int64_t between = all - head - tail;
  // Rounds in a row share their pages, so the middle is taken in a few stretches.
  const std::int64_t stretches = std::min(middle, kStretches);
  for (std::int64_t at = 0; at < stretches; ++at) {
    const auto part = [&](std::int64_t whole) {
      return (at + 1) * whole / stretches - at * whole / stretches;
    };
    const std::int64_t length = part(middle), choices = std::max<std::int64_t>(part(between) - length + 1, 1);
    const std::int64_t chosen =
        head + at * between / stretches + static_cast<std::int64_t>(mix_bits(at) % choices);
    keep(chosen * round, (chosen + std::min(length, part(between))) * round);
  }
  sample.middle_end = sample.members.size();
  keep((all - tail) * round, roster.count);
  sample.left_out = roster.busy;
  for (const Sample::Member& member : sample.members) sample.left_out -= census.busy_of(member.workgroup);
}

}  // namespace

Sample choose_sample(const PreparedLaunch& launch, const Census& census, const models::Resources& resources,
                     double budget) {
  const double room = launch.occupancy.workgroups;
  const double on_unit = std::ceil(static_cast<double>(launch.workgroups) / resources.compute_units);
  const double affordable = budget / timed_instructions(launch, census);
  const double least = census.even || on_unit <= room ? 1 : kLeastUnevenUnits;
  const int on_xcd = resources.compute_units / resources.xcds;
  const auto units = static_cast<int>(
      std::min<double>(std::max(affordable / std::min(on_unit, room * kWantedRounds), least), on_xcd));

  Sample sample;
  const Roster roster = (census.even ? even_roster : uneven_roster)(launch, census, resources, units, sample);
  const std::int64_t round = std::ssize(sample.units) * launch.occupancy.workgroups;
  const std::int64_t least_rounds = room > 1 ? kLeastSharedRounds : kLeastRounds;
  thin(roster, census, round, std::max(static_cast<std::int64_t>(affordable) / round, least_rounds), sample);
  return sample;
}

}  // namespace wavesim::sim
