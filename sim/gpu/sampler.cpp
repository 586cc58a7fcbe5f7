#include "sim/gpu/sampler.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "sim/memory/cache.h"
#include "support/integers.h"

namespace wavesim::sim {

namespace {

constexpr int kSampleIterations = 3;
/// A sample of workgroups may stream this many instructions, within the bounds below.
constexpr double kSampleBudget = 200'000;
/// How many workgroups are sampled on the first XCD, and how many on the others.
constexpr std::int64_t kLeastSameXcd = 32, kMostSameXcd = 96, kOtherXcds = 10;
/// How many workgroups are sampled from a grid whose work is even, uneven, or varies by a factor of more than
/// kWideSpread.
constexpr std::int64_t kEvenSample = 7, kLeastUnevenSample = 12, kLeastWideSample = 64;
constexpr std::int64_t kMostUnevenSample = 192;
constexpr double kWideSpread = 1.5;

/// `size` distinct numbers below `count`, 0 first, in no pattern that a mapping of workgroups could share.
std::vector<std::int64_t> scattered(std::int64_t count, std::int64_t size) {
  std::vector<std::int64_t> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  size = std::min(size, count);
  std::uint64_t state = 1;
  for (std::int64_t index = 1; index < size; ++index) {
    state = scatter(state);
    std::swap(numbers[index], numbers[index + static_cast<std::int64_t>(state >> 33) % (count - index)]);
  }
  numbers.resize(size);
  return numbers;
}

/// Whether nearly all of a workgroup's iterations are in visits just like its first.
bool first_visit_is_typical(const WorkgroupSample& sample) {
  double alike = 0;
  for (const Visit& visit : sample.visits) {
    const Visit& first = sample.visits.front();
    if (visit.loop == first.loop && visit.iterations == first.iterations)
      alike += visit.iterations * visit.weight;
  }
  return alike > sample.iterations() * (1 - kSameWork);
}

}  // namespace

std::int64_t spread(std::int64_t index, std::int64_t count) {
  const double place = static_cast<double>(index + 1) * std::numbers::phi;
  return static_cast<std::int64_t>((place - std::floor(place)) * static_cast<double>(count));
}

Sampler::Sampler(const isa::Launch& launch, const std::vector<isa::Buffer>& buffers,
                 std::shared_ptr<const Executable> executable, std::deque<WorkgroupSample>& samples)
    : program_(*launch.program),
      buffers_(buffers),
      workgroups_(isa::volume(launch.grid)),
      tracer_(launch, buffers, std::move(executable), kSampleIterations, false),
      samples_(samples) {
  // Causal masks and edges leave the first or the last wave with the most to do.
  const int last_wave = launch.waves() - 1;
  const WaveTrace& outline = tracer_.outline(0, last_wave);
  affordable_ = static_cast<std::int64_t>(kSampleBudget / static_cast<double>(outline.streamed()));
  WorkgroupSample lead = sample_of(0, outline, program_, buffers_);
  WorkgroupSample first = sample_of(0, tracer_.outline(0, 0), program_, buffers_);
  if (lead.work.total() > first.work.total() * (1 + kSameWork)) {
    lead_wave_ = last_wave;
  } else {
    lead = std::move(first);
  }
  by_workgroup_[0] = &samples_.emplace_back(std::move(lead));
}

const WorkgroupSample* Sampler::sample(std::int64_t workgroup) {
  const WorkgroupSample*& known = by_workgroup_[workgroup];
  if (known == nullptr) {
    known = &samples_.emplace_back(
        sample_of(workgroup, tracer_.outline(workgroup, lead_wave_), program_, buffers_));
  }
  return known;
}

const WorkgroupSample* Sampler::glance(std::int64_t workgroup, int loop) {
  return &glances_.emplace_back(
      sample_of(workgroup, tracer_.outline(workgroup, lead_wave_, loop), program_, buffers_));
}

Generation Sampler::sample_generation(const models::Resources& resources, int workgroups_per_unit) {
  const std::int64_t room = std::int64_t{resources.compute_units} * workgroups_per_unit;
  const std::int64_t in_flight = std::min(workgroups_, room);
  const std::int64_t xcds = resources.xcds;
  const std::int64_t per_xcd = ceil_div(in_flight, xcds);
  const WorkgroupSample& typical = *sample(0);
  Generation generation{.xcds = static_cast<int>(std::min(xcds, in_flight)),
                        .per_xcd = static_cast<double>(per_xcd),
                        .workgroups = static_cast<double>(workgroups_),
                        .typical = &typical,
                        .glanced = first_visit_is_typical(typical)};
  const auto look_at = [&](std::int64_t workgroup) {
    return generation.glanced ? glance(workgroup, typical.visits.front().loop) : sample(workgroup);
  };
  const std::int64_t same_xcd = std::clamp(affordable_, kLeastSameXcd, kMostSameXcd);
  for (const std::int64_t place : scattered(per_xcd, same_xcd)) {
    generation.same_xcd.push_back(look_at(place * xcds));
  }
  for (std::int64_t index = 0; index < kOtherXcds && generation.xcds > 1; ++index) {
    const std::int64_t workgroup = spread(index, per_xcd) * xcds + 1 + index % (xcds - 1);
    if (workgroup < in_flight) generation.other_xcds.push_back(look_at(workgroup));
  }
  return generation;
}

void Sampler::sample_grid() {
  sample(workgroups_ - 1);
  spread_over_grid(kEvenSample);
  const auto [least, most] = std::ranges::minmax_element(
      samples_, {}, [](const WorkgroupSample& sample) { return sample.work.total(); });
  if (most->work.total() <= least->work.total() * (1 + kSameWork)) return;
  // Work that varies widely needs many samples, whatever they cost.
  const bool wide = most->work.total() > least->work.total() * kWideSpread;
  spread_over_grid(std::clamp(affordable_, wide ? kLeastWideSample : kLeastUnevenSample, kMostUnevenSample));
}

void Sampler::spread_over_grid(std::int64_t size) {
  for (std::int64_t index = 0; index < std::min(size, workgroups_); ++index) {
    sample(workgroups_ <= size ? index : spread(index, workgroups_));
  }
}

}  // namespace wavesim::sim
