#include "workflows/sweep.h"

#include <algorithm>

#include "kernels/problem.h"
#include "models/conditions.h"
#include "support/error.h"
#include "support/parallel.h"
#include "support/text.h"

namespace wavesim::workflows {

namespace {

constexpr std::size_t kMaxPoints = 10'000;

/// Splits at the commas that lie outside brackets, so that a value can be a list.
std::vector<std::string> values_of(std::string_view text) {
  std::vector<std::string> values(1);
  int depth = 0;
  for (const char letter : text) {
    if (letter == '[' || letter == '{') ++depth;
    if (letter == ']' || letter == '}') --depth;
    if (letter == ',' && depth == 0) {
      values.emplace_back();
    } else {
      values.back() += letter;
    }
  }
  return values;
}

double clock_of(const std::string& text) {
  const double mhz = parse_number(text).value_or(0);
  if (mhz < models::kLeastClockMhz || mhz > models::kMostClockMhz) {
    fail("--sweep: '{}' is no clock; give one from {} to {} MHz", text, models::kLeastClockMhz,
         models::kMostClockMhz);
  }
  return mhz;
}

/// The device and the clock have options of their own, which would win over a setting.
void apply(const std::string& key, const std::string& value, InputRequest& request) {
  Overrides& overrides = request.overrides;
  const std::string lower = to_lower(key);
  if (lower == "device") {
    overrides.device = value;
  } else if (lower == "clock_mhz" || lower == "clock-mhz" || lower == "conditions.clock_mhz") {
    overrides.clock_mhz = value == "null" ? std::nullopt : std::optional(clock_of(value));
    if (kind_of(request.path) == InputKind::config)
      overrides.settings.push_back("conditions.clock_mhz=" + value);
  } else {
    overrides.settings.push_back(key + "=" + value);
  }
}

void run(SweepPoint& point, const std::vector<std::string>& keys, InputRequest request,
         const SimulateOptions& options) {
  request.progress = {};
  for (std::size_t i = 0; i < keys.size(); ++i) apply(keys[i], point.values[i], request);
  const Simulation simulation = simulate(request, options);
  point.warnings = simulation.input.warnings;
  point.cycles = simulation.cycles;
  point.clock_mhz = simulation.clock_mhz;
  if (const GpuRun* gpu = simulation.gpu()) point.time_us = gpu->time_us;
  if (const auto& loop = simulation.profile.loop) {
    point.cycles_per_iteration = loop->cycles_per_iteration;
    point.mfma_utilization = loop->mfma_utilization;
  }
}

}  // namespace

Sweep sweep(const InputRequest& request, const SimulateOptions& options,
            const std::vector<std::string>& axes) {
  Sweep result{.points = std::vector<SweepPoint>(1)};
  for (const std::string& axis : axes) {
    const std::size_t equals = axis.find('=');
    if (equals == std::string::npos) fail("--sweep {}: has no values; write key.path=a,b,c", axis);
    result.keys.emplace_back(trim(axis.substr(0, equals)));
    const auto values = values_of(axis.substr(equals + 1));
    if (result.points.size() * values.size() > kMaxPoints)
      fail("--sweep: more than {} combinations; use fewer", kMaxPoints);
    std::vector<SweepPoint> points;
    for (const SweepPoint& point : result.points) {
      for (const std::string& value : values) points.emplace_back(point).values.emplace_back(trim(value));
    }
    result.points = std::move(points);
  }
  parallel_for(result.points.size(), [&](std::size_t i) {
    try {
      run(result.points[i], result.keys, request, options);
    } catch (const InputError& error) {
      result.points[i].fault = error.what();
    }
  });
  if (std::ranges::none_of(result.points, &std::string::empty, &SweepPoint::fault))
    throw InputError(result.points[0].fault);
  return result;
}

}  // namespace wavesim::workflows
