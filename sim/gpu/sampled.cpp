// The default mode: each class of workgroup is timed once, and the grid is dispatched with those costs.

#include <algorithm>
#include <functional>
#include <numeric>

#include "sim/gpu/launch_timing.h"
#include "sim/gpu/unit_run.h"

namespace wavesim::sim {

namespace {

/// Only the last workgroups of each compute unit decide how evenly a launch ends.
constexpr std::int64_t kDispatchedPerUnit = 6;

/// The cycles of its compute unit that a workgroup takes for some of its work, from its class's timing.
double cost_of(const Work& work, const Work& timed, const ClassTiming& timing) {
  const double in_loops = std::min(timing.per_loop_instruction * timed.in_loops, timing.each);
  return (timed.in_loops > 0 ? in_loops / timed.in_loops : timing.per_loop_instruction) * work.in_loops +
         (timing.each - in_loops) * work.elsewhere / std::max(timed.elsewhere, 1.0);
}

class Costs {
 public:
  Costs(const Survey& survey, std::span<const ClassTiming> timings) : survey_(survey), timings_(timings) {
    for (std::size_t sample = 0; sample < survey.samples.size(); ++sample) {
      whole_.push_back(until(sample, survey.samples[sample].work));
    }
  }

  double until(std::size_t sample, const Work& work) const {
    const std::size_t group = survey_.class_of[sample];
    return cost_of(work, survey_.samples[survey_.classes[group].sample].work, timings_[group]);
  }
  double of_sample(std::size_t sample) const { return whole_[sample]; }
  double of_workgroup(std::int64_t workgroup) const { return whole_[survey_.sample_for(workgroup)]; }
  double mean() const {
    return std::inner_product(whole_.begin(), whole_.end(), survey_.members.begin(), 0.0) /
           static_cast<double>(survey_.workgroups);
  }

 private:
  const Survey& survey_;
  std::span<const ClassTiming> timings_;
  std::vector<double> whole_;
};

/// Workgroups go to the XCDs in rotation, and within one to the place that is free first.
class Dispatcher {
 public:
  Dispatcher(int places, int xcds, double start) : queues_(xcds) {
    for (int place = 0; place < places; ++place) queues_[place % xcds].emplace_back(start, place);
  }

  /// Returns the workgroup's start and place.
  std::pair<double, int> place(std::int64_t workgroup, double cycles) {
    auto& queue = queues_[workgroup % queues_.size()];
    std::ranges::pop_heap(queue, std::greater{});
    const std::pair<double, int> chosen = queue.back();
    queue.back().first += cycles;
    std::ranges::push_heap(queue, std::greater{});
    return chosen;
  }

  std::vector<double> ends() const {
    std::vector<double> ends;
    for (const auto& queue : queues_) {
      for (const auto& [end, place] : queue) ends.push_back(end);
    }
    return ends;
  }

 private:
  std::vector<std::vector<std::pair<double, int>>> queues_;
};

/// When each compute unit has worked off its workgroups, taking them one at a time.
std::vector<double> unit_ends(const Survey& survey, const Costs& costs, const models::Resources& resources) {
  const int units = resources.compute_units;
  if (survey.workgroups <= std::int64_t{units} * survey.occupancy.workgroups) {  // all start at once
    std::vector<double> ends(units);
    for (std::int64_t workgroup = 0; workgroup < survey.workgroups; ++workgroup) {
      ends[workgroup % units] += costs.of_workgroup(workgroup);
    }
    return ends;
  }
  const std::int64_t early = std::max<std::int64_t>(survey.workgroups / units - kDispatchedPerUnit, 0);
  Dispatcher dispatcher(units, resources.xcds, static_cast<double>(early) * costs.mean());
  for (std::int64_t workgroup = early * units; workgroup < survey.workgroups; ++workgroup) {
    dispatcher.place(workgroup, costs.of_workgroup(workgroup));
  }
  return dispatcher.ends();
}

/// The earliest end that flags allow: the last one rises, and a workgroup that waited for it does the rest of
/// its work. The unit is the cycle of a compute unit that holds one workgroup.
double end_after_flags(const Survey& survey, const Costs& costs) {
  double raised = 0, rest = 0;
  for (std::size_t index = 0; index < survey.samples.size(); ++index) {
    const WorkgroupSample& sample = survey.samples[index];
    if (sample.raises_flag) raised = std::max(raised, costs.until(index, *sample.raises_flag));
    if (sample.awaits_flag)
      rest = std::max(rest, costs.of_sample(index) - costs.until(index, *sample.awaits_flag));
  }
  return raised > 0 && rest > 0 ? raised + rest : 0;
}

std::vector<traces::WorkgroupSpan> spans_of(const Survey& survey, const Costs& costs,
                                            const models::Device& device) {
  const int units = device.resources().compute_units;
  Dispatcher dispatcher(units * survey.resident, device.resources().xcds, device.chip().launch.start_cycles);
  std::vector<traces::WorkgroupSpan> spans;
  for (std::int64_t workgroup = 0; workgroup < std::min<std::int64_t>(survey.workgroups, kMaxSpans);
       ++workgroup) {
    const double cycles = costs.of_workgroup(workgroup) * survey.resident;
    const auto [begin, place] = dispatcher.place(workgroup, cycles);
    spans.push_back(
        {workgroup, place % units, static_cast<Cycle>(begin), static_cast<Cycle>(begin + cycles)});
  }
  return spans;
}

/// The class whose workgroups run the most instructions together. The commonest may do next to nothing.
std::size_t heaviest_class(const Survey& survey) {
  std::vector<double> work(survey.classes.size());
  for (std::size_t sample = 0; sample < survey.samples.size(); ++sample)
    work[survey.class_of[sample]] += survey.members[sample] * survey.samples[sample].work.total();
  return std::ranges::max_element(work) - work.begin();
}

}  // namespace

LaunchTiming time_sample(const Survey& survey, const TimedProgram& program, const models::Device& device,
                         double clock_mhz, const GpuOptions& options) {
  LaunchTiming result;
  std::vector<ClassTiming> timings;
  const std::size_t recorded = heaviest_class(survey);
  for (const WorkgroupClass& group : survey.classes) {
    const ClassTiming& timing = timings.emplace_back(
        time_class(survey, group, program, device, clock_mhz, options.record && timings.size() == recorded));
    result.traffic.add(timing.traffic, group.data_share);
    result.instructions += timing.instructions;
  }

  const Costs costs(survey, timings);
  const std::vector<double> ends = unit_ends(survey, costs, device.resources());
  const double last = std::max(std::ranges::max(ends), end_after_flags(survey, costs) * survey.resident);
  result.occupied = std::accumulate(ends.begin(), ends.end(), 0.0) / static_cast<double>(ends.size()) / last;
  // A short sample can hide in the caches' write buffers what the whole launch cannot.
  const double bandwidth_floor = std::ranges::max(busy_cycles(result.traffic, device, clock_mhz));
  result.cycles = std::max(timings.front().fixed + last, device.chip().launch.start_cycles + bandwidth_floor);
  if (options.record) {
    result.run = std::move(timings[recorded].run);
    if (options.spans) result.spans = spans_of(survey, costs, device);
  }
  return result;
}

}  // namespace wavesim::sim
