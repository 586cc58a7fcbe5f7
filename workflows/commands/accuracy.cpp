#include "workflows/commands/accuracy.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <vector>

namespace wavesim::workflows {

namespace {

/// Fewer rows of a kind give no error worth quoting.
constexpr int kLeastRows = 5;
constexpr const char* kNoFamily = "none";

struct Length {
  std::string_view name, words;
  double below_us = 0;
};

constexpr std::array<Length, 3> kLengths = {
    {{"short", "under 30 us", 30}, {"medium", "30 us to 1 ms", 1000}, {"long", "over 1 ms", HUGE_VAL}}};

const Length& length_of(const sim::GpuResult& gpu) {
  return *std::ranges::find_if(kLengths, [&](const Length& length) { return gpu.time_us < length.below_us; });
}

std::string_view bound_of(const sim::GpuResult& gpu) {
  using enum sim::Bound;
  switch (gpu.launches.empty() ? launch : gpu.launches[gpu.main_launch()].bound) {
    case matrix_cores:
    case power:
    case lds:
    case issue:
      return "computation";
    case l1:
    case l2:
    case fabric:
    case hbm:
      return "bandwidth";
    case atomics:
      return "atomics";
    default:
      return "latency";
  }
}

double rounded_percent(double share) { return std::round(1000 * share) / 10; }

std::vector<models::Calibration::Group> grouped(std::span<const RowError> rows, std::string RowError::* key) {
  std::map<std::string, std::vector<RowError>> members;
  for (const RowError& row : rows) members[(row.*key).empty() ? kNoFamily : row.*key].push_back(row);
  std::vector<models::Calibration::Group> groups;
  groups.reserve(members.size());
  for (const auto& [name, own] : members)
    groups.push_back({name, static_cast<int>(own.size()), rounded_percent(mean_error(own))});
  return groups;
}

std::string error_text(const models::Calibration& calibration, const sim::GpuResult* gpu) {
  if (!calibration.error_percent) return "calibrated on too few kernels to measure an error";
  if (gpu == nullptr || calibration.groups.empty()) {
    return fmt::format("mean error {:.1f}% on {} measured {} kernels left out of the fit",
                       *calibration.error_percent, calibration.rows, calibration.device);
  }
  const std::string likeness = fmt::format("bound by {}, {}", bound_of(*gpu), length_of(*gpu).words);
  const auto group = std::ranges::find(calibration.groups, kind_of(*gpu), &models::Calibration::Group::name);
  if (group == calibration.groups.end() || group->rows < kLeastRows) {
    return fmt::format("unknown, since too few measured {} kernels are like this one ({})",
                       calibration.device, likeness);
  }
  return fmt::format("mean error {:.1f}% on {} measured {} kernels like this one ({}) left out of the fit",
                     group->error_percent, group->rows, calibration.device, likeness);
}

}  // namespace

std::string kind_of(const sim::GpuResult& gpu) {
  return fmt::format("{}/{}", bound_of(gpu), length_of(gpu).name);
}

double mean_error(std::span<const RowError> rows) {
  double sum = 0;
  for (const RowError& row : rows) sum += row.error;
  return sum / static_cast<double>(rows.size());
}

void record_errors(models::Calibration& calibration, std::span<const RowError> held_out) {
  if (held_out.empty()) return;
  calibration.rows = static_cast<int>(held_out.size());
  calibration.error_percent = rounded_percent(mean_error(held_out));
  calibration.groups = grouped(held_out, &RowError::kind);
  calibration.families = grouped(held_out, &RowError::family);
}

void cover(models::Calibration& calibration, const kernels::Problem& problem) {
  const auto [kind, dimensions] = kernels::extent(problem);
  if (std::ranges::count(calibration.kinds, kind) == 0) calibration.kinds.push_back(kind);
  for (const auto& [name, size] : dimensions) {
    const auto value = static_cast<double>(size);
    const auto range = std::ranges::find(calibration.ranges, name, &models::Calibration::Range::name);
    if (range == calibration.ranges.end()) {
      calibration.ranges.push_back({name, value, value});
    } else {
      *range = {name, std::min(range->least, value), std::max(range->most, value)};
    }
  }
}

std::optional<std::string> outside_calibration(const models::Device& device,
                                               const kernels::Problem& problem) {
  const models::Calibration& calibration = device.calibration();
  const auto [kind, dimensions] = kernels::extent(problem);
  if (std::ranges::count(calibration.kinds, kind) == 0) return fmt::format("no {} was measured", kind);
  for (const auto& [name, size] : dimensions) {
    const auto range = std::ranges::find(calibration.ranges, name, &models::Calibration::Range::name);
    const auto value = static_cast<double>(size);
    if (range != calibration.ranges.end() && (value < range->least || value > range->most)) {
      return fmt::format("{} was measured from {} to {}", name, range->least, range->most);
    }
  }
  return std::nullopt;
}

std::string accuracy_note(const models::Device& device, const std::optional<kernels::Problem>& problem,
                          const sim::GpuResult* gpu) {
  const models::Calibration& calibration = device.calibration();
  if (calibration.device.empty())
    return fmt::format("{} is not calibrated, so its error is unknown", device.name());
  std::string note = error_text(calibration, gpu);
  if (calibration.device != device.name())
    note = fmt::format("{} is derived from {}: {}", device.name(), calibration.device, note);
  const bool only_launches = calibration.kinds.empty() && !calibration.groups.empty();
  const auto is_named = [](const models::Calibration::Group& family) { return family.name != kNoFamily; };
  if (!problem) {
    const bool has_launches = only_launches || std::ranges::any_of(calibration.families, is_named);
    return has_launches
               ? note
               : note + "; they were all generated from problems, and this kernel is not among their kinds";
  }
  if (only_launches) return note + "; none of them was generated from a problem, as this one is";
  const std::optional<std::string> outside = outside_calibration(device, *problem);
  return outside ? fmt::format("{}; this problem is outside the calibrated range, as {}", note, *outside)
                 : note;
}

}  // namespace wavesim::workflows
