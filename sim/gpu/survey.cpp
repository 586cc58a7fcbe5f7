#include "sim/gpu/survey.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>
#include <span>

#include "sim/gpu/class_traffic.h"
#include "sim/gpu/sampler.h"
#include "support/error.h"
#include "support/integers.h"

namespace wavesim::sim {

namespace {

/// The instructions to stream in the loops of one compute unit, and the bounds on the iterations that this
/// gives.
constexpr double kLoopBudget = 20'000;
constexpr int kLeastIterations = 6, kMostIterations = 48;
/// The workgroups that are matched with a sample, to learn how many each sample stands for.
constexpr std::int64_t kCountedWorkgroups = 1024;
constexpr std::size_t kMaxClasses = 3;
/// The longest axis of the grid along which work is expected to vary.
constexpr std::int64_t kLongestAxis = 1024;
constexpr int kCodeLineBytes = 64;

models::Occupancy checked_occupancy(const isa::Launch& launch, const models::Device& device) {
  const models::Demand demand = models::demand_of(*launch.program, launch.waves(), launch.lds_bytes);
  const models::Occupancy occupancy = models::occupancy(device, demand);
  if (occupancy.workgroups == 0) {
    fail(
        "{}: a workgroup of {} waves with {} vector registers each and {} bytes of LDS does not fit a "
        "compute unit of {}, for lack of {}; make the workgroup smaller",
        launch.program->name, demand.waves, demand.vgprs + demand.agprs, demand.lds_bytes, device.name(),
        name(occupancy.limit));
  }
  return occupancy;
}

/// Short loops stream more iterations, as queues take many of those to fill.
int streamed_iterations(const Survey& survey, const isa::ControlFlow& flow) {
  if (flow.main_loop < 0) return kLeastIterations;
  const double per_iteration =
      static_cast<double>(survey.resident) * flow.loops[flow.main_loop].instructions * survey.launch.waves();
  return std::clamp(static_cast<int>(kLoopBudget / std::max(per_iteration, 1.0)), kLeastIterations,
                    kMostIterations);
}

/// Counts the executions of each instruction, and returns the workgroup's cycles on the LDS banks.
double count_executions(WorkgroupClass& group, std::size_t instructions) {
  double lds_cycles = 0;
  group.executions.assign(instructions, 0);
  for (const WaveTrace& wave : group.waves) {
    for (const Segment& segment : wave.segments) {
      std::int64_t cycles = 0;
      for (const StreamOp& op : std::span(wave.ops).subspan(segment.first_op, segment.ops)) {
        group.executions[op.instruction] += segment.weight;
        cycles += op.lds_cycles;
      }
      lds_cycles += segment.weight * static_cast<double>(cycles);
    }
  }
  return lds_cycles;
}

/// How many times a class's own workgroup the whole class amounts to, by some measure of samples.
template <typename Measure>
double multiple(const Survey& survey, std::size_t group, Measure measure) {
  const double own = measure(survey.samples[survey.classes[group].sample]);
  double total = 0;
  for (std::size_t sample = 0; sample < survey.samples.size(); ++sample) {
    if (survey.class_of[sample] == group)
      total += survey.members[sample] * (own > 0 ? measure(survey.samples[sample]) / own : 1);
  }
  return total;
}

void add_activity(Survey& survey, std::size_t index) {
  const isa::Program& program = *survey.launch.program;
  WorkgroupClass& group = survey.classes[index];
  const double by_mfmas =
      multiple(survey, index, [](const WorkgroupSample& sample) { return sample.mfma_cycles; });
  const double by_work =
      multiple(survey, index, [](const WorkgroupSample& sample) { return sample.work.total(); });
  Activity& activity = survey.activity;
  activity.lds_cycles += by_work * count_executions(group, program.instructions.size());
  const isa::Instruction* previous = nullptr;
  for (std::size_t at = 0; at < program.instructions.size(); ++at) {
    const isa::Instruction& instruction = program.instructions[at];
    const double executions = group.executions[at];
    activity.instructions += by_work * executions;
    if (instruction.unit() == isa::Unit::valu) activity.valu_instructions += by_work * executions;
    if (instruction.unit() != isa::Unit::mfma) continue;
    if (previous == nullptr || previous->opcode != instruction.opcode ||
        previous->modifiers != instruction.modifiers) {
      activity.mfmas.emplace_back(&isa::mfma_of(instruction, program.target), 0);
    }
    activity.mfmas.back().second += by_mfmas * executions;
    previous = &instruction;
  }
  group.data_share = multiple(survey, index, [](const WorkgroupSample& sample) { return sample.bytes; });
}

/// The lines of code that a class's workgroup runs.
int code_lines_of(const WorkgroupClass& group, const isa::Program& program) {
  int lines = 0;
  std::int64_t last = -1;
  for (std::size_t at = 0; at < program.instructions.size(); ++at) {
    const std::int64_t line = program.instructions[at].address / kCodeLineBytes;
    if (group.executions[at] > 0 && std::exchange(last, line) != line) ++lines;
  }
  return lines;
}

/// How far two samples differ other than in their numbers of iterations, which cost in proportion.
double instructions_apart(const WorkgroupSample& first, const WorkgroupSample& second) {
  double apart = std::abs(first.work.elsewhere - second.work.elsewhere);
  for (const auto& [loop, work] : first.loops) {
    if (!second.loops.contains(loop)) apart += work.instructions;
  }
  for (const auto& [loop, work] : second.loops) {
    const auto shared = first.loops.find(loop);
    if (shared == first.loops.end()) {
      apart += work.instructions;
    } else {
      const LoopWork& other = shared->second;
      apart += std::abs(work.per_iteration() - other.per_iteration()) *
               std::min(work.iterations, other.iterations);
    }
  }
  return apart;
}

/// Of the samples in `order`, the one that has half of their workgroups before it.
std::size_t median_of(std::span<const std::size_t> order, std::span<const double> members) {
  double all = 0, passed = 0;
  for (const std::size_t sample : order) all += members[sample];
  for (const std::size_t sample : order) {
    passed += members[sample];
    if (2 * passed > all) return sample;
  }
  return order.front();
}

Warm warmth(double footprint_bytes, const models::Chip& chip) {
  if (footprint_bytes <= chip.l2.bytes) return Warm::l2;
  return footprint_bytes <= mall_bytes(chip) ? Warm::mall : Warm::none;
}

}  // namespace

double Activity::mfma_cycles() const {
  double cycles = 0;
  for (const auto& [mfma, count] : mfmas) cycles += count * mfma->cycles;
  return cycles;
}

Survey::Survey(const isa::Launch& launch, const std::vector<isa::Buffer>& buffers,
               const models::Device& device, bool cold, bool record)
    : launch(launch),
      occupancy(checked_occupancy(launch, device)),
      workgroups(isa::volume(launch.grid)),
      resident(static_cast<int>(std::min<std::int64_t>(
          occupancy.workgroups, ceil_div(workgroups, device.resources().compute_units)))) {
  const std::shared_ptr<const Executable> executable = prepare(launch.program);
  Sampler sampler(launch, buffers, executable, samples);
  lead_wave = sampler.lead_wave();
  const Generation generation = sampler.sample_generation(device.resources(), occupancy.workgroups);
  sampler.sample_grid();
  order_samples(device.resources().xcds);
  count_members();
  form_classes();

  Tracer tracer(launch, buffers, executable, streamed_iterations(*this, control_flow_of(*executable)),
                record);
  std::vector<BufferUse> uses;
  for (const isa::Buffer& buffer : buffers) uses.push_back({.size = static_cast<double>(buffer.bytes)});
  std::vector<ClassTraffic> traffic;
  for (std::size_t index = 0; index < classes.size(); ++index) {
    classes[index].waves = tracer.trace_workgroup(samples[classes[index].sample].workgroup);
    add_activity(*this, index);
    traffic.emplace_back(classes[index].waves, *launch.program, buffers, device, generation.per_xcd);
    footprint_bytes += traffic.back().add_to(uses, classes[index].data_share);
  }
  notes = tracer.notes();
  code_lines = code_lines_of(classes.front(), *launch.program);

  for (const BufferUse& use : uses) footprint_bytes += std::min(use.size, use.read_bytes + use.written_bytes);
  warm = cold ? Warm::none : warmth(footprint_bytes, device.chip());
  const std::vector<Reuse> reuse = estimate_reuse(generation, uses, device.chip(), warm);
  for (std::size_t index = 0; index < classes.size(); ++index)
    classes[index].reach = traffic[index].reach(reuse, warm);
}

/// Sorts the samples along the axis on which their work varies most smoothly. Kernels fold their own axes
/// into the grid's, directly or after spreading neighbours over the XCDs, so every such period is tried.
void Survey::order_samples(int xcds) {
  const auto roughness_along = [&](Axis axis) {
    axis_ = axis;
    samples_by_key_.clear();
    for (std::size_t sample = 0; sample < samples.size(); ++sample) {
      samples_by_key_.emplace_back(axis.key_of(samples[sample].workgroup), sample);
    }
    std::ranges::sort(samples_by_key_);
    double roughness = 0;
    for (std::size_t at = 1; at < samples.size(); ++at) {
      roughness += std::abs(samples[samples_by_key_[at].second].work.total() -
                            samples[samples_by_key_[at - 1].second].work.total());
    }
    return roughness;
  };
  Axis best{1, workgroups};
  double least = roughness_along(best) / 2;  // another axis must do clearly better
  for (const std::int64_t stride :
       std::set<std::int64_t>{1, xcds, launch.grid[0], launch.grid[0] * launch.grid[1]}) {
    for (std::int64_t period = 2; least > 0 && period <= std::min(workgroups / stride, kLongestAxis);
         ++period) {
      if (workgroups % period != 0) continue;
      const double roughness = roughness_along({stride, period});
      if (roughness >= least) continue;
      least = roughness;
      best = {stride, period};
    }
  }
  roughness_along(best);  // leaves the samples in its order
}

std::size_t Survey::sample_for(std::int64_t workgroup) const {
  const std::int64_t key = axis_.key_of(workgroup);
  const auto above =
      std::ranges::lower_bound(samples_by_key_, key, {}, [](const auto& entry) { return entry.first; });
  if (above == samples_by_key_.begin()) return above->second;
  const auto below = above - 1;
  return above != samples_by_key_.end() && above->first - key <= key - below->first ? above->second
                                                                                    : below->second;
}

void Survey::count_members() {
  members.assign(samples.size(), 0);
  const std::int64_t counted = std::min(workgroups, kCountedWorkgroups);
  for (std::int64_t index = 0; index < counted; ++index) {
    members[sample_for(counted == workgroups ? index : spread(index, workgroups))] +=
        static_cast<double>(workgroups) / static_cast<double>(counted);
  }
}

/// The first class is that of the median workgroup, and each further one that of the workgroup least like any
/// so far.
void Survey::form_classes() {
  const auto work_of = [&](std::size_t sample) { return samples[sample].work.total(); };
  std::vector<std::size_t> order(samples.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(
      order, {}, [&](std::size_t sample) { return std::pair(work_of(sample), samples[sample].bytes); });
  const double most_work = work_of(order.back());
  // One with untypical bytes for its work, as at an edge, would misstate the traffic of the others.
  const auto typical_like = [&](std::size_t sample) {
    const std::size_t median =
        median_of(std::ranges::equal_range(order, work_of(sample), {}, work_of), members);
    return samples[median].bytes == samples[sample].bytes ? sample : median;
  };
  std::size_t next = typical_like(median_of(order, members));

  class_of.assign(samples.size(), 0);
  std::vector<double> distance(samples.size(), HUGE_VAL);
  while (classes.size() < kMaxClasses && distance[next] > kSameWork) {
    for (std::size_t sample = 0; sample < samples.size(); ++sample) {
      const double apart = instructions_apart(samples[sample], samples[next]) / most_work;
      if (apart >= distance[sample]) continue;
      distance[sample] = apart;
      class_of[sample] = classes.size();
    }
    classes.push_back({.sample = next});
    next = std::ranges::max_element(distance) - distance.begin();
  }
}

}  // namespace wavesim::sim
