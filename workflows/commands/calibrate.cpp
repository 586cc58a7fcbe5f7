#include "workflows/calibrate.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "support/error.h"
#include "support/text.h"
#include "traces/thread_trace.h"
#include "workflows/commands/accuracy.h"
#include "workflows/commands/calibration/validation.h"
#include "workflows/input/input.h"

namespace wavesim::workflows {

namespace {

constexpr int kHeldOutEvery = 4;
constexpr int kMostHeldOutRows = 600;

/// What is fitted by default. Data sheets give the rest, or it could only trade places with one of these.
constexpr std::array kFromTimes = {"memory.l1.bytes_per_cycle",
                                   "memory.l1.miss_bytes",
                                   "memory.l2.latency",
                                   "memory.l2.store_cycles",
                                   "memory.l2.read_bytes_per_cycle",
                                   "memory.l2.write_bytes_per_cycle",
                                   "memory.fabric",
                                   "memory.hbm",
                                   "memory.atomics",
                                   "memory.tlb.miss_cycles",
                                   "memory.l2.flush_cycles",
                                   "memory.l2.partial_write_cycles",
                                   "memory.l2.partial_write_share",
                                   "memory.queueing",
                                   "dispatch.gap_us",
                                   "dispatch.events_us",
                                   "dispatch.events_gap_us",
                                   "dispatch.profiler_us",
                                   "dispatch.start_cycles",
                                   "dispatch.code_line_cycles",
                                   "dispatch.relaunch_cycles",
                                   "power.exponent",
                                   "power.burst_watts",
                                   "power.burst_share",
                                   "power.burst_us",
                                   "power.cycle_pj",
                                   "power.mfma",
                                   "power.register_pj",
                                   "power.valu_pj",
                                   "power.wide_valu_pj",
                                   "power.lds_pj",
                                   "power.l2_pj",
                                   "power.fabric_pj",
                                   "power.hbm_pj",
                                   "power.zero_data_share"};
constexpr std::array kFromTraces = {"core.barrier_cycles",
                                    "core.fetch.latency",
                                    "core.lds.queue_entries",
                                    "core.lds.read_latency",
                                    "core.lds.write_latency",
                                    "core.vmem.queue_entries",
                                    "core.replay"};

std::vector<std::string> default_parameters(bool from_times, bool from_traces) {
  std::vector<std::string> names;
  if (from_times) names.assign(kFromTimes.begin(), kFromTimes.end());
  if (from_traces) names.insert(names.end(), kFromTraces.begin(), kFromTraces.end());
  return names;
}

/// Sizes and counts shape the generated code and the survey, which a fit reuses.
bool is_structural(const models::ParameterValue& setting) {
  const models::Parameter& parameter = setting.parameter;
  return parameter.path.starts_with("resources.") || parameter.path == "memory.mall.mib" ||
         parameter.unit == "switch" ||
         (setting.whole && (parameter.path.starts_with("memory.") || parameter.unit == "bytes"));
}

std::vector<models::ParameterValue> settings_named(const std::vector<std::string>& names,
                                                   const models::Device& device) {
  std::vector<models::ParameterValue> settings = device.settings();
  const auto names_it = [](const std::string& name, const models::ParameterValue& setting) {
    return (std::string(setting.parameter.path) + ".").starts_with(to_lower(name) + ".");
  };
  std::erase_if(settings, is_structural);
  for (const std::string& name : names) {
    if (std::ranges::any_of(settings, [&](const auto& setting) { return names_it(name, setting); })) continue;
    fail("{} is a fact of the chip's structure, which cannot be fitted; give it with --set",
         device.setting(name).parameter.path);
  }
  std::erase_if(settings, [&](const models::ParameterValue& setting) {
    return std::ranges::none_of(names, [&](const std::string& name) { return names_it(name, setting); });
  });
  return settings;
}

/// A row that can be fitted to.
struct Row {
  Case* entry = nullptr;
  bool clock_was_free = false;

  const std::string& family() const { return entry->row.family; }
};

/// A file whose rows all name one clock was measured with the clock pinned.
void add_rows(Cases& cases, std::vector<Row>& rows) {
  const std::size_t first = rows.size();
  for (Case& entry : cases.rows) {
    if (!entry.config) continue;
    if (entry.row.time_us.value_or(0) <= 0) entry.row.skipped = "it has no time";
    if (entry.row.skipped.empty()) rows.push_back({&entry});
  }
  const std::span<Row> added = std::span(rows).subspan(first);
  const auto clock = [](const Row& row) { return row.entry->config->conditions.clock_mhz; };
  const bool varies = std::ranges::adjacent_find(added, std::not_equal_to{}, clock) != added.end();
  for (Row& row : added) row.clock_was_free = varies && clock(row);
}

double time_of(const Row& row) { return *row.entry->row.time_us; }

/// Whole problems are held out, since kernels of one problem share its quirks. Returns the rows to fit to,
/// and the others, each in order of time. The rows of families are all fitted to.
std::pair<std::vector<Row>, std::vector<Row>> split_by_problem(std::vector<Row> rows) {
  std::ranges::stable_sort(rows, {}, time_of);
  const bool few_clocks = std::ranges::count_if(rows, &Row::clock_was_free) * 2 < std::ssize(rows);
  // A family can be held out only if there is something else to fit to.
  if (std::ranges::adjacent_find(rows, std::not_equal_to{}, &Row::family) == rows.end()) {
    for (const Row& row : rows) row.entry->row.family.clear();
  }
  std::map<std::string, std::size_t> ordinals;
  std::pair<std::vector<Row>, std::vector<Row>> parts;
  for (const Row& row : rows) {
    if (!row.family().empty()) {
      parts.first.push_back(row);
      continue;
    }
    const std::optional<kernels::Problem>& problem = row.entry->config->problem;
    const std::string key = problem ? kernels::describe(*problem) : std::to_string(ordinals.size());
    const std::size_t ordinal = ordinals.emplace(key, ordinals.size()).first->second;
    // Each microbenchmark is there for a parameter of its own, and so is a rare row with a measured clock.
    const bool needed =
        (problem && kernels::isolates_parameter(*problem)) || (few_clocks && row.clock_was_free);
    (ordinal % kHeldOutEvery == 2 && !needed ? parts.second : parts.first).push_back(row);
  }
  return parts;
}

/// Builds and surveys at most `most` of the rows, evenly spaced. A row that fails gets its fault.
std::vector<TimedKernel> survey_rows(std::span<const Row> rows, std::size_t most, const Progress& progress) {
  const std::size_t count = std::min(rows.size(), most);
  const auto row_at = [&](std::size_t index) { return rows[(2 * index + 1) * rows.size() / (2 * count)]; };
  std::vector<Case> cases;
  for (std::size_t index = 0; index < count; ++index) cases.push_back(*row_at(index).entry);
  std::vector<std::optional<sim::SurveyedJob>> jobs(count);
  const auto survey = [&](std::size_t index, const Build& built) {
    const Config& config = *cases[index].config;
    const sim::SurveyedJob job(built.job, config.device, config.conditions);
    if (job.time(config.device).result(config.device).cycles == 0)
      fail("the problem is empty, so its time says nothing");
    jobs[index] = job;
  };
  for_each_build(cases, survey, progress);

  std::vector<TimedKernel> timed;
  for (std::size_t index = 0; index < count; ++index) {
    const Row row = row_at(index);
    row.entry->row.fault = cases[index].row.fault;
    if (!jobs[index]) continue;
    timed.push_back(
        {*jobs[index], time_of(row),
         row.clock_was_free ? row.entry->config->conditions.clock_mhz : row.entry->row.measured_mhz,
         row.family()});
  }
  return timed;
}

models::Device common_device(const CalibrateRequest& request, std::span<const Row> rows,
                             std::span<const TracedKernel> traced) {
  if (rows.empty() && traced.empty())
    fail("no row has both a measured time and a kernel to simulate; `compare` says why");
  const models::Device device =
      rows.empty() ? device_for(traced.front().run.program->target, request.measured.front().overrides)
                   : rows.front().entry->config->device;
  for (const Row& row : rows) {
    const std::string& other = row.entry->config->device.name();
    if (other != device.name())
      fail("the rows are of both {} and {}; choose one with --device", device.name(), other);
  }
  for (const TracedKernel& trace : traced) {
    const isa::Target target = trace.run.program->target;
    if (target != device.target())
      fail("a trace is of {}, which {} is not; leave it out", isa::name(target), device.name());
  }
  return device;
}

double rounded(double value) { return *parse_number(fmt::format("{:.4g}", value)); }

models::Device with_fitted(const models::Device& device, std::span<FittedParameter> parameters,
                           std::string_view data) {
  std::vector<models::Change> changes;
  for (FittedParameter& fitted : parameters) {
    const auto& [parameter, before, whole, source] = fitted.before;
    if (fitted.value == before) continue;
    fitted.value = std::clamp(rounded(fitted.value), parameter.least, parameter.most);
    changes.push_back({parameter.path, fitted.value,
                       fmt::format("fitted to {}, {}within {:.1f}%; it was {}", data,
                                   fitted.determined ? "" : "but only ", 100 * fitted.uncertainty, before)});
  }
  return device.with(changes);
}

/// What predictions quote of a fit: its data, its error, and the problems that it covers.
models::Calibration calibration_of(const models::Device& device, const std::vector<std::string>& data,
                                   std::span<const Row> rows, std::span<const RowError> held_out) {
  models::Calibration calibration{.device = device.name(), .data = data};
  record_errors(calibration, held_out);
  for (const Row& row : rows) {
    if (row.entry->config->problem && row.entry->row.fault.empty())
      cover(calibration, *row.entry->config->problem);
  }
  return calibration;
}

}  // namespace

std::vector<Case> CalibrationResult::all_rows() const {
  std::vector<Case> all;
  for (const Cases& file : cases) all.insert(all.end(), file.rows.begin(), file.rows.end());
  return all;
}

CalibrationResult calibrate(const CalibrateRequest& request) {
  std::vector<Cases> cases(request.measured.size());
  std::vector<Row> rows;
  std::vector<TracedKernel> traced;
  std::vector<std::string> data;
  for (std::size_t index = 0; index < cases.size(); ++index) {
    const TableRequest& file = request.measured[index];
    data.push_back((file.path.has_filename() ? file.path : file.path.parent_path()).filename().string());
    if (kind_of(file.path) != InputKind::thread_trace) {
      add_rows(cases[index] = load_cases(file), rows);
      continue;
    }
    traced.push_back(
        {traces::read_thread_trace(file.path, named_target(file.overrides)).run, request.workgroup});
    if (!traced.back().run.measured)
      fail("{}: this trace was simulated; calibrate needs a measured one", file.path.string());
  }
  const models::Device device = common_device(request, rows, traced);
  // Simulated times serve to try the fit out, but say nothing of the device's error.
  const bool is_trial = std::ranges::any_of(
      rows, [](const Row& row) { return row.entry->row.source == timings::kSimulatedSource; });
  if (is_trial) data = {"simulated times"};

  const std::vector<models::ParameterValue> settings = settings_named(
      request.parameters.empty() ? default_parameters(!rows.empty(), !traced.empty()) : request.parameters,
      device);

  const auto [fitted_rows, held_out_rows] = split_by_problem(rows);
  Evidence fitted{survey_rows(fitted_rows, request.most_rows, request.progress)};
  Evidence held_out{survey_rows(held_out_rows, kMostHeldOutRows, request.progress)};
  for (std::size_t index = 0; index < traced.size(); ++index) {
    (index % kHeldOutEvery == 1 ? held_out : fitted).traced.push_back(std::move(traced[index]));
  }
  if (fitted.empty()) fail("no row could be simulated; `compare` says why");

  FitResult fit = fit_parameters(fitted, device, settings, request.progress);
  CalibrationResult result{.device = device, .parameters = std::move(fit.parameters)};
  result.device = with_fitted(device, result.parameters,
                              data.size() <= 2 ? join(data, " and ") : fmt::format("{} files", data.size()));
  const std::vector<RowError> errors = validate(fitted, held_out, device, fit.without_family, result);
  if (is_trial) {
    result.device = result.device.with(models::Calibration{});
  } else if (!rows.empty()) {
    result.device = result.device.with(calibration_of(device, data, rows, errors));
  }
  result.cases = std::move(cases);
  return result;
}

}  // namespace wavesim::workflows
